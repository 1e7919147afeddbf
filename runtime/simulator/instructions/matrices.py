"""Tensor cores: matrices that are spread over the registers of a warp.

A register holds a tile of eight rows. Each row belongs to four neighbouring lanes, whose elements
lie side by side. A larger matrix takes a register for each tile, going down before across.
"""

from __future__ import annotations

import re

import numpy as np

from ..decoding import TF32_BITS, TYPES, Decoder, Definition
from ..kernel import Action, Reader
from ..lanes import WARP, Array, joined, pieces, stacked
from ..syntax import Operand
from ..threads import Threads
from .collectives import whole_warp
from .integers import saturated
from .transfers import load, take_space

_SHAPES = {
    "f16": ("m16n8k8", "m16n8k16"),
    "bf16": ("m16n8k8", "m16n8k16"),
    "tf32": ("m16n8k4", "m16n8k8"),
    "f64": ("m8n8k4",),
    "s8": ("m8n8k16", "m16n8k16", "m16n8k32"),
    "u8": ("m8n8k16", "m16n8k16", "m16n8k32"),
}
_ACCUMULATORS = {"f16": ("f16", "f32"), "f64": ("f64",), "s8": ("s32",), "u8": ("s32",)}


def _joint(op: Decoder) -> None:
    op.require("sync")
    op.require("aligned")
    op.gate = whole_warp


def _matrix(threads: Threads, elements: Array, rows: int, run: int) -> Array:
    """From each thread's elements, in runs within a row, to (blocks, warps, rows, columns)."""
    warps = threads.by_warp(elements)
    tiles = warps.reshape(*warps.shape[:2], 8, 4, -1, rows // 8, run)
    return tiles.transpose(0, 1, 5, 2, 4, 3, 6).reshape(*warps.shape[:2], rows, -1)


def _mma(op: Decoder) -> Action:
    """Sums are exact and rounded once. A GPU keeps fewer bits along the way."""
    _joint(op)
    if (op.require("row", "col"), op.require("row", "col")) != ("row", "col"):
        raise op.error("only the layout .row.col is known")
    d_type = op.require("f16", "f32", "f64", "s32")
    a_type, b_type = op.require(*_SHAPES), op.require(*_SHAPES)
    c_type = op.require(*_ACCUMULATORS.get(a_type, ("f32",)))
    if c_type != d_type or (a_type != b_type and {a_type, b_type} != {"s8", "u8"}):
        raise op.error("its types do not go together")
    m, n, k = map(int, re.findall(r"\d+", op.require(*_SHAPES[a_type])))
    saturates = c_type == "s32" and op.take("satfinite")
    raw = "b64" if c_type == "f64" else "b32"
    d, a, b, c = op.operands(4)

    def per_register(type_: str) -> int:
        return TYPES[raw].itemsize // TYPES[type_].itemsize

    def operand(registers: Operand, type_: str, rows: int, columns: int, run: int) -> Reader:
        count = rows * columns // WARP // per_register(type_)
        read = op.readers(op.elements(registers, count), "f32" if type_ == "f32" else raw)

        def read_matrix(threads: Threads) -> Array:
            bits = stacked(read(threads))
            if type_ == "tf32":
                bits = bits & TF32_BITS
            return _matrix(threads, bits.view(TYPES[type_]), rows, run).astype(np.float64)

        return read_matrix

    left = operand(a, a_type, m, k, per_register(a_type))
    right = operand(b, b_type, n, k, per_register(b_type))
    addend = operand(c, c_type, m, n, 2)
    write = op.writers(op.elements(d, m * n // WARP // per_register(d_type)), raw)

    def run(threads: Threads) -> None:
        total = left(threads) @ right(threads).swapaxes(2, 3) + addend(threads)
        if d_type == "s32":
            total = (saturated(total) if saturates else total).astype(np.int64)
        tiles = total.astype(TYPES[d_type]).reshape(len(total), -1, m // 8, WARP, 2)
        elements = tiles.swapaxes(2, 3).reshape(len(total), -1, m // 4)
        write(threads, np.ascontiguousarray(elements).view(TYPES[raw]))

    return run


def _ldmatrix(op: Decoder) -> Action:
    """Each of the first lanes points to one row of 16 bytes, and eight rows make a tile."""
    _joint(op)
    op.require("m8n8")
    op.require("b16")
    space, transposes = take_space(op), op.take("trans")
    count = int(op.require("x1", "x2", "x4")[1])
    target, source = op.operands(2)
    address, write = op.address(source), op.writers(op.elements(target, count), "b32")

    def run(threads: Threads) -> None:
        pointers = threads.active & (threads.thread % WARP < 8 * count)
        rows = pieces(load(threads, space, address(threads), 16, pointers, [range(16)]), np.uint16)
        tiles = threads.by_warp(rows).reshape(len(rows), -1, 4, 8, 8)[:, :, :count]
        if transposes:
            tiles = tiles.swapaxes(3, 4)
        words = joined(tiles.reshape(len(rows), -1, count, WARP, 2), np.uint32)
        write(threads, words.swapaxes(2, 3).reshape(len(rows), -1, count))

    return run


DEFINITIONS: dict[str, Definition] = {"mma": _mma, "ldmatrix": _ldmatrix}
