"""Tensor cores: the 32 threads of a warp multiply matrices that are spread over their registers.

`mma.sync` gives each thread pairs of neighbouring elements. It cannot tell in which order the terms
or the columns come, so four of them are arranged to give each thread longer runs: eight terms,
which are one load from shared memory, and four results.
"""

from __future__ import annotations

from collections.abc import Sequence
from string import Template

from xdsl.ir import Operation, SSAValue

from ...dialects import tir
from ...dialects.dtypes import DTYPES
from ...dialects.symbolic import Expr, as_expr, symbol
from ..target.gpu import Gpu
from ..tir.reduction import wrap_in_loops
from .micro_kernel import MicroKernel, copy_vector

SIDE, DEPTH = 16, 32
"""The micro-kernel is `C[i, j] += A[i, k] * B[j, k]`, for `SIDE` of `i` and `j`, `DEPTH` of `k`."""
GROUP = 4
"""The neighbouring threads that share a row."""
GROUPS = Gpu.warp_size // GROUP

_DESCRIPTION = Template("""
tir.func @mma(%A: memref<16x32x$type>, %B: memref<16x32x$type>, %C: memref<16x16xf32>) {
  tir.for i to 16 {
    tir.for j to 16 {
      tir.for k to 32 {
        %a = tir.load %A[i, k] : memref<16x32x$type>
        %b = tir.load %B[j, k] : memref<16x32x$type>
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
    """Each thread holds a run from two rows of each matrix. A register lists them thread by thread.

    Thread `t` has the rows `t // 4` and `t // 4 + 8` of A and C, and the run number `t % 4`. Its
    rows of B are those whose products then fall into that run of C.
    """

    def __init__(self, dtype: str, intrinsic: str) -> None:
        type_ = DTYPES[dtype].mlir
        description = _DESCRIPTION.substitute(type=type_)
        implementation = _implementation(type_, f"llvm.nvvm.mma.m16n8k16.row.col.{intrinsic}")
        super().__init__(f"nvvm.mma.{type_}", description, implementation, "sm_80")
        self.dtype = dtype

    def position(self, param: SSAValue, indices: Sequence[Expr]) -> Expr:
        (row, column), run = indices, _run(param)
        group, half = row % GROUPS, row // GROUPS
        if _is_b(param):
            group, half = row // 4 * 2 + row % 2, row // 2 % 2
        return ((group * GROUP + column // run) * 2 + half) * run + column % run

    def copy(self, param: SSAValue, register: SSAValue, inward: bool) -> Operation:
        thread, half, lane = map(symbol, ("thread", "half", "lane"))
        group, run = thread // GROUP, _run(param)
        row = group // 2 * 4 + half * 2 + group % 2 if _is_b(param) else half * GROUPS + group
        in_memory = param, [row, thread % GROUP * run + lane]
        in_register = register, [(thread * 2 + half) * run + lane]
        vector = copy_vector(in_memory, in_register, run, inward)
        threads = ("thread", as_expr(Gpu.warp_size), "threadIdx.x")
        return wrap_in_loops(vector, [threads, ("half", as_expr(2), "unrolled")])


def _run(param: SSAValue) -> int:
    return int(tir.shape_of(param)[1]) // GROUP


def _is_b(param: SSAValue) -> bool:
    return param.name_hint == "B"


def _implementation(type_: str, intrinsic: str) -> str:
    """For each half of the columns and each half of the terms, one `mma.sync`."""
    factors, sums = f"vector<16x{type_}>", "vector<8xf32>"
    pair = "vector<2xf16>" if type_ == "f16" else "i32"
    lines = [f"func.func @mma(%a: {factors}, %b: {factors}, %c0: {sums}) -> {sums} {{"]
    for name in "ab":
        lines += [line for number in range(8) for line in _pair(name, number, type_)]
    places = [4 * row + 2 * half + at for half in (0, 1) for row in (0, 1) for at in (0, 1)]
    results: list[str] = []
    for half in (0, 1):
        own = places[4 * half : 4 * half + 4]
        totals = [f"%start{place}" for place in own]
        lines += [f"%start{at} = vector.extract %c0[{at}] : f32 from {sums}" for at in own]
        for k in (0, 2):
            a = [f"%a{number}" for number in (k, k + 4, k + 1, k + 5)]
            b = [f"%b{4 * half + number}" for number in (k, k + 1)]
            call, types = f"%mma{half}_{k}", ", ".join([pair] * 6 + ["f32"] * 4)
            lines.append(
                f'{call} = llvm.call_intrinsic "{intrinsic}"({", ".join([*a, *b, *totals])})'
                f" : ({types}) -> {_FOUR_SUMS}"
            )
            totals = [f"{call}_{at}" for at in range(4)]
            for at, total in enumerate(totals):
                lines.append(f"{total} = llvm.extractvalue {call}[{at}] : {_FOUR_SUMS}")
        results += totals
    for count, (result, place) in enumerate(zip(results, places, strict=True)):
        lines.append(
            f"%c{count + 1} = vector.insert {result}, %c{count}[{place}] : f32 into {sums}"
        )
    return "\n".join([*lines, f"return %c8 : {sums}", "}"])


def _pair(name: str, number: int, type_: str) -> list[str]:
    """Two neighbouring elements, as LLVM's intrinsic takes them: bfloat16 as an integer's bits."""
    pair, whole = f"%{name}{number}", f"vector<16x{type_}>"
    cut = f"vector.shuffle %{name}, %{name} [{2 * number}, {2 * number + 1}] : {whole}, {whole}"
    if type_ == "f16":
        return [f"{pair} = {cut}"]
    return [
        f"{pair}_pair = {cut}",
        f"{pair}_word = vector.bitcast {pair}_pair : vector<2x{type_}> to vector<1xi32>",
        f"{pair} = vector.extract {pair}_word[0] : i32 from vector<1xi32>",
    ]


MATRIX_PRODUCTS = [MatrixProduct("float16", "f32.f32"), MatrixProduct("bfloat16", "bf16")]
