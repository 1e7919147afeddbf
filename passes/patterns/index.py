"""Finding the few rules that can apply at an op, at a cost that does not grow with their number."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Operation, OpResult

from .matcher import Feature
from .rules import Rule
from .subjects import attribute_of, inside_block

MAX_DEPTH = 3
"""How far up its operands the index looks from an op."""


class RuleIndex:
    """Rules by the name of their root op, and then by the names of the ops that feed it."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._needs = {
            rule: [it for it in rule.start.needs() if max(depth for depth, _ in it) <= MAX_DEPTH]
            for rule in sorted(rules, key=lambda rule: -rule.priority)
        }
        self._by_root: dict[str, tuple[list[Rule], frozenset[Feature], int]] = {}
        self._by_features: dict[frozenset[Feature], list[Rule]] = {}

    def candidates(self, op: Operation) -> Sequence[Rule]:
        """The rules that may match at `op`, in the order in which to try them."""
        rules, relevant, depth = self._by_root.get(op.name) or self._index_root(op.name)
        if not rules:
            return rules
        features = relevant.intersection(_features(op, depth))
        if features not in self._by_features:
            self._by_features[features] = [
                rule for rule in rules if all(need & features for need in self._needs[rule])
            ]
        return self._by_features[features]

    def _index_root(self, name: str) -> tuple[list[Rule], frozenset[Feature], int]:
        rules = [rule for rule, needs in self._needs.items() if not needs or (0, name) in needs[0]]
        relevant = frozenset({(0, name)}).union(*(it for rule in rules for it in self._needs[rule]))
        self._by_root[name] = rules, relevant, max(depth for depth, _ in relevant)
        return self._by_root[name]


def _features(root: Operation, depth: int) -> list[Feature]:
    found: list[Feature] = []
    level = [root]
    for distance in range(depth + 1):
        above: list[Operation] = []
        for op in level:
            found.append((distance, op.name))
            if "callee" in op.properties or "callee" in op.attributes:
                found.append((distance, f"@{attribute_of(op, 'callee')}"))
            for value in op.operands if distance < depth else ():
                if type(value := inside_block(value)) is OpResult:
                    above.append(value.op)
        level = above
    return found
