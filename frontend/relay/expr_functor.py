"""Classes that walk a Relay expression, with a method for each kind of node."""

from __future__ import annotations

from collections.abc import Mapping
from types import MethodType
from typing import Any

from xdsl.ir import Operation

from ...runtime.callers import as_dict, misuse, unexpected
from .analysis import free_vars
from .expr import (
    Call,
    Constant,
    Expr,
    Function,
    GlobalVar,
    If,
    Let,
    Op,
    Tuple,
    TupleGetItem,
    Var,
    attrs_for,
)

_METHODS: dict[type, str] = {
    Call: "visit_call",
    Constant: "visit_constant",
    Function: "visit_function",
    GlobalVar: "visit_global_var",
    If: "visit_if",
    Let: "visit_let",
    Op: "visit_op",
    Tuple: "visit_tuple",
    TupleGetItem: "visit_tuple_getitem",
    Var: "visit_var",
    Expr: "visit_assertion",
}


class ExprFunctor:
    """`visit` calls `visit_call`, `visit_var` and so on: once for each node, however shared."""

    def __init__(self) -> None:
        self.memo_map: dict[Any, Any] = {}

    def visit(self, expr: Any) -> Any:
        if type(expr) not in _METHODS:
            raise unexpected(expr, "a Relay expression")
        if expr not in self.memo_map:
            if not hasattr(self, method := _METHODS[type(expr)]):
                raise NotImplementedError(f"{type(self).__name__} does not define {method}")
            try:
                self.memo_map[expr] = getattr(self, method)(expr)
            except RecursionError:
                message = f"the expression is too deep for {type(self).__name__}.{method}"
                raise misuse(message, "allow more levels with sys.setrecursionlimit") from None
        return self.memo_map[expr]


def _parts(expr: Any) -> list[Any]:
    """What an expression is made of, in the order in which it is visited."""
    match expr:
        case Call():
            return [expr.op, *expr.args]
        case Function():
            return [*expr.params, expr.body]
        case If():
            return [expr.cond, expr.true_branch, expr.false_branch]
        case Let():
            return [expr.var, expr.value, expr.body]
        case Tuple():
            return expr.fields
        case TupleGetItem():
            return [expr.tuple_value]
    return []


class _Walker(ExprFunctor):
    """Each method visits the parts of its node, and combines what they give."""

    def _walk(self, expr: Any) -> Any:
        """Only a method that a subclass overrides takes room on Python's stack."""
        stack: list[tuple[Any, list[Any], list[Any]]] = [(expr, _parts(expr), [])]
        while True:
            node, parts, results = stack[-1]
            if len(results) == len(parts):
                stack.pop()
                combined = self._combine(node, parts, results)
                if not stack:
                    return combined
                self.memo_map[node] = combined
            elif (part := parts[len(results)]) in self.memo_map or self._overrides(part):
                results.append(self.visit(part))
            else:
                stack.append((part, _parts(part), []))

    def _overrides(self, expr: Any) -> bool:
        names = "visit", _METHODS[type(expr)]
        return any(getattr(self, it) != MethodType(getattr(_Walker, it), self) for it in names)

    def _combine(self, expr: Any, old: list[Any], new: list[Any]) -> Any:
        return None

    visit_call = visit_function = visit_if = visit_let = visit_tuple = _walk
    visit_tuple_getitem = visit_constant = visit_global_var = visit_op = _walk
    visit_var = visit_assertion = _walk


class ExprVisitor(_Walker):
    """Each method visits the parts of its node."""


class ExprMutator(_Walker):
    """Each method gives its node again, made of what visiting the parts gives."""

    def _combine(self, expr: Any, old: list[Any], new: list[Any]) -> Any:
        if new == old:
            return expr
        match expr:
            case Call():
                rebuilt = Call(new[0], new[1:], attrs_for(new[0], expr.attrs))
            case Function():
                rebuilt = Function(new[:-1], new[-1], expr.ret_type, None, expr.attrs)
            case Tuple():
                rebuilt = Tuple(new)
            case TupleGetItem():
                rebuilt = TupleGetItem(new[0], expr.index)
            case _:
                rebuilt = type(expr)(*new)
        before, after = expr._owner(Operation), rebuilt._owner(Operation)
        after.location = before.location
        if type(after) is type(before) and "impure" in before.properties:
            after.properties["impure"] = before.properties["impure"]
        return rebuilt


def bind(expr: Expr, binds: Mapping[Var, Expr]) -> Expr:
    """`expr`, with expressions in place of variables. A function's parameters follow suit."""
    for variable, value in as_dict(binds, "variables and expressions").items():
        if not isinstance(variable, Var):
            raise unexpected(variable, "a variable")
        if not isinstance(value, Expr):
            raise unexpected(value, "a Relay expression")
    mutator = ExprMutator()
    mutator.memo_map |= binds
    if not isinstance(expr, Function):
        return mutator.visit(expr)
    params = [it for it in expr.params if it not in binds]
    body = mutator.visit(expr.body)
    known = {*params, *free_vars(expr)}
    params += [it for it in free_vars(body) if it not in known]
    return Function(params, body, expr.ret_type, None, expr.attrs)
