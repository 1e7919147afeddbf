"""Tensor cores: the 32 threads of a warp multiply matrices that are spread over their registers.

Each operand is four quarters of 8 x 8, and a thread holds one pair of neighbours from each. That is
the order of `mma.sync`, and a copy in that order from shared memory becomes one `ldmatrix`.
"""

from __future__ import annotations

from collections.abc import Sequence
from string import Template

from xdsl.ir import Operation, SSAValue

from ...dialects.dtypes import DTYPES
from ...dialects.symbolic import Expr, as_expr, symbol
from ..target.gpu import Gpu
from ..tir.reduction import wrap_in_loops
from .micro_kernel import MicroKernel, copy_vector

SIDE = 16
"""The micro-kernel is `C[i, j] += A[i, k] * B[j, k]`, with this many of each index."""
GROUP = 4
"""The neighbouring threads that share a row."""
GROUPS = Gpu.warp_size // GROUP

_DESCRIPTION = Template("""
tir.func @mma(%A: memref<16x16x$type>, %B: memref<16x16x$type>, %C: memref<16x16xf32>) {
  tir.for i to 16 {
    tir.for j to 16 {
      tir.for k to 16 {
        %a = tir.load %A[i, k] : memref<16x16x$type>
        %b = tir.load %B[j, k] : memref<16x16x$type>
        %c = tir.load %C[i, j] : memref<16x16xf32>
        %x = arith.extf %a : $type to f32
        %y = arith.extf %b : $type to f32
        %term = arith.mulf %x, %y : f32
        %sum = arith.addf %c, %term : f32
        tir.store %sum, %C[i, j] : memref<16x16xf32>
      }
    }
  }
}""")
_FOUR_SUMS = "!llvm.struct<(f32, f32, f32, f32)>"


class MatrixProduct(MicroKernel):
    """Thread `t` has pair `t % 4` of row `t // 4` in each quarter. A register lists them by thread.

    The quarters of A and C run down and then across, and those of B the other way.
    """

    def __init__(self, dtype: str, intrinsic: str) -> None:
        type_ = DTYPES[dtype].mlir
        description = _DESCRIPTION.substitute(type=type_)
        implementation = _implementation(type_, f"llvm.nvvm.mma.m16n8k16.row.col.{intrinsic}")
        super().__init__(f"nvvm.mma.{type_}", description, implementation, "sm_80")
        self.dtype = dtype

    def position(self, param: SSAValue, indices: Sequence[Expr]) -> Expr:
        row, column = indices
        outer, inner = indices if _is_b(param) else (column, row)
        thread = row % GROUPS * GROUP + column % GROUPS // 2
        return thread * 8 + outer // GROUPS * 4 + inner // GROUPS * 2 + column % 2

    def copy(self, param: SSAValue, register: SSAValue, inward: bool) -> Operation:
        thread, outer, inner, lane = map(symbol, ("thread", "outer", "inner", "lane"))
        down, across = (outer, inner) if _is_b(param) else (inner, outer)
        row, column = down * GROUPS + thread // GROUP, across * GROUPS + thread % GROUP * 2 + lane
        in_register = register, [thread * 8 + outer * 4 + inner * 2 + lane]
        pair = copy_vector((param, [row, column]), in_register, 2, inward)
        threads = ("thread", as_expr(Gpu.warp_size), "threadIdx.x")
        return wrap_in_loops(
            pair, [threads, ("outer", as_expr(2), "unrolled"), ("inner", as_expr(2), "unrolled")]
        )


def _is_b(param: SSAValue) -> bool:
    return param.name_hint == "B"


def _implementation(type_: str, intrinsic: str) -> str:
    """One `mma.sync` for each half of the columns."""
    factors, sums = f"vector<8x{type_}>", "vector<8xf32>"
    pair = "vector<2xf16>" if type_ == "f16" else "i32"
    types = ", ".join([pair] * 6 + ["f32"] * 4)
    lines = [f"func.func @mma(%a: {factors}, %b: {factors}, %c0: {sums}) -> {sums} {{"]
    for name in "ab":
        lines += [line for number in range(4) for line in _pair(name, number, type_)]
    lines += [f"%start{at} = vector.extract %c0[{at}] : f32 from {sums}" for at in range(8)]
    for half in (0, 1):
        starts = ", ".join(f"%start{4 * half + at}" for at in range(4))
        operands = f"%a0, %a1, %a2, %a3, %b{2 * half}, %b{2 * half + 1}, {starts}"
        lines.append(
            f'%mma{half} = llvm.call_intrinsic "{intrinsic}"({operands})'
            f" : ({types}) -> {_FOUR_SUMS}"
        )
    for at in range(8):
        lines += [
            f"%sum{at} = llvm.extractvalue %mma{at // 4}[{at % 4}] : {_FOUR_SUMS}",
            f"%c{at + 1} = vector.insert %sum{at}, %c{at}[{at}] : f32 into {sums}",
        ]
    return "\n".join([*lines, f"return %c8 : {sums}", "}"])


def _pair(name: str, number: int, type_: str) -> list[str]:
    """Two neighbouring elements, as LLVM's intrinsic takes them: bfloat16 as an integer's bits."""
    pair, whole = f"%{name}{number}", f"vector<8x{type_}>"
    cut = f"vector.shuffle %{name}, %{name} [{2 * number}, {2 * number + 1}] : {whole}, {whole}"
    if type_ == "f16":
        return [f"{pair} = {cut}"]
    return [
        f"{pair}_pair = {cut}",
        f"{pair}_word = vector.bitcast {pair}_pair : vector<2x{type_}> to vector<1xi32>",
        f"{pair} = vector.extract {pair}_word[0] : i32 from vector<1xi32>",
    ]


MATRIX_PRODUCTS = [MatrixProduct("float16", "f32.f32"), MatrixProduct("bfloat16", "bf16")]
