"""Moves, comparisons, selections and conversions."""

from __future__ import annotations

import numpy as np

from ..decoding import BITS, BYTES, FLOATS, INTEGERS, PAIRS, TF32_BITS, TYPES, Decoder, Definition
from ..kernel import Action, Reader
from ..lanes import Array, Function, joined, pieces, stacked
from ..memory import WINDOWS
from ..syntax import Group, Operand
from ..threads import Threads
from .floats import clamped, flushed
from .rounding import MODES, exact_sum, rounded

_SCALARS = (*BITS, *INTEGERS, "f32", "f64")


def _mov(op: Decoder) -> Action:
    """Braces around an operand cut a value into equal parts, or join it from them."""
    type_ = op.require(*_SCALARS, "pred")
    target, source = op.operands(2)
    group = next((x for x in (target, source) if isinstance(x, Group) and len(x.items) > 1), None)
    if group is None:
        return op.compute(lambda x: x, type_, type_)
    part = f"b{8 * TYPES[type_].itemsize / len(group.items):g}"
    if part not in TYPES:
        raise op.error(f"a .{type_} does not have {len(group.items)} parts")
    if group is target:
        read, write = op.reader(source, type_), op.writers(group.items, part)
        return lambda threads: write(threads, pieces(read(threads), TYPES[part]))
    read_parts, write = op.readers(group.items, part), op.writer(target, type_)
    return lambda threads: write(threads, joined(stacked(read_parts(threads)), TYPES[type_]))


def _cvta(op: Decoder) -> Action:
    window = WINDOWS.get(op.require(*WINDOWS, "const"), 0)
    shift = -window if op.take("to") else window
    op.require("u64")
    return op.compute(lambda address: address + shift, "s64", "s64")


def _selp(op: Decoder) -> Action:
    def select(a: Array, b: Array, condition: Array) -> Array:
        if condition.size == 1:
            return a if condition[0, 0] else b
        return np.where(condition, a, b)

    type_ = op.require(*_SCALARS)
    return op.compute(select, type_, type_, type_, "pred")


_COMPARISONS: dict[str, Function] = {
    "eq": np.equal,
    "ne": lambda a, b: (a < b) | (a > b),
    **dict.fromkeys(("lt", "lo"), np.less),
    **dict.fromkeys(("le", "ls"), np.less_equal),
    **dict.fromkeys(("gt", "hi"), np.greater),
    **dict.fromkeys(("ge", "hs"), np.greater_equal),
    "equ": lambda a, b: ~((a < b) | (a > b)),
    "neu": np.not_equal,
    "ltu": lambda a, b: ~(a >= b),
    "leu": lambda a, b: ~(a > b),
    "gtu": lambda a, b: ~(a <= b),
    "geu": lambda a, b: ~(a < b),
    "num": lambda a, b: ~(np.isnan(a) | np.isnan(b)),
    "nan": lambda a, b: np.isnan(a) | np.isnan(b),
}
_CONNECTIVES = {"and": np.logical_and, "or": np.logical_or, "xor": np.logical_xor}


def _comparison(op: Decoder, type_: str, a: Operand, b: Operand) -> Reader:
    compare = _COMPARISONS[op.require(*_COMPARISONS)]
    left, right = op.reader(a, type_), op.reader(b, type_)
    if type_ in FLOATS and op.take("ftz"):
        return lambda threads: compare(flushed(left(threads)), flushed(right(threads)))
    return lambda threads: compare(left(threads), right(threads))


def _setp(op: Decoder) -> Action:
    """A second result is the opposite of the first, or is for the upper half of a pair."""
    type_, connective = op.require(*BITS, *INTEGERS, *FLOATS), op.take(*_CONNECTIVES)
    target, a, b, *other = op.operands(4 if connective else 3)
    holds = _comparison(op, type_, a, b)
    if not (connective or type_ in PAIRS or isinstance(target, Group)):
        write = op.writer(target, "pred")
        return lambda threads: write(threads, holds(threads))
    targets = op.elements(target, 2) if isinstance(target, Group) else [target]
    read_other, write = op.readers(other, "pred"), op.writers(targets, "pred")

    def run(threads: Threads) -> None:
        result = holds(threads)
        both = result if type_ in PAIRS else stacked([result, ~result])
        if connective:
            both = _CONNECTIVES[connective](both, read_other(threads)[0][..., None])
        write(threads, both)

    return run


def _set(op: Decoder) -> Action:
    """True is one as a float, and all ones as an integer."""
    result, type_ = op.require(*FLOATS, *INTEGERS), op.require(*BITS, *INTEGERS, *FLOATS)
    if type_ in PAIRS and result in ("u32", "s32"):
        result = "u16x2"
    if (type_ in PAIRS) != (result in PAIRS):
        raise op.error("its types do not go together")
    target, a, b = op.operands(3)
    holds, write = _comparison(op, type_, a, b), op.writer(target, result)
    true = np.array(1 if result in FLOATS else -1).astype(TYPES[PAIRS.get(result, result)])
    return lambda threads: write(threads, np.where(holds(threads), true, np.zeros_like(true)))


_TO_INTEGRAL = {"rni": np.rint, "rzi": np.trunc, "rmi": np.floor, "rpi": np.ceil}
_CONVERTIBLE = (*BYTES[1:], *INTEGERS, *FLOATS, "tf32")


def _cvt(op: Decoder) -> Action:
    result, source = op.require(*_CONVERTIBLE), op.require(*_CONVERTIBLE)
    if source in (*PAIRS, "tf32") or (result in (*PAIRS, "tf32") and source != "f32"):
        raise op.error("its types do not go together")
    convert = _conversion(op, PAIRS.get(result, result), source)
    if result in PAIRS:
        return op.compute(lambda a, b: stacked([convert(b), convert(a)]), result, source, source)
    target, operand = op.operands(2)
    read, write = op.reader(operand, source, truncate=True), op.writer(target, result, extend=True)
    return lambda threads: write(threads, convert(read(threads)))


def _conversion(op: Decoder, result: str, source: str) -> Function:
    dtype = TYPES[result]
    if result == "tf32":
        op.require("rna")
        return _to_tf32
    if result in FLOATS:
        convert = clamped(op, _to_float(op, dtype, source))
    elif source in FLOATS:
        op.take("sat")
        convert = _to_integer(_TO_INTEGRAL[op.require(*_TO_INTEGRAL)], dtype)
    elif op.take("sat"):
        wanted, given = np.iinfo(dtype), np.iinfo(TYPES[source])
        return lambda x: x.clip(max(wanted.min, given.min), min(wanted.max, given.max))
    else:
        return lambda x: x

    def flush_single(x: Array) -> Array:
        return flushed(x) if x.dtype == np.float32 else x

    return (lambda x: flush_single(convert(flush_single(x)))) if op.take("ftz") else convert


def _to_tf32(x: Array) -> Array:
    """Adding half of the last bit that is kept rounds a tie away from zero."""
    return np.where(np.isnan(x), x, ((x.view(np.uint32) + 0x1000) & TF32_BITS).view(np.float32))


def _to_float(op: Decoder, dtype: np.dtype, source: str) -> Function:
    if source in FLOATS and (integral := op.take(*_TO_INTEGRAL)):
        return lambda x: _TO_INTEGRAL[integral](x).astype(dtype)
    mode = op.take(*MODES) or "rn"
    if mode == "rn" and (source == "f32" or dtype in (np.float32, np.float64)):
        return lambda x: x.astype(dtype)
    if source in FLOATS:
        return lambda x: rounded((x.astype(np.float64), np.zeros(())), dtype, mode)

    def from_integer(x: Array) -> Array:
        low = x & 0x7F if x.itemsize < 8 else x & 0xFFFFFFFF
        return rounded(exact_sum((x - low).astype(np.float64), low.astype(np.float64)), dtype, mode)

    return from_integer


def _to_integer(integral: Function, dtype: np.dtype) -> Function:
    """The result saturates. NaN gives zero, or only the top bit if either type has 64 bits."""
    limits = np.iinfo(dtype)
    top_bit = np.array(1 << (limits.bits - 1), np.uint64).astype(dtype)

    def convert(x: Array) -> Array:
        wide = integral(x.astype(np.float64))
        value = np.where(wide >= limits.max, limits.max, np.fmax(wide, limits.min).astype(dtype))
        return np.where(np.isnan(wide), top_bit if 8 in (x.itemsize, dtype.itemsize) else 0, value)

    return convert


DEFINITIONS: dict[str, Definition] = {
    "mov": _mov,
    "cvta": _cvta,
    "selp": _selp,
    "setp": _setp,
    "set": _set,
    "cvt": _cvt,
}
