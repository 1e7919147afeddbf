"""Integer arithmetic, logic and bit fields. A result is cut to its type when it is written."""

from __future__ import annotations

import numpy as np

from ..decoding import BITS, INTEGERS, TYPES, Decoder, Definition
from ..kernel import Action
from ..lanes import Array, Function, joined, pieces, stacked
from ..threads import Threads

_WORDS = ("u32", "s32", "u64", "s64")
_WITH_PAIRS = (*INTEGERS, "u16x2", "s16x2")


def _plain(types: tuple[str, ...], arity: int, function: Function) -> Definition:
    def define(op: Decoder) -> Action:
        type_ = op.require(*types)
        return op.compute(function, type_, *[type_] * arity)

    return define


def _bits(x: Array) -> int:
    return 8 * x.itemsize


def _wide(x: Array) -> Array:
    return x.astype(f"{x.dtype.kind}8")


def saturated(x: Array) -> Array:
    """`x` within the range of `.s32`."""
    return x.clip(-(2**31), 2**31 - 1)


def _high_product(a: Array, b: Array) -> Array:
    if a.itemsize < 8:
        return (_wide(a) * _wide(b) >> _bits(a)).astype(a.dtype)
    x, y, low = a.view(np.uint64), b.view(np.uint64), 0xFFFFFFFF
    middle = (x >> 32) * (y & low) + ((x & low) * (y & low) >> 32)
    other = (x & low) * (y >> 32) + (middle & low)
    high = ((x >> 32) * (y >> 32) + (middle >> 32) + (other >> 32)).view(a.dtype)
    return high - np.where(a < 0, b, 0) - np.where(b < 0, a, 0)


def _product(op: Decoder, type_: str) -> tuple[Function, str]:
    """The part of a product that the instruction asks for, and its type."""
    part = op.require("lo", "hi", "wide")
    if part != "wide":
        return (np.multiply if part == "lo" else _high_product), type_
    wide = f"{type_[0]}{2 * int(type_[1:])}"
    if wide not in TYPES:
        raise op.error("no type is wide enough")
    return (lambda a, b: np.multiply(a, b, dtype=TYPES[wide])), wide


def _mul(op: Decoder) -> Action:
    type_ = op.require(*INTEGERS)
    return op.compute(*_product(op, type_), type_, type_)


def _mad(op: Decoder) -> Action:
    if op.has("cc"):
        return _with_carry(op)
    type_ = op.require(*INTEGERS)
    product, result = _product(op, type_)
    return op.compute(lambda a, b, c: product(a, b) + c, result, type_, type_, result)


def _sum(op: Decoder) -> Action:
    if op.has("cc"):
        return _with_carry(op)
    function = np.add if op.opcode == "add" else np.subtract
    if op.take("sat"):
        return _plain(("s32",), 2, lambda a, b: saturated(function(_wide(a), b)))(op)
    return _plain(_WITH_PAIRS, 2, function)(op)


def _with_carry(op: Decoder) -> Action:
    """One word of a longer sum: `addc` and its kin take the carry, and `.cc` sets it."""
    type_, sets_carry, takes_carry = op.require(*_WORDS), op.take("cc"), op.opcode.endswith("c")
    product = _product(op, type_)[0] if op.opcode.startswith("mad") else None
    target, *sources = op.operands(4 if product else 3)
    read, write = op.readers(sources, type_), op.writer(target, type_)
    sign, unsigned = -1 if op.opcode.startswith("sub") else 1, TYPES[f"u{type_[1:]}"]

    def run(threads: Threads) -> None:
        *factors, term = read(threads)
        first = product(*factors) if product else factors[0]
        x, y = (value.astype(unsigned).astype(object) for value in (first, term))
        total = x + sign * (y + threads.carry.astype(object) * takes_carry)
        if sets_carry:
            threads.carry = np.where(threads.active, total >> _bits(term) != 0, threads.carry)
        write(threads, (total % 2**64).astype(np.uint64))

    return run


def _remainder(a: Array, b: Array) -> Array:
    """The manual leaves division by zero open. All ones is a result that nobody will rely on."""
    return np.where(b == 0, ~b, np.fmod(a, b))


def _quotient(a: Array, b: Array) -> Array:
    return np.where(b == 0, ~b, (a - np.fmod(a, b)) // b)


def _shift(function: Function) -> Definition:
    def shift(a: Array, amount: Array) -> Array:
        return function(a, np.minimum(amount, _bits(a)).astype(a.dtype))

    def define(op: Decoder) -> Action:
        type_ = op.require(*BITS, *INTEGERS)
        return op.compute(shift, type_, type_, "u32")

    return define


def _funnel_shift(op: Decoder) -> Action:
    left, clamps = op.require("l", "r") == "l", op.require("clamp", "wrap") == "clamp"

    def shift(low: Array, high: Array, amount: Array) -> Array:
        both = joined(stacked([low, high]), np.uint64)
        amount = np.minimum(amount, 32) if clamps else amount & 31
        return both << amount >> 32 if left else both >> amount

    return _plain(("b32",), 3, shift)(op)


def _bit_length(x: Array) -> Array:
    for step in (1, 2, 4, 8, 16, 32):
        x = x | x >> step
    return np.bitwise_count(x).astype(np.int32)


def _counting(function: Function) -> Definition:
    return lambda op: op.compute(function, "u32", op.require("b32", "b64"))


def _bfind(op: Decoder) -> Action:
    from_top = op.take("shiftamt")

    def find(x: Array) -> Array:
        length = _bit_length(np.where(x < 0, ~x, x))
        return np.where(length == 0, -1, _bits(x) - length if from_top else length - 1)

    return op.compute(find, "u32", op.require(*_WORDS))


def _reverse(x: Array) -> Array:
    bits = np.unpackbits(pieces(x, np.uint8), axis=-1, bitorder="little")
    return joined(np.packbits(bits[..., ::-1], axis=-1, bitorder="little"), x.dtype)


def _field(x: Array, start: Array, length: Array) -> tuple[Array, Array]:
    """Where a bit field starts, and a mask of its length."""
    start, length = (np.minimum(n & 255, _bits(x)).astype(x.dtype) for n in (start, length))
    return start, ~(~x.dtype.type(0) << length)


def _bfe(op: Decoder) -> Action:
    def extract(x: Array, start: Array, length: Array) -> Array:
        start, mask = _field(x, start, length)
        field = x >> start & mask
        if x.dtype.kind == "u":
            return field
        return np.where(field & ~(mask >> 1) != 0, field | ~mask, field)

    type_ = op.require(*_WORDS)
    return op.compute(extract, type_, type_, "u32", "u32")


def _bfi(op: Decoder) -> Action:
    def insert(field: Array, x: Array, start: Array, length: Array) -> Array:
        start, mask = _field(x, start, length)
        return x & ~(mask << start) | (field & mask) << start

    type_ = op.require("b32", "b64")
    return op.compute(insert, type_, type_, type_, "u32", "u32")


def _szext(op: Decoder) -> Action:
    clamps = op.require("clamp", "wrap") == "clamp"

    def extend(x: Array, length: Array) -> Array:
        spare = (32 - (np.minimum(length, 32) if clamps else length & 31)).astype(x.dtype)
        return x << spare >> spare

    type_ = op.require("u32", "s32")
    return op.compute(extend, type_, type_, "u32")


def _permute(low: Array, high: Array, selectors: Array) -> Array:
    """Four bits choose each byte of the result, and the highest of them asks for its sign."""
    both = joined(stacked([low, high]), np.uint64)[..., None]
    nibbles = selectors[..., None] >> np.arange(0, 16, 4, dtype=np.uint32)
    chosen = (both >> (nibbles & 7) * 8).astype(np.int8)
    return joined(np.where(nibbles & 8, chosen >> 7, chosen), np.uint32)


def _look_up(a: Array, b: Array, c: Array, table: Array) -> Array:
    result = np.zeros_like(a)
    for row in range(8):
        matches = (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c)
        result = result | matches * (table >> row & 1)
    return result


def _dot(op: Decoder) -> Action:
    """`dp4a` multiplies four pairs of bytes, and `dp2a` two halves by two of the four bytes."""
    a_type, b_type = op.require("u32", "s32"), op.require("u32", "s32")
    a_size, b_part = 1, slice(4)
    if op.opcode == "dp2a":
        a_size, b_part = 2, slice(2) if op.require("lo", "hi") == "lo" else slice(2, 4)

    def dot(a: Array, b: Array, c: Array) -> Array:
        x, y = pieces(a, f"{a.dtype.kind}{a_size}"), pieces(b, f"{b.dtype.kind}1")[..., b_part]
        return np.multiply(x, y, dtype=np.int32).sum(axis=-1, dtype=np.int32) + c

    return op.compute(dot, "s32", a_type, b_type, "s32")


_LOGICAL = (*BITS, "pred")
DEFINITIONS: dict[str, Definition] = {
    "add": _sum,
    "sub": _sum,
    "mul": _mul,
    "mad": _mad,
    "addc": _with_carry,
    "subc": _with_carry,
    "madc": _with_carry,
    "div": _plain(INTEGERS, 2, _quotient),
    "rem": _plain(INTEGERS, 2, _remainder),
    "abs": _plain(INTEGERS, 1, np.abs),
    "neg": _plain(INTEGERS, 1, np.negative),
    "min": _plain(_WITH_PAIRS, 2, np.minimum),
    "max": _plain(_WITH_PAIRS, 2, np.maximum),
    "sad": _plain(INTEGERS, 3, lambda a, b, c: np.maximum(a, b) - np.minimum(a, b) + c),
    "dp4a": _dot,
    "dp2a": _dot,
    "and": _plain(_LOGICAL, 2, np.bitwise_and),
    "or": _plain(_LOGICAL, 2, np.bitwise_or),
    "xor": _plain(_LOGICAL, 2, np.bitwise_xor),
    "not": _plain(_LOGICAL, 1, np.invert),
    "cnot": _plain(BITS, 1, np.logical_not),
    "lop3": _plain(("b32",), 4, _look_up),
    "shl": _shift(np.left_shift),
    "shr": _shift(np.right_shift),
    "shf": _funnel_shift,
    "popc": _counting(np.bitwise_count),
    "clz": _counting(lambda x: _bits(x) - _bit_length(x)),
    "bfind": _bfind,
    "brev": _plain(("b32", "b64"), 1, _reverse),
    "bfe": _bfe,
    "bfi": _bfi,
    "szext": _szext,
    "prmt": _plain(("b32",), 3, _permute),
}
