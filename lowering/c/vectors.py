"""`vector` in C, a lane at a time."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from xdsl.dialects import vector
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Operation, SSAValue

from ...runtime.errors import TenloomError
from ..to_llvm.types import element, lanes, value_type
from . import expressions as c
from .arithmetic import RULES, Scalar
from .expressions import Expr
from .languages import container_of, width_of
from .statements import loaded
from .writer import Buffer, Printer, Value, Writer, is_integer


def _count(value: SSAValue) -> int:
    return lanes(value_type(value.type))


def _elements(
    writer: Writer, base: SSAValue, indices: Sequence[SSAValue], steps: Sequence[Expr] | int
) -> tuple[Buffer, list[Expr]]:
    """Where each lane is: at its step from the first, or else side by side."""
    buffer = writer.buffer(base)
    start = writer.kept(buffer.offset(writer.scalars(indices)), IndexType())
    offsets = map(c.integer, range(steps)) if isinstance(steps, int) else steps
    return buffer, [buffer.at(c.index_sum(start, offset)) for offset in offsets]


def load(writer: Writer, op: Operation) -> Value:
    (base, *indices), (result,) = op.operands, op.results
    buffer, places = _elements(writer, base, indices, _count(result))
    return [loaded(writer, buffer, place, element(result.type)) for place in places]


def _masked_load(writer: Writer, op: Operation) -> Value:
    (base, *indices, mask, fallback), (result,) = op.operands, op.results
    steps = writer.lanes(indices.pop()) if op.name == "vector.gather" else _count(result)
    buffer, places = _elements(writer, base, indices, steps)
    values = [loaded(writer, buffer, place, element(result.type)) for place in places]
    return list(map(c.conditional, writer.lanes(mask), values, writer.lanes(fallback)))


def _stored(writer: Writer, value: SSAValue) -> list[Expr]:
    """Every lane is worked out before any is written, since one may read what another writes."""
    return [writer.kept(lane, element(value.type)) for lane in writer.lanes(value)]


def store(writer: Writer, op: Operation) -> None:
    value, base, *indices = op.operands
    _, places = _elements(writer, base, indices, _count(value))
    for place, lane in zip(places, _stored(writer, value), strict=True):
        writer.assign(place, lane)


def _masked_store(writer: Writer, op: Operation) -> None:
    base, *indices, mask, value = op.operands
    steps = _stored(writer, indices.pop()) if op.name == "vector.scatter" else _count(value)
    _, places = _elements(writer, base, indices, steps)
    for place, lane, on in zip(places, _stored(writer, value), _stored(writer, mask), strict=True):
        writer.assign(place, lane, on)


def _broadcast(writer: Writer, op: Operation) -> Value:
    source = _stored(writer, op.operands[0])
    return source * (_count(op.results[0]) // len(source))


def _step(writer: Writer, op: Operation) -> Value:
    return [c.integer(lane) for lane in range(_count(op.results[0]))]


def _create_mask(writer: Writer, op: Operation) -> Value:
    (bound,) = _stored(writer, op.operands[0])
    return [c.infix(c.integer(lane), "<", bound) for lane in range(_count(op.results[0]))]


def _position(op: vector.ExtractOp | vector.InsertOp, count: int) -> int:
    position = op.static_position.get_values()
    if len(position) != 1 or not 0 <= position[0] < count:
        raise TenloomError(f"cannot print {op.name} unless it names one lane by a constant")
    return position[0]


def _extract(writer: Writer, op: Operation) -> Value:
    assert isinstance(op, vector.ExtractOp)
    return writer.lanes(op.vector)[_position(op, _count(op.vector))]


def _insert(writer: Writer, op: Operation) -> Value:
    assert isinstance(op, vector.InsertOp)
    result = list(writer.lanes(op.dest))
    result[_position(op, len(result))] = writer.scalar(op.source)
    return result


def _shuffle(writer: Writer, op: Operation) -> Value:
    assert isinstance(op, vector.ShuffleOp)
    both = [lane for operand in op.operands for lane in writer.lanes(operand)]
    return [both[position] for position in op.mask.get_values()]


def bitcast(writer: Writer, op: Operation) -> Value:
    """The lanes go through two arrays, since they may be cut or joined."""
    (source,), (result,) = op.operands, op.results
    old, new = element(source.type), element(result.type)
    if any(width_of(type_) != container_of(type_) for type_ in (old, new)):
        note = "use lanes of 8, 16, 32 or 64 bits"
        raise TenloomError(f"cannot print a bitcast of {old} to {new}", notes=[note])
    type_of, count = writer.language.type_of, _count(result)
    items = ", ".join(map(str, _stored(writer, source)))
    given = writer.declare(None, lambda name: f"{type_of(old)} {name}[] = {{{items}}};")
    copy = writer.declare(result.name_hint, lambda name: f"{type_of(new)} {name}[{count}];")
    writer.line(f"memcpy({copy}, {given}, sizeof {copy});")
    return [Expr(f"{copy}[{lane}]", is_cheap=True) for lane in range(count)]


def _reduction(writer: Writer, op: Operation) -> Value:
    assert isinstance(op, vector.ReductionOp)
    kind, suffix = op.kind.data.value, "i" if is_integer(op.results[0].type) else "f"
    rule = RULES.get(f"arith.{kind}{suffix}") or RULES[f"arith.{kind}"]
    terms = [lane for operand in op.operands for lane in writer.lanes(operand)]
    scalar = Scalar(writer.file, op)
    return reduce(lambda total, term: rule(scalar, writer.short(total, scalar.result), term), terms)


PRINTERS: dict[str, Printer] = {
    "vector.load": load,
    "vector.store": store,
    "vector.maskedload": _masked_load,
    "vector.gather": _masked_load,
    "vector.maskedstore": _masked_store,
    "vector.scatter": _masked_store,
    "vector.broadcast": _broadcast,
    "vector.step": _step,
    "vector.create_mask": _create_mask,
    "vector.extract": _extract,
    "vector.insert": _insert,
    "vector.shuffle": _shuffle,
    "vector.bitcast": bitcast,
    "vector.reduction": _reduction,
}
