"""Which global functions refer to which."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Generic, TypeVar

from xdsl.ir import Operation

from ...dialects.relay import CallOp, GlobalFunctionOp, GlobalOp, graph_functions
from .trampoline import Task, run

Functions = Mapping[str, GlobalFunctionOp]
NodeT = TypeVar("NodeT", bound=Hashable)


def functions_by_name(module: Operation) -> dict[str, GlobalFunctionOp]:
    return {function.sym_name.data: function for function in graph_functions(module)}


def references(function: Operation) -> list[str]:
    """The global functions that `function` calls or takes as values, in order."""
    uses = (op for op in function.walk() if isinstance(op, CallOp | GlobalOp))
    return [op.callee_name if isinstance(op, CallOp) else op.symbol_name for op in uses]


def components(
    roots: Iterable[NodeT], edges: Callable[[NodeT], Iterable[NodeT]]
) -> list[list[NodeT]]:
    """The strongly connected components that `roots` reach, each after all that it reaches."""
    search = _Tarjan(edges)
    for root in roots:
        if root not in search.order:
            run(search.visit(root))
    return search.components


def recursive_functions(functions: Functions) -> set[str]:
    """The functions that can reach themselves."""
    edges = {name: references(function) for name, function in functions.items()}
    groups = components(edges, lambda name: edges.get(name, ()))
    return {
        name for group in groups for name in group if len(group) > 1 or name in edges.get(name, ())
    }


class _Tarjan(Generic[NodeT]):
    def __init__(self, edges: Callable[[NodeT], Iterable[NodeT]]) -> None:
        self.components: list[list[NodeT]] = []
        self.order: dict[NodeT, int] = {}
        self._edges = edges
        self._open: dict[NodeT, None] = {}

    def visit(self, node: NodeT) -> Task[int]:
        lowest = self.order[node] = len(self.order)
        self._open[node] = None
        for successor in self._edges(node):
            if successor not in self.order:
                lowest = min(lowest, (yield self.visit(successor)))
            elif successor in self._open:
                lowest = min(lowest, self.order[successor])
        if lowest == self.order[node]:
            self.components.append([])
            while node in self._open:
                self.components[-1].append(self._open.popitem()[0])
        return lowest
