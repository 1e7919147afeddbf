"""Who calls whom among a module's functions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from xdsl.dialects import func

from ...dialects.text import error_at
from ..loops.outline_parallel import PARALLEL


class CallGraph:
    def __init__(self, functions: Mapping[str, func.FuncOp]) -> None:
        self._callees: dict[str, set[str]] = {name: set() for name in functions}
        self._callers: dict[str, set[str]] = defaultdict(set)
        self._called_serially: set[str] = set()
        for name, function in functions.items():
            for op in function.walk():
                if isinstance(op, func.CallOp):
                    self._add_call(name, op, functions)

    def _add_call(self, caller: str, op: func.CallOp, functions: Mapping[str, func.FuncOp]) -> None:
        name = op.callee.string_value()
        if name not in functions:
            raise error_at(op, f"the function '{name}' has no definition")
        self._callees[caller].add(name)
        self._callers[name].add(caller)
        if PARALLEL not in op.attributes:
            self._called_serially.add(name)

    def is_parallel_body(self, name: str) -> bool:
        """Whether a function is only ever run by the pool, on behalf of one other."""
        return len(self._callers[name]) == 1 and name not in self._called_serially

    def reaching_cycles(self) -> set[str]:
        """The functions from which calls may nest without bound."""
        waiting = {name: len(callees) for name, callees in self._callees.items()}
        bounded = [name for name, count in waiting.items() if not count]
        for name in bounded:
            for caller in self._callers[name]:
                waiting[caller] -= 1
                if not waiting[caller]:
                    bounded.append(caller)
        return set(waiting).difference(bounded)
