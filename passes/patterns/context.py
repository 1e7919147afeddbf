"""The Python spelling of graph patterns: a context that collects the edges stated inside it."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import Any, Self

from xdsl.ir import Block, Operation

from ...dialects import dataflow, relay
from ...dialects.text import print_module
from ...runtime.callers import misuse
from .explanation import Explanation
from .graph import Edge, GraphPattern
from .matcher import Matcher, Pattern
from .matchings import pattern_bindings
from .order import Order
from .subjects import Wrap, no_handle, unwrap

_OPEN: ContextVar[tuple[PatternContext, ...]] = ContextVar("pattern_contexts", default=())


class PatternContext:
    """A graph pattern, made of the edges and the call patterns that are written inside `with`.

    An `incremental` context starts with all that the enclosing one holds.
    """

    def __init__(self, incremental: bool = False) -> None:
        self._edges: list[Edge] = []
        self._mentioned: dict[Pattern, None] = {}
        if incremental:
            outer = PatternContext.current()
            self._edges, self._mentioned = list(outer._edges), dict(outer._mentioned)

    def __enter__(self) -> Self:
        _OPEN.set((*_OPEN.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        _OPEN.set(_OPEN.get()[:-1])

    @staticmethod
    def current() -> PatternContext:
        """The innermost open context."""
        if not _OPEN.get():
            note = "write it inside `with PatternContext() as ctx:`"
            raise misuse("no PatternContext is open", note)
        return _OPEN.get()[-1]

    @property
    def graph(self) -> GraphPattern:
        """What the context holds now. A pattern that is part of another counts only as that."""
        parts = {child for pattern in self._mentioned for child in pattern.children}
        return GraphPattern((it for it in self._mentioned if it not in parts), self._edges)

    def match_dfb(self, dfb: object) -> dict[Any, Any] | None:
        """The variable of each node in the first match in a dataflow block, or None."""
        return next(self.match_all(dfb), None)

    def match_all(self, dfb: object) -> Iterator[dict[Any, Any]]:
        """Every match, in program order. Matches may overlap, but no two bind the same."""
        block, wrap = block_of(dfb)
        for bindings in self.graph.distinct_matches(Matcher(), block, Order()):
            yield {key: wrap(it, False) for key, it in pattern_bindings(bindings).items()}

    def mlir(self, name: str = "pattern") -> str:
        """The graph pattern in the `dpl` dialect."""
        from .to_dpl import to_dpl

        return print_module(to_dpl(self.graph, name))

    def explain(self, dfb: object) -> Explanation:
        """Why the graph does not match in a dataflow block."""
        return self.graph.explain(block_of(dfb)[0])


def block_of(handle: object) -> tuple[Block, Wrap]:
    """The block of a dataflow block or of a function, given as a handle or as an op."""
    if isinstance(handle, Block):
        return handle, no_handle
    op, wrap = (handle, no_handle) if isinstance(handle, Operation) else unwrap(handle)
    if not isinstance(op, dataflow.BlockOp | relay.FunctionOp):
        raise misuse(f"expected a dataflow block, not {type(handle).__name__}")
    blocks = [it.block for it in op.block.ops if isinstance(it, dataflow.BlockOp)]
    if len(blocks) > 1:
        note = "pass one of function.body.blocks"
        raise misuse("the function has several dataflow blocks", note)
    return blocks[0] if blocks else op.block, wrap


def mention(pattern: Pattern, *, always: bool = False) -> None:
    """Make a new pattern part of the open context, `always` or if it holds a part of it."""
    if contexts := _OPEN.get():
        mentioned = contexts[-1]._mentioned
        if always or any(child in mentioned for child in pattern.children):
            mentioned[pattern] = None


class Chainable:
    """The edges that start at a node pattern, or at the last node of a sequence."""

    def used_by(self, other: Chainable, index: int | None = -1) -> PatternSeq:
        """`other` uses this value: as its argument `index`, or as any."""
        return _join(self, other, False, index)

    def only_used_by(self, other: Chainable, index: int | None = -1) -> PatternSeq:
        """`other` uses this value, nothing else does, and it does not leave the block."""
        return _join(self, other, True, index)

    def fork_to(self, *consumers: Chainable) -> None:
        """Each of `consumers` uses this value."""
        for consumer in consumers:
            self.used_by(consumer)

    def __xor__(self, other: Chainable) -> PatternSeq:
        return self.used_by(other)

    def __rshift__(self, other: Chainable) -> PatternSeq:
        return self.only_used_by(other)


class PatternSeq(Chainable):
    """A chain of node patterns, as `a >> b ^ c` gives."""

    def __init__(self, patterns: Sequence[Pattern], only_use: bool = False) -> None:
        self.patterns = list(patterns)
        self.edges = [Edge(*pair, only_use) for pair in itertools.pairwise(self.patterns)]
        if self.edges:
            PatternContext.current()._edges += self.edges

    def __getitem__(self, index: int) -> Pattern:
        return self.patterns[index]

    def __len__(self) -> int:
        return len(self.patterns)

    def dup(self) -> PatternSeq:
        """A chain of new nodes, joined by the same kinds of edge."""
        copies = duplicate(self.patterns)
        chain = PatternSeq([])
        chain.patterns = [copies[pattern] for pattern in self.patterns]
        chain.edges = [
            Edge(copies[edge.producer], copies[edge.consumer], edge.only, edge.index)
            for edge in self.edges
        ]
        PatternContext.current()._edges += chain.edges
        return chain

    def __repr__(self) -> str:
        links = (f" {'>>' if edge.only else '^'} {edge.consumer}" for edge in self.edges)
        return "".join([*map(repr, self.patterns[:1]), *links])


def _as_sequence(item: object) -> PatternSeq:
    if isinstance(item, Pattern):
        return PatternSeq([item])
    if not isinstance(item, PatternSeq) or not item.patterns:
        raise misuse(f"an edge joins patterns, not {item!r}")
    return item


def _join(producer: object, consumer: object, only: bool, index: int | None) -> PatternSeq:
    if index is not None and (not isinstance(index, int) or index < -1):
        raise misuse(f"{index!r} is not the position of an argument")
    head, tail = _as_sequence(producer), _as_sequence(consumer)
    edge = Edge(head.patterns[-1], tail.patterns[0], only, None if index == -1 else index)
    PatternContext.current()._edges.append(edge)
    chain = PatternSeq([])
    chain.patterns, chain.edges = head.patterns + tail.patterns, [*head.edges, edge, *tail.edges]
    return chain


def duplicate(nodes: Sequence[Pattern]) -> dict[Pattern, Any]:
    """Copy `nodes` and all below them.

    Nobody can name the copy of an operand that is a leaf, so it is free to be any other node too.
    """
    copies: dict[Pattern, Any] = {}
    own = list(nodes)
    for pattern in own:
        own += [*pattern.aspects, *pattern.alternatives]

    def copied(held: Any) -> Any:
        if isinstance(held, dict):
            return {key: copied(item) for key, item in held.items()}
        if isinstance(held, list):
            return list(map(copied, held))
        return copies[held] if isinstance(held, Pattern) else held

    for pattern in dict.fromkeys(part for node in nodes for part in node.walk()):
        new = copies[pattern] = object.__new__(type(pattern))
        for field in dataclasses.fields(pattern):
            setattr(new, field.name, copied(getattr(pattern, field.name)))
        if (target := getattr(pattern, "_target", None)) is not None:
            vars(new)["_target"] = target
        new.may_alias = pattern.may_alias or (pattern not in own and not pattern.children)
        mention(new, always=any(pattern in it._mentioned for it in _OPEN.get()[-1:]))
    return copies
