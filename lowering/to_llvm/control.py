"""Branches, calls, returns and failure in LLVM."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects import cf, func, llvm
from xdsl.dialects.builtin import IndexType, IntegerAttr, VectorType, i1, i8, i64
from xdsl.ir import Attribute, Block, Operation, SSAValue

from ...dialects.upstream.llvm import LOOP_ANNOTATION, LoopAnnotationAttr
from ...runtime.errors import TenloomError
from ..loops.outline_parallel import GRAIN, PARALLEL
from .builder import Builder, Values, integer
from .builtins import call_builtin, is_builtin
from .descriptors import Lowered, flat_types, unflatten
from .external import call_c
from .frame import Converter, Frame
from .types import POINTER, byte_size, lanes

_MONOTONIC = {"alignment": integer(8), "ordering": integer(2)}


def _edge(frame: Frame, target: Block, values: Sequence[SSAValue]) -> tuple[Block, Values]:
    if tuple(value.type for value in values) != target.arg_types or target.prev_block is None:
        raise TenloomError("a branch must pass the arguments of a block other than the first")
    return frame.blocks[target], frame.flat(values)


def _branch(frame: Frame, op: cf.BranchOp) -> None:
    annotation = op.attributes.get(LOOP_ANNOTATION)
    properties = {LOOP_ANNOTATION: annotation} if isinstance(annotation, LoopAnnotationAttr) else {}
    frame.jump(*_edge(frame, op.successor, op.arguments), properties)


def _conditional_branch(frame: Frame, op: cf.ConditionalBranchOp) -> None:
    then = _edge(frame, op.then_block, op.then_arguments)
    frame.branch(frame.get(op.cond), then, _edge(frame, op.else_block, op.else_arguments))


def _switch(frame: Frame, op: cf.SwitchOp) -> None:
    cases = op.case_values.get_values() if op.case_values else ()
    for case, block, values in zip(cases, op.case_blocks, op.case_operand, strict=True):
        matches, otherwise = frame.icmp("eq", frame.get(op.flag), case), Block()
        frame.branch(matches, _edge(frame, block, values), (otherwise, ()))
        frame.enter(otherwise)
    frame.jump(*_edge(frame, op.default_block, op.default_operands))


def _assert(frame: Frame, op: cf.AssertOp) -> None:
    frame.require(frame.get(op.arg), op.msg.data)


def poll(frame: Frame) -> None:
    """Fail if a signal has stopped the call. `native/signals.ll` says how it is seen."""
    link = frame.emit(llvm.LoadOp, [frame.context], POINTER, _MONOTONIC)
    is_due = frame.intrinsic("expect", [frame.is_null(link), frame.constant(0, i1)], i1)
    due, rest = Block(), Block()
    frame.branch(is_due, (due, ()), (rest, ()))
    frame.enter(due)
    (status,) = frame.call_external("tenloom_poll", [frame.context], POINTER)
    frame.branch(frame.is_null(status), (rest, ()), (frame.failure, [status]))
    frame.enter(rest)


def _unreachable(frame: Frame, op: Operation) -> None:
    frame.jump(frame.failure, [frame.string("the program reached ub.unreachable")])


def _return(frame: Frame, op: func.ReturnOp) -> None:
    for value, pointer in zip(frame.flat(op.arguments), frame.result_pointers, strict=True):
        frame.store(value, pointer)
    frame.jump(frame.exit)


def call_converted(
    build: Builder, name: str, arguments: Values, result_types: Sequence[Attribute]
) -> list[Lowered]:
    """Call a converted function, fail if it does, and give its results."""
    types = [part for type_ in result_types for part in flat_types(type_)]
    pointers = [build.alloca(type_) for type_ in types]
    build.propagate(build.call(name, [*arguments, *pointers])[0])
    parts = iter(list(map(build.load, pointers, types)))
    return [unflatten(type_, parts) for type_ in result_types]


def _call(frame: Frame, op: func.CallOp) -> list[Lowered]:
    name, arguments = frame.symbols.converted(op.callee.string_value()), frame.flat(op.arguments)
    if (declaration := frame.symbols.external.get(op.callee.string_value())) is not None:
        return (
            call_builtin(frame, op) if is_builtin(declaration) else call_c(frame, op, declaration)
        )
    if PARALLEL not in op.attributes:
        return call_converted(frame, name, [frame.context, *arguments], op.result_types)
    if op.results or op.operand_types[:2] != (IndexType(), IndexType()):
        raise TenloomError("a parallel call takes a range of indices first, and has no results")
    begin, end, *captured = arguments
    offsets, size = _closure_layout(captured)
    closure = frame.alloca(i8, size)
    for value, offset in zip(captured, offsets, strict=True):
        frame.store(value, frame.offset(closure, offset, i8))
    task = frame.address_of(_task(frame, name, captured, offsets))
    operands = [frame.context, task, closure, begin, end]
    if isinstance(grain := op.attributes.get(GRAIN), IntegerAttr):
        operands.append(frame.value(max(grain.value.data, 1)))
    pool = "tenloom_parallel_by" if isinstance(grain, IntegerAttr) else "tenloom_parallel"
    frame.propagate(frame.call_external(pool, operands, POINTER)[0])
    return []


def _closure_layout(values: Values) -> tuple[list[int], int]:
    """The offset of each value, and the bytes that they all take."""
    offsets, size = [], 0
    for value in values:
        offsets.append(size)
        count = lanes(value.type) if isinstance(value.type, VectorType) else 1
        size += -(-count * byte_size(value.type) // 8) * 8
    return offsets, size


def _task(frame: Frame, callee: str, captured: Values, offsets: Sequence[int]) -> str:
    """Add the function that the pool calls for a range, which unpacks the closure for `callee`."""
    build = Builder(frame.symbols, [POINTER, POINTER, i64, i64])
    context, closure, begin, end = build.prologue.args
    values = [
        build.load(build.offset(closure, offset, i8), value.type)
        for value, offset in zip(captured, offsets, strict=True)
    ]
    build.ret(build.call(callee, [context, begin, end, *values])[0])
    function: llvm.FuncOp = build.finish(frame.symbols.fresh(f"{callee}.task"), "internal")
    frame.symbols.added.append(function)
    return function.sym_name.data


CONVERTERS: dict[str, Converter] = {
    "cf.br": _branch,
    "cf.cond_br": _conditional_branch,
    "cf.switch": _switch,
    "cf.assert": _assert,
    "ub.unreachable": _unreachable,
    "func.call": _call,
    "func.return": _return,
}
