"""The products of rows of int8 with one block of a packed matrix, as `nn.packed_dense` has them.

Each is a run of dot-product instructions, which multiply the four bytes of a word in each lane.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from string import Template

from ...dialects.relay.operators.packed import BLOCK, PANEL, STREAMS, shift_of
from ...dialects.symbolic import ZERO, symbol
from .micro_kernel import MicroKernel

# More rows share the unpacking of the words, but LLVM then spills their sums. 8-bit levels that are
# multiplied a half at a time have two sums for each row.
_ROWS, _ROWS_IN_HALVES = 4, 3

_DESCRIPTION = Template("""
tir.func @block_product(%A: $A, %W: $W, %C: $C) {
  tir.for i to $rows {
    tir.for j to $columns {
      tir.for k to $depth {
        %a = tir.load %A[i, k] : $A
        %x = arith.extsi %a : i8 to i32
        %word = tir.load %W[$stream, 0, $place, j] : $W
        %shift = tir.value $shift : i32
        %shifted = arith.shrui %word, %shift : i32
        %mask = arith.constant $mask : i32
        %level = arith.andi %shifted, %mask : i32
        %term = arith.muli %x, %level : i32
        %c = tir.load %C[i, 0, j] : $C
        %sum = arith.addi %c, %term : i32
        tir.store %sum, %C[i, 0, j] : $C
      }
    }
  }
}""")


@dataclass(frozen=True)
class _Instruction:
    """An intrinsic that multiplies the bytes of levels by signed bytes."""

    name: str
    feature: str
    lanes: int
    intrinsic: str
    level_bits: int = 4
    """How wide a level it takes. A wider one is multiplied a half at a time."""
    widening: str | None = None
    """If it only sums pairs into int16: the intrinsic that sums pairs of those into int32."""


# `pmaddubsw` saturates, but not here: even a whole block's sum is at most 16 * 15 * 128 in a lane.
_INSTRUCTIONS = (
    _Instruction("x86.vpdpbusd.512", "avx512vnni", 16, "x86.avx512.vpdpbusd.512", 8),
    _Instruction("x86.vpdpbusd.256", "avxvnni", 8, "x86.avx512.vpdpbusd.256", 8),
    _Instruction(
        "x86.vpmaddubsw.512",
        "avx512bw",
        16,
        "x86.avx512.pmaddubs.w.512",
        widening="x86.avx512.pmaddw.d.512",
    ),
    _Instruction(
        "x86.vpmaddubsw.256", "avx2", 8, "x86.avx2.pmadd.ub.sw", widening="x86.avx2.pmadd.wd"
    ),
    _Instruction(
        "x86.pmaddubsw.128", "ssse3", 4, "x86.ssse3.pmadd.ub.sw.128", widening="x86.sse2.pmadd.wd"
    ),
    _Instruction("arm.sdot", "dotprod", 4, "aarch64.neon.sdot"),
)


class BlockProduct(MicroKernel):
    """`C[i, j] += A[i, k] * level(W, j, k)`, for levels of `bits`."""

    def __init__(self, instruction: _Instruction, bits: int, rows: int) -> None:
        self.instruction, self.bits, self.rows = instruction.name, bits, rows
        self.columns = columns = PANEL if rows == 1 else max(instruction.lanes, PANEL // 2)
        name = f"{instruction.name}.uint{bits}.{rows}x{columns}x{BLOCK}"
        text = _Implementation(instruction, bits, rows, columns).text()
        super().__init__(name, _description(bits, rows, columns), text, [instruction.feature])


def _description(bits: int, rows: int, columns: int) -> str:
    # A block of 32 levels fills `bits` words, which take turns among the streams.
    word = symbol("k") // (32 // bits)
    stream, place = (word % STREAMS, word // STREAMS) if bits > STREAMS else (word, ZERO)
    indices = {"stream": stream, "place": place, "shift": shift_of(symbol("k"), bits)}
    return _DESCRIPTION.substitute(
        {name: index.format("floordiv", "mod") for name, index in indices.items()},
        A=f"memref<{rows}x{BLOCK}xi8>",
        W=f"memref<{STREAMS}x1x{bits // STREAMS}x{columns}xui32>",
        C=f"memref<{rows}x1x{columns}xi32>",
        rows=rows,
        columns=columns,
        depth=BLOCK,
        mask=2**bits - 1,
    )


class _Implementation:
    """Writes the MLIR. The rows advance together, so that no sum waits for its last step.

    for word: for each half of a byte: levels = word >> shift & mask
                                       for row: sums[row] += dot(levels, A[row, 4 bytes])
    """

    def __init__(self, instruction: _Instruction, bits: int, rows: int, columns: int) -> None:
        self.instruction, self.bits, self.rows, self.columns = instruction, bits, rows, columns
        self.lanes = lanes = instruction.lanes
        self.words, self.bytes = _vector(lanes, 32), _vector(4 * lanes, 8)
        self.partial = _vector(2 * lanes, 16) if instruction.widening else self.words
        self.lines: list[str] = []

    def text(self) -> str:
        a = _vector(self.rows * BLOCK, 8)
        w = _vector(self.bits * self.columns, 32)
        c = _vector(self.rows * self.columns, 32)
        quads = _vector(self.rows * BLOCK // 4, 32)
        data = self._op(f"vector.bitcast %a : {a} to {quads}")
        sums: dict[tuple[int, int, int], str] = {}
        for quad in range(BLOCK // 4):
            levels = self._levels(w, 4 * quad)
            for row in range(self.rows):
                spread = self._pick(data, quads, [row * BLOCK // 4 + quad] * self.lanes)
                factor = self._op(f"vector.bitcast {spread} : {self.words} to {self.bytes}")
                for (column, shift), level in levels.items():
                    key = (row, column, shift)
                    sums[key] = self._dot(sums.get(key), level, factor, quad)
        parts: dict[tuple[int, int], str] = {}
        for (row, column, shift), partial in sums.items():
            start = row * self.columns + column
            places = range(start, start + self.lanes)
            before = parts.get((row, column)) or self._pick("%c", c, places)
            term = self._finish(partial, shift)
            parts[row, column] = self._op(f"arith.addi {before}, {term} : {self.words}")
        result = self._join(list(parts.values()))
        head = f"func.func @block_product(%a: {a}, %w: {w}, %c: {c}) -> {c} {{"
        return "\n".join([head, *self.lines, f"return {result} : {c}", "}"])

    def _levels(self, type_: str, k: int) -> dict[tuple[int, int], str]:
        """The levels from `k` to `k + 3` as bytes, by their first column and their lowest bit."""
        word, width = k // (32 // self.bits), min(self.bits, self.instruction.level_bits)
        start = (word % STREAMS * self.bits // STREAMS + word // STREAMS) * self.columns
        levels: dict[tuple[int, int], str] = {}
        for column in range(0, self.columns, self.lanes):
            words = self._pick("%w", type_, range(start + column, start + column + self.lanes))
            for shift in range(0, self.bits, width):
                moved = self._with_constant("shrui", words, shift_of(k, self.bits) + shift)
                kept = self._with_constant("andi", moved, 0x0F0F0F0F if width == 4 else -1)
                levels[column, shift] = self._op(
                    f"vector.bitcast {kept} : {self.words} to {self.bytes}"
                )
        return levels

    def _dot(self, total: str | None, levels: str, data: str, step: int) -> str:
        name, factors = self.instruction.intrinsic, {levels: self.bytes, data: self.bytes}
        if self.instruction.widening:
            pairs = self._call(name, factors, self.partial)
            if total is None:
                return pairs
            if step % 2 == 0:
                # LLVM regroups a run of plain additions into a tree, and runs out of registers.
                return self._call(
                    "sadd.sat", dict.fromkeys([total, pairs], self.partial), self.partial
                )
            return self._op(f"arith.addi {total}, {pairs} : {self.partial}")
        start = total or self._op(f"arith.constant dense<0> : {self.words}")
        return self._call(name, {start: self.words} | factors, self.words)

    def _finish(self, partial: str, shift: int) -> str:
        """A sum as int32, shifted left to the place of the bits that it is made from."""
        if self.instruction.widening is None:
            return self._with_constant("shli", partial, shift)
        weight = self._op(f"arith.constant dense<{1 << shift}> : {self.partial}")
        operands = dict.fromkeys([partial, weight], self.partial)
        return self._call(self.instruction.widening, operands, self.words)

    def _join(self, parts: list[str]) -> str:
        result, count = parts[0], self.lanes
        for part in parts[1:]:
            types, mask = f"{_vector(count, 32)}, {self.words}", list(range(count + self.lanes))
            result, count = self._op(f"vector.shuffle {result}, {part} {mask} : {types}"), len(mask)
        return result

    def _pick(self, source: str, type_: str, places: Iterable[int]) -> str:
        return self._op(f"vector.shuffle {source}, {source} {list(places)} : {type_}, {type_}")

    def _with_constant(self, name: str, words: str, number: int) -> str:
        constant = self._op(f"arith.constant dense<{number}> : {self.words}")
        return self._op(f"arith.{name} {words}, {constant} : {self.words}")

    def _call(self, intrinsic: str, operands: dict[str, str], result: str) -> str:
        values, types = ", ".join(operands), ", ".join(operands.values())
        return self._op(f'llvm.call_intrinsic "llvm.{intrinsic}"({values}) : ({types}) -> {result}')

    def _op(self, text: str) -> str:
        self.lines.append(f"%{len(self.lines)} = {text}")
        return f"%{len(self.lines) - 1}"


def _vector(lanes: int, bits: int) -> str:
    return f"vector<{lanes}xi{bits}>"


BLOCK_PRODUCTS = [
    BlockProduct(instruction, bits, rows)
    for instruction in _INSTRUCTIONS
    for bits in (4, 8)
    for rows in (_ROWS if bits <= instruction.level_bits else _ROWS_IN_HALVES, 1)
]
"""The faster instruction comes first, and its kernel for several rows before that for one."""
