"""What the definition of an instruction works with: its modifiers, and typed operands."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import ml_dtypes
import numpy as np

from ..errors import TenloomError
from .kernel import Action, Gate, Reader
from .lanes import Array, joined, pieces, uniform
from .memory import Variable
from .syntax import Address, Float, Group, Instruction, Name, Operand, Source, items_of
from .threads import SPECIAL_REGISTERS, Threads

Writer = Callable[[Threads, Array], None]

TYPES: dict[str, np.dtype] = {
    "pred": np.dtype(bool),
    **{f"b{8 * size}": np.dtype(f"u{size}") for size in (1, 2, 4, 8)},
    **{f"u{8 * size}": np.dtype(f"u{size}") for size in (1, 2, 4, 8)},
    **{f"s{8 * size}": np.dtype(f"i{size}") for size in (1, 2, 4, 8)},
    **{f"f{8 * size}": np.dtype(f"f{size}") for size in (2, 4, 8)},
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "tf32": np.dtype(np.float32),
}
PAIRS = {f"{name}x2": name for name in ("f16", "bf16", "s16", "u16")}
"""Types that pack two values in 32 bits. Their arrays have a last axis of two."""
TYPES |= dict.fromkeys(PAIRS, TYPES["b32"])

BITS = ("b16", "b32", "b64")
INTEGERS = ("u16", "u32", "u64", "s16", "s32", "s64")
FLOATS = ("f16", "bf16", "f32", "f64", "f16x2", "bf16x2")
BYTES = ("b8", "u8", "s8")
TF32_BITS = 0xFFFFE000
"""Those of a float32 that a `.tf32` keeps."""


@dataclass
class Register:
    index: int
    dtype: np.dtype
    readers: set[str] = field(default_factory=set)
    """The opcodes of the instructions that read it."""
    carried: bool = False
    """Whether it takes a value from one basic block to another. If not, idle threads lose it."""


Lookup = Callable[[str], Register | Variable | None]


def literal(operand: Operand, type_: str) -> Array | None:
    """A number as a value of a type, or None if it cannot be one."""
    dtype = TYPES[type_]
    if isinstance(operand, Float):
        bits = uniform(operand.bits, f"u{operand.size}")
        if operand.size == dtype.itemsize:
            return bits.view(dtype)
        return bits.view(f"f{operand.size}").astype(dtype) if dtype.kind == "f" else None
    if isinstance(operand, int) and (type_ not in FLOATS or type_ in PAIRS):
        return uniform(operand % 2**64, np.uint64).astype(dtype)
    return None


class Decoder:
    """One instruction. Its definition takes the modifiers that it knows; others are errors."""

    def __init__(self, source: Source, instruction: Instruction, lookup: Lookup) -> None:
        self.source = source
        self.instruction = instruction
        self.lookup = lookup
        self.opcode, *self.modifiers = instruction.opcode.text.split(".")
        self.gate: Gate | None = None
        """Set by an instruction that threads run jointly."""
        self.read: list[Register] = []
        self.written: list[Register] = []

    def error(self, problem: str) -> TenloomError:
        opcode = self.instruction.opcode
        return self.source.error(opcode, f"cannot simulate '{opcode.text}': {problem}")

    def take(self, *choices: str) -> str | None:
        """Remove and return the first modifier that is one of `choices`."""
        for modifier in self.modifiers:
            if modifier in choices:
                self.modifiers.remove(modifier)
                return modifier
        return None

    def require(self, *choices: str) -> str:
        if (modifier := self.take(*choices)) is None:
            raise self.error("it needs one of ." + ", .".join(choices))
        return modifier

    def has(self, *choices: str) -> bool:
        return any(modifier in choices for modifier in self.modifiers)

    def operands(self, count: int) -> list[Operand]:
        if len(operands := self.instruction.operands) != count:
            raise self.error(f"it takes {count} operands, not {len(operands)}")
        return operands

    def elements(self, operand: Operand, count: int) -> list[Operand]:
        items = items_of(operand)
        if len(items) != count:
            raise self.error(f"an operand has {len(items)} elements where it needs {count}")
        return items

    def compute(self, function: Callable[..., Array], result: str, *sources: str) -> Action:
        """The action `d = function(a, b, ...)`, for operands of the given types."""
        target, *operands = self.operands(1 + len(sources))
        readers = [self.reader(*pair) for pair in zip(operands, sources, strict=True)]
        write = self.writer(target, result)
        return lambda threads: write(threads, function(*[read(threads) for read in readers]))

    def reader(self, operand: Operand, type_: str, truncate: bool = False) -> Reader:
        """Reads an operand. With `truncate`, it may be in a register wider than its type."""
        if type_ in PAIRS:
            read, element = self.reader(operand, "b32"), TYPES[PAIRS[type_]]
            return lambda threads: pieces(read(threads), element)
        dtype = TYPES[type_]
        if not isinstance(operand, Name):
            if isinstance(operand, Group):
                return self.reader(self.elements(operand, 1)[0], type_, truncate)
            if (value := literal(operand, type_)) is None:
                raise self.error(f"an operand is not of type .{type_}")
            return lambda threads: value
        if special := SPECIAL_REGISTERS.get(operand.text):
            return lambda threads: special(threads).astype(dtype)
        if isinstance(found := self.lookup(operand.text), Variable):
            if found.address >> (8 * dtype.itemsize):
                raise self.error(f"the address of '{operand.text}' does not fit in .{type_}")
            return self.reader(found.address + operand.offset, type_)

        register = self._register(operand, type_, truncate)
        self.read.append(register)
        index = register.index
        if operand.negated:
            return lambda threads: ~threads.registers[index]
        if register.dtype.itemsize > dtype.itemsize:
            return lambda threads: pieces(threads.registers[index], dtype)[..., 0]

        def read_register(threads: Threads) -> Array:
            value = threads.registers[index]
            return value if value.dtype is dtype else value.view(dtype)

        return read_register

    def writer(self, operand: Operand, type_: str, extend: bool = False) -> Writer:
        """Writes a result. With `extend`, it may go to a register wider than its type."""
        if type_ in PAIRS:
            write = self.writer(operand, "b32")
            return lambda threads, value: write(threads, joined(value, np.uint32))
        operand = self.elements(operand, 1)[0]
        if operand == Name("_"):
            return lambda threads, value: None
        register, dtype = self._register(operand, type_, extend), TYPES[type_]
        guarded = self.instruction.guard is not None
        if guarded:
            self.read.append(register)
        self.written.append(register)
        index, bits = register.index, register.dtype
        widens = bits.itemsize > dtype.itemsize
        extended_from = dtype if dtype.kind == "i" else np.dtype(f"u{dtype.itemsize}")

        def write_register(threads: Threads, value: Array) -> None:
            if value.dtype is not dtype:
                value = value.astype(dtype)
            if widens:
                value = value.view(extended_from).astype(bits)
            if threads.others_wait and (guarded or register.carried):
                old = threads.registers[index]
                value = np.where(threads.active, value.view(bits), old.view(bits))
            threads.registers[index] = value

        return write_register

    def readers(self, operands: Sequence[Operand], type_: str) -> Callable[[Threads], list[Array]]:
        readers = [self.reader(operand, type_, truncate=True) for operand in operands]
        return lambda threads: [read(threads) for read in readers]

    def writers(self, operands: Sequence[Operand], type_: str) -> Writer:
        """Writes the values along the last axis of an array, each to its own operand."""
        writers = [self.writer(operand, type_, extend=True) for operand in operands]

        def write_all(threads: Threads, values: Array) -> None:
            for position, write in enumerate(writers):
                write(threads, np.ascontiguousarray(values[..., position]))

        return write_all

    def address(self, operand: Operand) -> Reader:
        if not isinstance(operand, Address):
            raise self.error("it needs an address in square brackets")
        base = operand.base
        if isinstance(base, Name) and isinstance(found := self.lookup(base.text), Register):
            read_offset = self.reader(base.offset, "s64")
            if found.dtype.itemsize == 8:
                read = self.reader(Name(base.text), "s64")
                return lambda threads: read(threads) + read_offset(threads)
            read = self.reader(Name(base.text), "u32")
            return lambda threads: (read(threads) + read_offset(threads)) & 0xFFFFFFFF
        return self.reader(base, "s64")

    def _register(self, operand: Operand, type_: str, may_be_wider: bool) -> Register:
        if not isinstance(operand, Name):
            raise self.error("its result must go to a register")
        register, dtype = self.lookup(operand.text), TYPES[type_]
        if not isinstance(register, Register):
            raise self.error(f"'{operand.text}' is not a declared register")
        spare = register.dtype.itemsize - dtype.itemsize
        is_predicate = register.dtype == bool
        if is_predicate != (type_ == "pred") or spare < 0 or (spare and not may_be_wider):
            raise self.error(f"'{operand.text}' cannot hold a .{type_}")
        if operand.offset or (operand.negated and not is_predicate):
            raise self.error(f"'{operand.text}' cannot be part of an expression")
        return register


Definition = Callable[[Decoder], Action]
