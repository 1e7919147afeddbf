"""Recognising the copies that `ldmatrix` makes in one instruction: the operands of tensor cores.

unrolled a in 2, b in 2, vectorized e in 2:
    R[a * 4 + b * 2 + e] = S[b * 8 + tx // 4, a * 8 + tx % 4 * 2 + e]
->  R[0:8] = nvgpu.ldmatrix S[tx % 16, tx // 16 * 8]

Each `a` and `b` is a matrix of 8 x 8, which may also be transposed. A nest that does not match is
lowered as it stands.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from xdsl.dialects import vector
from xdsl.dialects.builtin import VectorType

from ....dialects import tir
from ....dialects.dtypes import itemsize
from ....dialects.symbolic import Expr, symbol
from ....dialects.upstream import nvgpu
from ....dialects.upstream.vector_shapes import ShapeCastOp
from ....passes.target.gpu import Gpu
from ....passes.tir.structure import ancestors, find_all, ranges_at
from ....passes.tir.threads import alloc_of, is_shared, varying_in
from ...kernel.scalar import ScalarLowering
from ..threads.launches import thread_loops

MATRICES, _SIDE = 4, 8
_NEST = [("unrolled", 2), ("unrolled", 2), ("vectorized", 2)]


def lower_matrix_load(lowering: ScalarLowering, nest: tir.ForOp) -> bool:
    """Lower `nest` to `nvgpu.ldmatrix` if that does the same, and say whether it was."""
    if "sm_80" not in lowering.kernel.features or (copy := _copy_in(nest)) is None:
        return False
    (load, store), warp = copy, thread_loops(nest).get("threadIdx.x")
    if warp is None or warp.extent != Gpu.warp_size:
        return False
    names = [loop.var for loop in find_all(nest, tir.ForOp)]
    memories, emit = lowering.kernel.memories, lowering.indices.emit
    (source,), (target,) = (
        memories[it.buffer].address(it.symbolic.data, ranges_at(it)) for it in copy
    )
    first, second, lane = map(symbol, names)
    start = target - (4 * first + 2 * second + lane)
    if not start.symbols.isdisjoint(names) or not varying_in(warp).isdisjoint(ancestors(nest)):
        return False
    for transpose in (False, True):
        if (row := _row_of_thread(source, warp.var, names, transpose)) is not None:
            address = emit(lowering.ranges.simplify(row))
            op = nvgpu.LdMatrixOp(memories[load.buffer].memref, address, MATRICES, transpose)
            flat = VectorType(load.result.type, [2 * MATRICES])
            pairs = lowering.add(ShapeCastOp(operands=[lowering.add(op)], result_types=[flat]))
            lowering.block.add_op(
                vector.StoreOp(pairs, memories[store.buffer].memref, [emit(start)])
            )
            return True
    return False


def _copy_in(nest: tir.ForOp) -> tuple[tir.LoadOp, tir.StoreOp] | None:
    """The whole of the nest's body, if it copies elements of two bytes from shared memory."""
    ops = [nest]
    for wanted in _NEST:
        loop = ops[0] if len(ops) == 1 else None
        if not isinstance(loop, tir.ForOp) or (loop.kind, loop.extent) != wanted:
            return None
        ops = list(loop.body.ops)
    match ops:
        case [tir.LoadOp() as load, tir.StoreOp() as store] if store.value is load.result:
            if not all(isinstance(it.buffer.owner, tir.AllocOp) for it in (load, store)):
                return None
            is_inward = is_shared(alloc_of(load)) and not is_shared(alloc_of(store))
            is_plain = not load.dynamic and not store.dynamic
            if is_inward and is_plain and itemsize(tir.buffer_dtype(load.buffer)) == 2:
                return load, store
    return None


def _row_of_thread(offset: Expr, thread: str, nest: Sequence[str], transpose: bool) -> Expr | None:
    """Where each thread must point, if the warp then gets the elements at `offset`."""
    varying, common = offset.partition([thread, *nest])
    if not varying.symbols <= {thread, *nest} or common % _SIDE != 0:
        return None
    matrix, row = symbol(thread) // _SIDE, symbol(thread) % _SIDE
    owner, lane = (row // 2, row % 2) if transpose else (row * 4, 0)
    names = (thread, *nest)
    pointer = varying.substitute(
        dict(zip(names, (owner, matrix // 2, matrix % 2, lane), strict=True))
    )
    rows = [pointer.evaluate({thread: it}) for it in range(Gpu.warp_size)]
    for point in itertools.product(range(Gpu.warp_size), (0, 1), (0, 1), (0, 1)):
        number, first, second, element = point
        down, across = number // 4, number % 4 * 2 + element
        down, across = (across, down) if transpose else (down, across)
        start = rows[(2 * first + second) * _SIDE + down]
        if (
            start % _SIDE
            or varying.evaluate(dict(zip(names, point, strict=True))) != start + across
        ):
            return None
    return common + pointer
