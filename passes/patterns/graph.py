"""Graph patterns: node patterns joined by def-use edges, matched one-to-one in a block."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.ir import Block, Operation, SSAValue

from ...dialects import dataflow
from ...runtime.forking import cached_property
from .explanation import Explanation
from .matcher import Matcher, Pattern, Search, in_turn
from .order import Order
from .subjects import Subject, arguments, describe_subject


@dataclass(eq=False, repr=False)
class Edge(Pattern):
    """`consumer` uses `producer`: as argument `index` if that is given, and alone if `only`."""

    producer: Pattern
    consumer: Pattern
    only: bool = False
    index: int | None = None

    def holds(self, matcher: Matcher) -> bool:
        """Whether the edge joins the values that its ends are bound to."""
        value, user = matcher.bindings[self.producer], matcher.bindings[self.consumer]
        if not isinstance(value, SSAValue):
            return False
        op = matcher.definition(user)
        used = () if op is None else op.operands if self.index is None else arguments(op)
        if value not in (used if self.index is None else used[self.index : self.index + 1]):
            where = "an argument" if self.index is None else f"argument {self.index}"
            return self._fail(matcher, value, f"is not {where} of", user)
        others = (it for it in matcher.consumers(value) if it is not op)
        other = next(others, None) if self.only else None
        if isinstance(other, dataflow.OutputOp):
            return self._fail(matcher, value, "also leaves the block through", other)
        return self._fail(matcher, value, "is also used by", other) if other else True

    def _fail(self, matcher: Matcher, value: SSAValue, relation: str, other: Subject) -> bool:
        def found() -> str:
            return f"{describe_subject(value)} {relation} {describe_subject(other)}"

        # Both ends matched, which counts as more progress than any failure inside either.
        for _ in matcher.bind(self, None):
            matcher.reject(self, value, found)
        return False

    def __repr__(self) -> str:
        index = "" if self.index is None else f" at index {self.index}"
        return f"{self.producer} {'>>' if self.only else '^'} {self.consumer}{index}"


@dataclass(frozen=True)
class _Step:
    """Binds one node, given those before it, and checks the edges that this completes."""

    node: Pattern
    anchor: Pattern | None
    """A bound pattern that the node is near. Without one, every value is a candidate."""
    distance: int
    """How many uses lead from the anchor to the node at most, or -1 if the anchor uses it."""
    edges: Sequence[Edge]


class GraphPattern:
    """Nodes and edges that must all match, with no value standing for two nodes."""

    def __init__(self, nodes: Iterable[Pattern], edges: Iterable[Edge] = ()) -> None:
        self.edges = list(edges)
        ends = [end for edge in self.edges for end in (edge.producer, edge.consumer)]
        self.nodes = list(dict.fromkeys([*ends, *nodes]))

    def walk(self) -> list[Pattern]:
        """Every node pattern, each after its children."""
        return list(dict.fromkeys(part for node in self.nodes for part in node.walk()))

    @property
    def start(self) -> Pattern:
        """The node that a search binds first."""
        return self._plan[0].node

    def solutions(
        self, matcher: Matcher, block: Block, order: Order, start: SSAValue | None = None
    ) -> Iterator[None]:
        """Each match in `block`, in program order. With `start`, those that begin there."""
        matcher.block, matcher.nodes = block, self._identities

        def step(index: int) -> Search:
            planned = self._plan[index]
            given = [start] if index == 0 and start is not None else []
            for value in given or _candidates(planned, matcher, block, order):
                for _ in matcher.match(planned.node, value):
                    if all(edge.holds(matcher) for edge in planned.edges):
                        yield

        if self.nodes:
            yield from (None for _ in in_turn(len(self._plan), step) if matcher.is_complete())

    def distinct_matches(
        self, matcher: Matcher, block: Block, order: Order
    ) -> Iterator[dict[Hashable, Any]]:
        """The bindings of each match, leaving out any that binds the same values as another."""
        seen: set[frozenset[object]] = set()
        for _ in self.solutions(matcher, block, order):
            bindings = matcher.bindings
            key = frozenset(pair for pair in bindings.items() if isinstance(pair[1], SSAValue))
            if key not in seen:
                seen.add(key)
                yield dict(bindings)

    def explain(self, block: Block) -> Explanation:
        """The first match in `block`, or why there is none."""
        matcher = Matcher(explaining=True)
        for _ in self.solutions(matcher, block, Order()):
            return Explanation(True, matcher.bindings[self.start])
        return Explanation.of(matcher.nearest)

    @cached_property
    def _identities(self) -> dict[Pattern, Pattern]:
        """The node of each pattern. Patterns that describe one value together are one node."""
        nodes = {pattern: pattern for pattern in self.walk()}

        def find(pattern: Pattern) -> Pattern:
            while nodes[pattern] is not pattern:
                pattern = nodes[pattern]
            return pattern

        choices = {pattern for pattern in nodes if pattern.alternatives}
        for pattern in [it for it in nodes if it not in choices]:
            for aspect in _aspects_and_alternatives(pattern):
                nodes[find(aspect)] = find(pattern)
        exempt = {find(pattern) for pattern in nodes if pattern.may_alias}
        return {it: find(it) for it in nodes if it not in choices and find(it) not in exempt}

    @cached_property
    def _plan(self) -> list[_Step]:
        """An order in which each node is, if it can be, next to one that is bound."""
        reach = {node: _required_parts(node) for node in self.nodes}
        # Starting from an op, and not from a wildcard, lets rule sets index the pattern.
        waiting = sorted(self.nodes, key=lambda node: not node.needs())
        edges_of: dict[Pattern, list[Edge]] = {node: [] for node in self.nodes}
        for edge in self.edges:
            edges_of[edge.producer].append(edge)
            edges_of[edge.consumer].append(edge)
        bound: set[Pattern] = set()
        done: set[Pattern] = set()
        plan: list[_Step] = []
        while waiting:
            near = ((it, _anchor(it, reach[it], edges_of[it], bound)) for it in waiting)
            node, anchor = next((it for it in near if it[1]), (waiting[0], None))
            waiting.remove(node)
            bound.update(reach[node])
            done.add(node)
            edges = [it for it in edges_of[node] if it.producer in done and it.consumer in done]
            plan.append(_Step(node, *(anchor or (None, 0)), edges))
        return plan


def _aspects_and_alternatives(pattern: Pattern) -> Iterator[Pattern]:
    for aspect in (*pattern.aspects, *pattern.alternatives):
        yield aspect
        yield from _aspects_and_alternatives(aspect)


def _required_parts(node: Pattern) -> dict[Pattern, int]:
    """The patterns that every match of `node` binds, by their distance from it."""
    distances = {node: 0}
    queue = [node]
    for pattern in queue:
        for steps, parts in enumerate((pattern.aspects, pattern.inputs)):
            for part in parts:
                if part not in distances:
                    distances[part] = distances[pattern] + steps
                    queue.append(part)
    return distances


def _anchor(
    node: Pattern, parts: dict[Pattern, int], edges: Sequence[Edge], bound: set[Pattern]
) -> tuple[Pattern, int] | None:
    near = [(part, distance) for part, distance in parts.items() if part in bound]
    near += [(it.consumer, -1) for it in edges if it.producer is node and it.consumer in bound]
    near += [(it.producer, 1) for it in edges if it.consumer is node and it.producer in bound]
    return min(near, key=lambda pair: (abs(pair[1]), pair[1]), default=None)


def _candidates(step: _Step, matcher: Matcher, block: Block, order: Order) -> Iterable[SSAValue]:
    anchor = matcher.bindings.get(step.anchor)
    if not isinstance(anchor, SSAValue):
        return _values_of(block)
    if step.distance == 0:
        return [anchor]
    if step.distance < 0:
        op = matcher.definition(anchor)
        return dict.fromkeys(op.operands) if op else ()
    frontier, reached = [anchor], set[Operation]()
    for _ in range(step.distance):
        users = {op for value in frontier for op in matcher.consumers(value) if op.parent is block}
        frontier = [result for op in users for result in op.results]
        reached |= users
    return [result for op in sorted(reached, key=order.rank) for result in op.results]


def _values_of(block: Block) -> Iterable[SSAValue]:
    """What a block defines or takes from outside, in the order of first mention."""
    return dict.fromkeys(value for op in block.ops for value in (*op.operands, *op.results))
