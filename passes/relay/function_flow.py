"""Which functions each `relay.apply` may call: a flow analysis without calling contexts."""

from __future__ import annotations

from collections import defaultdict, deque

from xdsl.ir import Operation, SSAValue

from ...dialects import dataflow, relay
from ...dialects.text import error_at
from .call_graph import functions_by_name

Target = relay.FunctionOp | dataflow.ExternOp

_Held = tuple[Target, tuple[int, ...]]
"""A function, and the fields that lead to it in a value that is a nested tuple."""

MAX_TUPLE_DEPTH = 32


def apply_targets(module: Operation) -> dict[relay.ApplyOp, list[Target]]:
    """The possible callees of each application that can be reached by a function value."""
    return _Flow(module).targets


class _Flow:
    def __init__(self, module: Operation) -> None:
        self.targets: dict[relay.ApplyOp, list[Target]] = {}
        self._functions = functions_by_name(module)
        self._held: dict[SSAValue, dict[_Held, None]] = defaultdict(dict)
        self._call_sites: dict[Operation, list[SSAValue]] = defaultdict(list)
        self._pending: deque[tuple[SSAValue, _Held]] = deque()
        for function in self._functions.values():
            for op in function.walk():
                self._seed(op)
        while self._pending:
            value, held = self._pending.popleft()
            for use in value.uses:
                self._follow(use.operation, use.index, held)

    def _seed(self, op: Operation) -> None:
        if isinstance(op, relay.CallOp | relay.GlobalOp):
            name = op.callee_name if isinstance(op, relay.CallOp) else op.symbol_name
            if name not in self._functions:
                raise error_at(op, f"the module has no graph function @{name}")
            if isinstance(op, relay.CallOp):
                self._call_sites[self._functions[name]].append(op.result)
            else:
                self._add(op.result, (self._functions[name], ()))
        elif isinstance(op, relay.FnOp | dataflow.ExternOp):
            self._add(op.result, (op, ()))
            if isinstance(op, relay.FnOp) and op.itself is not None:
                self._add(op.itself, (op, ()))

    def _add(self, value: SSAValue, held: _Held) -> None:
        if held not in self._held[value]:
            self._held[value][held] = None
            self._pending.append((value, held))

    def _follow(self, user: Operation, index: int, held: _Held) -> None:
        target, path = held
        parent = user.parent_op()
        assert parent is not None
        match user:
            case relay.LetOp() | dataflow.MatchCastOp():
                self._add(user.result, held)
            case relay.TupleOp() if len(path) < MAX_TUPLE_DEPTH:
                self._add(user.result, (target, (index, *path)))
            case relay.ItemOp() if path[:1] == (user.index,):
                self._add(user.result, (target, path[1:]))
            case relay.YieldOp() | dataflow.OutputOp():
                self._add(parent.results[index], held)
            case relay.ReturnOp():
                for result in self._call_sites[parent]:
                    self._add(result, held)
            case relay.CallOp():
                self._pass(self._functions[user.callee_name], index, held)
            case relay.ApplyOp() if index > 0:
                for callee in self.targets.get(user, ()):
                    self._pass(callee, index - 1, held)
            case relay.ApplyOp() if not path:
                self._connect(user, target)

    def _pass(self, callee: Target, position: int, held: _Held) -> None:
        if isinstance(callee, relay.FunctionOp) and position < len(callee.params):
            self._add(callee.params[position], held)

    def _connect(self, call: relay.ApplyOp, callee: Target) -> None:
        self.targets.setdefault(call, []).append(callee)
        self._call_sites[callee].append(call.result)
        for position, arg in enumerate(call.args):
            for held in list(self._held[arg]):
                self._pass(callee, position, held)
        if isinstance(callee, relay.FunctionOp):
            for held in list(self._held[callee.returned]):
                self._add(call.result, held)


def through_lets(value: SSAValue) -> SSAValue:
    """The value that `value` is another name for."""
    while isinstance(value.owner, relay.LetOp):
        value = value.owner.value
    return value


def known_function(value: SSAValue) -> Operation | None:
    """The `relay.fn`, `relay.global` or `dataflow.extern` that `value` plainly is, if any."""
    value = through_lets(value)
    if isinstance(value.owner, relay.FnOp | relay.GlobalOp | dataflow.ExternOp):
        return value.owner
    parent = None if isinstance(value.owner, Operation) else value.owner.parent_op()
    return parent if isinstance(parent, relay.FnOp) and parent.itself is value else None
