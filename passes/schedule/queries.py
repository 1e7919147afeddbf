"""Finding the blocks and loops that primitives act on."""

from __future__ import annotations

from ...dialects import tir
from ..tir.access import buffers_read, buffers_written
from ..tir.structure import find_all, function_of, loops_around
from .errors import ScheduleError
from .stages import block_of


def get_block(func: tir.FuncOp, name: str) -> tir.BlockOp:
    """The block called `name`."""
    blocks = find_all(func, tir.BlockOp)
    found = [block for block in blocks if block.label == name]
    if len(found) == 1:
        return found[0]
    if found:
        raise ScheduleError(
            f"{len(found)} blocks are called '{name}'", notes=["get_blocks lists them all"]
        )
    known = ", ".join(f"'{block.label}'" for block in blocks) or "none"
    raise ScheduleError(f"no block is called '{name}'", notes=[f"the blocks are {known}"])


def get_blocks(func: tir.FuncOp) -> list[tir.BlockOp]:
    """Every block, in the order of the text."""
    return find_all(func, tir.BlockOp)


def get_loops(block: tir.BlockOp) -> list[tir.ForOp]:
    """The loops around a block, outermost first."""
    return loops_around(block)


def get_all_loops(func: tir.FuncOp) -> list[tir.ForOp]:
    """Every loop, in the order of the text. This finds those that are around no block."""
    return find_all(func, tir.ForOp)


def get_child_blocks(block_or_loop: tir.ForOp | tir.BlockOp) -> list[tir.BlockOp]:
    """The outermost blocks in the body of a loop or a block."""
    owner = block_or_loop if isinstance(block_or_loop, tir.BlockOp) else block_of(block_or_loop)
    return [each for each in find_all(block_or_loop.body, tir.BlockOp) if block_of(each) is owner]


def get_producers(block: tir.BlockOp) -> list[tir.BlockOp]:
    """The earlier blocks that write what this one reads."""
    siblings, read = _siblings(block), set(buffers_read(block))
    earlier = siblings[: siblings.index(block)]
    return [each for each in earlier if read.intersection(buffers_written(each))]


def get_consumers(block: tir.BlockOp) -> list[tir.BlockOp]:
    """The later blocks that read what this one writes."""
    siblings, written = _siblings(block), set(buffers_written(block))
    later = siblings[siblings.index(block) + 1 :]
    return [each for each in later if written.intersection(buffers_read(each))]


def _siblings(block: tir.BlockOp) -> list[tir.BlockOp]:
    parent = block_of(block)
    return [each for each in get_blocks(function_of(block)) if block_of(each) is parent]
