"""The graph that a `-symbol.json` file holds."""

from __future__ import annotations

import ast
import json
import re
from dataclasses import dataclass

from ...runtime.errors import SourceLocation, TenloomError

VARIABLE = "null"
"""The operator of a node that is an input or a weight."""


@dataclass(frozen=True, eq=False)
class Node:
    """An operator or a variable. Its location has its number in place of a line."""

    op: str
    name: str
    inputs: list[Node]
    attributes: dict[str, object]
    location: SourceLocation


def parse_symbol(text: str, file: str) -> tuple[list[Node], list[Node]]:
    """The nodes that the outputs need, in order, and the outputs."""
    nodes: dict[int, Node] = {}

    def source(edge: list[int]) -> Node:
        node = nodes[edge[0]]
        if edge[1] == 0:
            return node
        return Node(f"output {edge[1]} of {node.op}", node.name, [], {}, node.location)

    try:
        graph = json.loads(text)
        for index, entry in enumerate(graph["nodes"]):
            op, name = str(entry["op"]), str(entry["name"])
            # The label of a loss is needed only for training.
            inputs = list(map(source, entry["inputs"][: 1 if op == "SoftmaxOutput" else None]))
            # Releases have kept the attributes under three names.
            stated = entry.get("param", {}) | entry.get("attr", {}) | entry.get("attrs", {})
            attributes = {key: _literal(it) for key, it in stated.items() if key[:2] != "__"}
            line = f"{name} = {op}({', '.join(it.name for it in inputs)})"
            location = SourceLocation(file, index + 1, 1, line)
            nodes[index] = Node(op, name, inputs, attributes, location)
        outputs = [source(edge) for edge in graph["heads"]]
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        message = f"'{file}' is truncated or is no MXNet symbol"
        raise TenloomError(message, notes=[f"{type(error).__name__}: {error}"]) from None
    if not outputs:
        raise TenloomError(f"'{file}' has no outputs")
    return _needed(outputs), outputs


def _needed(outputs: list[Node]) -> list[Node]:
    found, pending = set(), list(outputs)
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += node.inputs
    return sorted(found, key=lambda node: node.location.line)


def _literal(text: str) -> object:
    """Every attribute is stored as text, in which Python 2 wrote sizes as `3L`."""
    try:
        return ast.literal_eval(re.sub(r"(?<=\d)L\b", "", text))
    except (SyntaxError, ValueError):
        return {"true": True, "false": False}.get(text, text)
