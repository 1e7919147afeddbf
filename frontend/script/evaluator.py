"""Evaluating a script's expressions, with every error located at the syntax that caused it."""

from __future__ import annotations

import ast
import operator
from collections import ChainMap
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

from ...runtime.errors import TenloomError
from ..absent import AbsentName
from .source import Script

OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.MatMult: operator.matmul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Invert: operator.invert,
    ast.Not: operator.not_,
}

_CHOICES = (ast.BoolOp, ast.Compare, ast.IfExp)
_DEFINITIONS = (ast.Lambda, ast.ListComp, ast.DictComp, ast.SetComp, ast.GeneratorExp)
_LITERALS = (ast.Dict, ast.Set, ast.JoinedStr)


class Evaluator:
    """The base of each script parser.

    A subclass has a `visit_Kind` method for each kind of statement that its language allows, and
    may give a kind of expression a meaning of its own with `evaluate_Kind`.
    """

    def __init__(self, script: Script) -> None:
        self.script = script
        self.locals: ChainMap[str, object] = ChainMap()

    def error(self, node: ast.AST, message: str, *notes: str) -> TenloomError:
        return self.script.text.error(node, message, *notes)

    @contextmanager
    def at(self, node: ast.AST) -> Generator[None]:
        """Point at `node` from any error raised inside that points nowhere yet."""
        try:
            yield
        except TenloomError as error:
            error.location = error.location or self.script.text.location(node)
            raise
        except RecursionError:
            raise self.error(node, "the script is nested too deeply") from None
        except Exception as error:
            # Scripts call the user's Python, which may raise anything.
            raise self.error(node, str(error) or type(error).__name__) from error

    @contextmanager
    def scope(self) -> Generator[None]:
        """Forget, at the end, the names that are defined inside."""
        outer, self.locals = self.locals, self.locals.new_child()
        try:
            yield
        finally:
            self.locals = outer

    def define(self, name: str, value: object) -> None:
        self.locals[name] = value

    def lookup(self, name: str) -> object:
        if name in self.locals:
            return self.locals[name]
        if name in self.script.names:
            return self.script.names[name]
        raise TenloomError(f"'{name}' is not defined here")

    def run(self, statements: Iterable[ast.stmt]) -> None:
        for node in statements:
            is_comment = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            if is_comment or isinstance(node, ast.Pass):
                continue
            if (visit := getattr(self, f"visit_{type(node).__name__}", None)) is None:
                raise self.error(node, "this kind of statement cannot stand in a script")
            with self.at(node):
                visit(node)

    def annotation(self, node: ast.expr) -> object:
        """The value of an annotation, which may be quoted."""
        value = self.evaluate(node)
        if not isinstance(value, str):
            return value
        with self.at(node):
            quoted = ast.parse(value.strip(), mode="eval").body
        for inner in ast.walk(quoted):
            ast.copy_location(inner, node)
        return self.evaluate(quoted)

    def evaluate(self, node: ast.expr) -> Any:
        with self.at(node):
            if (method := getattr(self, f"evaluate_{type(node).__name__}", None)) is not None:
                value = method(node)
            elif isinstance(node, _CHOICES + _DEFINITIONS + _LITERALS):
                value = self._evaluate_in_python(node)
            else:
                raise TenloomError("this kind of expression cannot stand in a script")
            if isinstance(node, (ast.Call, ast.BinOp, ast.UnaryOp, ast.Subscript, *_CHOICES)):
                self.evaluated(value, node)
            return value

    def evaluated(self, value: object, node: ast.expr) -> None:
        """Called with the result of each call, operator and subscript, to record its location."""

    def _evaluate_in_python(self, node: ast.expr) -> object:
        names = {**self.script.names, **self.locals}
        return eval(compile(ast.Expression(node), self.script.text.file, "eval"), names)

    def _elements(self, nodes: Sequence[ast.expr]) -> Iterator[object]:
        for node in nodes:
            if isinstance(node, ast.Starred):
                yield from self.evaluate(node.value)
            else:
                yield self.evaluate(node)

    def evaluate_Constant(self, node: ast.Constant) -> object:
        return node.value

    def evaluate_Name(self, node: ast.Name) -> object:
        return self.lookup(node.id)

    def evaluate_Attribute(self, node: ast.Attribute) -> object:
        owner = self.evaluate(node.value)
        try:
            return getattr(owner, node.attr)
        except AbsentName:
            raise
        except AttributeError:
            known = getattr(owner, "__all__", None) or dir(owner)
            notes = [f"did you mean '{it}'?" for it in get_close_matches(node.attr, known, 1, 0.75)]
            message = f"'{ast.unparse(node.value)}' has no '{node.attr}'"
            raise TenloomError(message, notes=notes) from None

    def evaluate_Tuple(self, node: ast.Tuple) -> object:
        return tuple(self._elements(node.elts))

    def evaluate_List(self, node: ast.List) -> object:
        return list(self._elements(node.elts))

    def evaluate_Slice(self, node: ast.Slice) -> object:
        return slice(
            *(part and self.evaluate(part) for part in (node.lower, node.upper, node.step))
        )

    def evaluate_Subscript(self, node: ast.Subscript) -> object:
        return self.evaluate(node.value)[self.evaluate(node.slice)]

    def evaluate_UnaryOp(self, node: ast.UnaryOp) -> object:
        return self.operate(node.op, self.evaluate(node.operand))

    def evaluate_BinOp(self, node: ast.BinOp) -> object:
        # A long sum leans left, so walking down that side in a loop keeps the stack shallow.
        chain = [node]
        while isinstance(chain[-1].left, ast.BinOp):
            chain.append(chain[-1].left)
        value = self.evaluate(chain[-1].left)
        for link in reversed(chain):
            with self.at(link):
                value = self.operate(link.op, value, self.evaluate(link.right))
                self.evaluated(value, link)
        return value

    def operate(self, op: ast.AST, *operands: object) -> object:
        """Apply a unary or binary operator."""
        return OPERATORS[type(op)](*operands)

    def evaluate_Call(self, node: ast.Call) -> object:
        function, arguments = self.evaluate(node.func), list(self._elements(node.args))
        keywords: dict[str, object] = {}
        for keyword in node.keywords:
            value = self.evaluate(keyword.value)
            keywords |= value if keyword.arg is None else {keyword.arg: value}
        return self.call(function, arguments, keywords)

    def call(self, function: Any, arguments: list[object], keywords: dict[str, object]) -> object:
        return function(*arguments, **keywords)
