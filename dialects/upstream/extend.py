"""Deriving a dialect from one of xDSL's without changing the original."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Attribute, Dialect, Operation


def extend(
    base: Dialect, operations: Sequence[type[Operation]], attributes: Sequence[type[Attribute]] = ()
) -> Dialect:
    """`base` with these ops and attributes added, each replacing any of the same name."""
    return Dialect(
        base.name,
        list({op.name: op for op in (*base.operations, *operations)}.values()),
        list({attr.name: attr for attr in (*base.attributes, *attributes)}.values()),
        base._interfaces,
    )
