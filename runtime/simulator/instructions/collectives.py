"""Barriers, and the exchanges within a warp. Each sets a gate at which its threads gather."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..decoding import Decoder, Definition
from ..kernel import Action, Reader
from ..lanes import WARP, Array
from ..syntax import Group, Operand
from ..threads import Threads
from .transfers import COMBINERS

_UNDEFINED = 0x7FDE7FDE
"""What a thread gets from a lane that takes no part: a NaN in every float type."""


def _whole_block(threads: Threads, waiting: Array) -> Array:
    return waiting & (waiting | ~threads.exists).all(axis=1, keepdims=True)


def whole_warp(threads: Threads, waiting: Array) -> Array:
    return waiting if waiting.size == 1 else _ballot(threads, waiting) == 0xFFFFFFFF


def _ballot(threads: Threads, mask: Array) -> Array:
    """For each thread, the lanes of its warp that are in `mask`, as bits."""
    words = np.packbits(threads.by_warp(mask), axis=2, bitorder="little").view(np.uint32)
    return words[..., 0].repeat(WARP, axis=1)


def _members(op: Decoder, operand: Operand) -> Reader:
    """Wait for the lanes that `operand` names, other than those that have exited, and read them."""
    read = op.reader(operand, "b32")

    def gate(threads: Threads, waiting: Array) -> Array:
        members = read(threads)
        if (outsiders := waiting & (members >> threads.thread % WARP & 1 == 0)).any():
            raise threads.fault("barrier", outsiders, "is not in its own mask of members")
        absent = threads.exists & ~threads.exited & ~waiting
        return waiting & (_ballot(threads, absent) & members == 0) if absent.any() else waiting

    op.require("sync")
    op.gate = gate
    return lambda threads: read(threads) & _ballot(threads, threads.active)


def _barrier(op: Decoder) -> Action:
    if op.take("warp"):
        _members(op, op.operands(1)[0])
        return _synchronise_warps
    op.take("cta")
    op.take("aligned")
    op.gate = _whole_block
    if op.require("sync", "red") == "sync":
        op.reader(op.operands(1)[0], "u32")
        return _synchronise_blocks

    kind = op.require("popc", "and", "or")
    target, _, predicate = op.operands(3)
    read = op.reader(predicate, "pred")
    write = op.writer(target, op.require("u32" if kind == "popc" else "pred"))

    def reduce(threads: Threads) -> None:
        _synchronise_blocks(threads)
        votes = threads.active & (read(threads) != (kind == "and"))
        count = threads.every_lane(votes).sum(axis=1, keepdims=True)
        write(threads, count == 0 if kind == "and" else count)

    return reduce


def _synchronise_blocks(threads: Threads) -> None:
    for history in threads.histories:
        history.synchronise_blocks(threads.active)


def _synchronise_warps(threads: Threads) -> None:
    for history in threads.histories:
        history.synchronise_warps(threads.every_lane(threads.active))


def _shfl(op: Decoder) -> Action:
    mode = op.require("up", "down", "bfly", "idx")
    target, a, b, c, members = op.operands(5)
    read, present = op.readers([a, b, c], op.require("b32")), _members(op, members)
    target, *flag = op.elements(target, 2) if isinstance(target, Group) else [target]
    write, write_flag = op.writer(target, "b32"), op.writers(flag, "pred")

    def run(threads: Threads) -> None:
        value, distance, limits = read(threads)
        lane, distance = threads.thread % WARP, distance & 31
        segment = limits >> 8 & 31
        bound = (lane & segment) | (limits & 31 & ~segment)
        source = {
            "up": lane - distance,
            "down": lane + distance,
            "bfly": lane ^ distance,
            "idx": (lane & segment) | (distance & ~segment),
        }[mode]
        in_range = source >= bound if mode == "up" else source <= bound
        source = np.where(in_range, source, lane)
        found = np.take_along_axis(threads.every_lane(value), threads.thread - lane + source, 1)
        write(threads, np.where(present(threads) >> source & 1, found, _UNDEFINED))
        write_flag(threads, in_range[..., None])

    return run


_VOTES: dict[str, Callable[[Array, Array], Array]] = {
    "ballot": lambda ayes, voters: ayes,
    "any": lambda ayes, voters: ayes != 0,
    "all": lambda ayes, voters: ayes == voters,
    "uni": lambda ayes, voters: (ayes == 0) | (ayes == voters),
}


def _vote(op: Decoder) -> Action:
    mode = op.require(*_VOTES)
    target, predicate, members = op.operands(3)
    read, present = op.reader(predicate, "pred"), _members(op, members)
    write = op.writer(target, op.require("b32" if mode == "ballot" else "pred"))

    def run(threads: Threads) -> None:
        voters = present(threads)
        write(threads, _VOTES[mode](_ballot(threads, read(threads)) & voters, voters))

    return run


def _redux(op: Decoder) -> Action:
    combine, type_ = COMBINERS[op.require(*COMBINERS)], op.require("b32", "u32", "s32")
    target, source, members = op.operands(3)
    read, present, write = op.reader(source, type_), _members(op, members), op.writer(target, type_)

    def run(threads: Threads) -> None:
        total, voters = read(threads), present(threads)
        values = threads.every_lane(total)
        for distance in range(1, WARP):
            other = threads.thread[0] ^ distance
            total = np.where(voters >> other % WARP & 1, combine(total, values[:, other]), total)
        write(threads, total)

    return run


def _activemask(op: Decoder) -> Action:
    write = op.writer(op.operands(1)[0], op.require("b32"))
    return lambda threads: write(threads, _ballot(threads, threads.active))


DEFINITIONS: dict[str, Definition] = {
    "bar": _barrier,
    "barrier": _barrier,
    "shfl": _shfl,
    "vote": _vote,
    "redux": _redux,
    "activemask": _activemask,
}
