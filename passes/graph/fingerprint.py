"""Hashable keys that are equal for ops which compute the same from the same operands."""

from __future__ import annotations

from collections.abc import Hashable

from xdsl.dialects.builtin import ArrayAttr, FloatAttr
from xdsl.ir import Attribute, Operation


def fingerprint(op: Operation) -> Hashable:
    """All that decides the result of an op without regions, but for its operands.

    The data of a large constant is never read: it is equal to itself only.
    """
    properties = frozenset((name, _exactly(attr)) for name, attr in op.properties.items())
    return op.name, properties, tuple(op.result_types)


def _exactly(attr: Attribute) -> Hashable:
    """`attr` in a form in which 0.0 differs from -0.0."""
    if isinstance(attr, FloatAttr):
        return attr.value.data.hex()
    if isinstance(attr, ArrayAttr):
        return tuple(map(_exactly, attr.data))
    return attr
