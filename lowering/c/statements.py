"""Loops, conditions and accesses to memory, as both C and CUDA C have them."""

from __future__ import annotations

import math
from collections.abc import Sequence

from xdsl.dialects import cf, memref, scf
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType
from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects.upstream import llvm
from ...runtime.errors import TenloomError
from . import expressions as c
from .expressions import Binding, Expr, Range
from .writer import Buffer, Printer, Value, Writer, const_if, shape_of, sizes_of

ACCESSES = (
    *("memref.load", "memref.store", "memref.prefetch", "vector.load", "vector.store"),
    *("vector.maskedload", "vector.maskedstore", "vector.gather", "vector.scatter"),
)


def negation(condition: Expr) -> Expr:
    if condition.binding == Binding.PREFIX and condition.text.startswith("!"):
        return Expr(condition.text[1:])
    return c.prefix("!", condition)


def _share(writer: Writer, values: Sequence[SSAValue], holders: Sequence[SSAValue]) -> None:
    for value, holder in zip(values, holders, strict=True):
        writer.values[value] = writer.values[holder]


def _for(writer: Writer, op: Operation) -> None:
    if not isinstance(op, scf.ForOp):
        raise TenloomError("an unsigned scf.for cannot be printed as C")
    counter, *carried = op.body.block.args
    targets = writer.variables(carried)
    writer.transfer(targets, op.iter_args)
    _share(writer, op.results, carried)

    start, stop, step = writer.scalars([op.lb, op.ub, op.step])
    is_unrolled = op.attributes.get(llvm.LOOP_ANNOTATION) == llvm.unroll_annotation(full=True)
    if is_unrolled and writer.language.unroll:
        writer.line(writer.language.unroll)
    with writer.scope():
        name, type_ = writer.name(counter.name_hint or "i"), writer.language.type_of(counter.type)
        writer.values[counter] = Expr(name, range=min(start.range, step.range))
        advance = f"{name}++" if step.constant == 1 else f"{name} += {step}"
        with writer.braces(f"for ({type_} {name} = {start}; {name} < {stop}; {advance})"):
            writer.block(op.body.block, lambda end: writer.transfer(targets, end.operands))


def _if(writer: Writer, op: Operation) -> None:
    assert isinstance(op, scf.IfOp)
    targets = writer.variables(op.results)
    for head, region in zip((f"if ({writer.scalar(op.cond)})", "else"), op.regions, strict=True):
        if head != "else" or targets or (region.blocks and len(region.block.ops) > 1):
            with writer.braces(head):
                writer.block(region.block, lambda end: writer.transfer(targets, end.operands))


def _while(writer: Writer, op: Operation) -> None:
    before, after = (region.block for region in op.regions)
    inputs, outputs = writer.variables(before.args), writer.variables(op.results)
    writer.transfer(inputs, op.operands)
    _share(writer, after.args, op.results)

    def test(end: Operation) -> None:
        writer.transfer(outputs, end.operands[1:])
        writer.line(f"if ({negation(writer.scalar(end.operands[0]))}) break;")

    with writer.braces("for (;;)"):
        writer.block(before, test)
        writer.block(after, lambda end: writer.transfer(inputs, end.operands))


def _assert(writer: Writer, op: Operation) -> None:
    assert isinstance(op, cf.AssertOp)
    writer.fail(negation(writer.scalar(op.arg)), op.msg.data)


def loaded(writer: Writer, buffer: Buffer, place: Expr, type_: Attribute) -> Expr:
    """An element of a buffer. That of an entry may be unsigned in C, where the IR's is not."""
    wanted = writer.language.type_of(type_)
    value = place if buffer.type.removeprefix("const ") == wanted else c.cast(wanted, place)
    return writer.file.fitted(value, type_)


def _load(writer: Writer, op: Operation) -> Value:
    source, *indices = op.operands
    buffer = writer.buffer(source)
    place = buffer.element(writer.scalars(indices))
    return loaded(writer, buffer, place, op.results[0].type)


def _store(writer: Writer, op: Operation) -> None:
    value, target, *indices = op.operands
    buffer = writer.buffer(target)
    writer.assign(buffer.element(writer.scalars(indices)), writer.scalar(value))


def _dim(writer: Writer, op: Operation) -> Value:
    sizes, axis = writer.buffer(op.operands[0]).sizes, writer.scalar(op.operands[1]).constant
    if axis is None or not 0 <= axis < len(sizes):
        raise TenloomError("cannot print memref.dim unless a constant names one of the axes")
    return sizes[axis]


def array(writer: Writer, value: SSAValue, qualifier: str = "") -> Buffer:
    """Declare the storage of a memref of a fixed shape."""
    assert isinstance(value.type, MemRefType)
    if None in shape_of(value.type):
        raise TenloomError(f"cannot declare {value.type} here: use a memref of a fixed shape")
    type_ = writer.language.type_of(value.type.element_type)
    count = max(math.prod(value.type.get_shape()), 1)
    name = writer.declare(
        value.name_hint,
        lambda name: qualifier + writer.language.array.format(type=type_, name=name, count=count),
    )
    return Buffer(Expr(name), type_, sizes_of(value.type, ()))


def _cast(writer: Writer, op: Operation) -> Value:
    buffer = writer.buffer(op.operands[0])
    pairs = zip(shape_of(op.results[0].type), buffer.sizes, strict=True)
    return buffer._replace(
        sizes=[size if fixed is None else c.integer(fixed) for fixed, size in pairs]
    )


def _reinterpret_cast(writer: Writer, op: Operation) -> Value:
    """The result has the default layout, so its offset is zero and its strides are implied."""
    assert isinstance(op, memref.ReinterpretCastOp)
    shape_of(op.result.type)  # Refuses any other layout.
    dynamic = iter(writer.scalars(op.sizes))
    sizes = [
        next(dynamic)._replace(range=Range.NATURAL) if size == DYNAMIC_INDEX else c.integer(size)
        for size in op.static_sizes.get_values()
    ]
    return writer.buffer(op.source)._replace(sizes=sizes)


def _view(writer: Writer, op: Operation) -> Value:
    (source, shift, *sizes), (result,) = op.operands, op.results
    assert isinstance(result.type, MemRefType)
    buffer = writer.buffer(source)
    element = writer.language.type_of(result.type.element_type)
    type_ = const_if(buffer.type.startswith("const "), element)
    start = c.cast(f"{type_} *", c.index_sum(buffer.pointer, writer.scalar(shift)))
    pointer = writer.variable(f"{type_} *", result.name_hint, start)
    return Buffer(pointer, type_, sizes_of(result.type, writer.scalars(sizes)))


PRINTERS: dict[str, Printer] = {
    "scf.for": _for,
    "scf.if": _if,
    "scf.while": _while,
    "cf.assert": _assert,
    "memref.load": _load,
    "memref.store": _store,
    "memref.dim": _dim,
    "memref.alloca": lambda writer, op: array(writer, op.results[0]),
    "memref.cast": _cast,
    "memref.reinterpret_cast": _reinterpret_cast,
    "memref.view": _view,
    "memref.prefetch": lambda writer, op: None,
}
