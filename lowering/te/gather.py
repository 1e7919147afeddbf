"""Placing the detached ops behind scalar expressions into a block."""

from __future__ import annotations

from collections.abc import Iterable

from xdsl.ir import Block, OpResult, SSAValue


def gather(values: Iterable[SSAValue], block: Block) -> list[SSAValue]:
    """Append copies of the detached ops that compute `values`, each once, and return the results.

    A value that already stands in a block is used as it is. The originals stay detached, so an
    expression can be used in many places.
    """
    values = list(values)
    copies: dict[SSAValue, SSAValue] = {}

    def is_pending(value: SSAValue) -> bool:
        return isinstance(value, OpResult) and value.op.parent is None and value not in copies

    stack = [value for value in reversed(values) if isinstance(value, OpResult)]
    while stack:
        value = stack.pop()
        if not is_pending(value):
            continue
        waiting = [
            each for each in value.op.operands if isinstance(each, OpResult) and is_pending(each)
        ]
        if waiting:
            stack += [value, *reversed(waiting)]
        else:
            block.add_op(value.op.clone(copies))
    return [copies.get(value, value) for value in values]
