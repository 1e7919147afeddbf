"""Where the symbolic sizes of a graph function are bound and used."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping

from xdsl.ir import Attribute, Operation

from ...dialects import dataflow, relay
from ...dialects.relay import attributes, relations, retype
from ...dialects.relay.types import ANONYMOUS_PREFIX
from ...dialects.symbolic import Expr, ExprAttr, symbol
from ...dialects.text import located


def symbols_bound_by(op: Operation) -> set[str]:
    """The symbols that have a value after `op`, or in its body, even if they had none before."""
    if isinstance(op, relay.FunctionOp):
        return {name for param in op.params for name in relations.binders_of(param.type)}
    if isinstance(op, relay.LetOp) and op.annotation is not None:
        return relations.binders_of(op.annotation)
    if isinstance(op, dataflow.MatchCastOp | dataflow.CallPackedOp):
        return relations.binders_of(op.result.type)
    return set()


def symbols_used_by(op: Operation) -> set[str]:
    """The symbols in the types and properties of `op` itself."""
    params = op.params if isinstance(op, relay.FunctionOp) else ()
    names: set[str] = set()
    for value in (*op.results, *params):
        names |= relations.symbols_of(value.type)
    for attr in op.properties.values():
        names |= attributes.symbols_in(attr)
    return names


def anonymous_symbols(root: Operation) -> Iterator[Expr]:
    """`any0`, `any1` and so on, without those that are already bound in `root`."""
    taken = {name for op in root.walk() for name in symbols_bound_by(op)}
    names = (f"{ANONYMOUS_PREFIX}{number}" for number in itertools.count())
    yield from (symbol(name) for name in names if name not in taken)


def substitute_sizes(root: Operation, sizes: Mapping[str, Expr]) -> None:
    """Replace symbols throughout `root`, in place."""

    def change(attr: Attribute) -> Attribute:
        if isinstance(attr, ExprAttr) and isinstance(op, dataflow.AssertOp):
            return ExprAttr(attr.data.substitute(sizes))
        return relations.substitute(attributes.substitute_sizes(attr, sizes), sizes)

    for op in root.walk():
        if isinstance(op, relay.ConstantOp):
            continue
        with located(op):
            op.properties = {name: change(attr) for name, attr in op.properties.items()}
            arguments = [arg for region in op.regions for arg in region.block.args]
            for value in (*op.results, *arguments):
                retype(value, change(value.type))
