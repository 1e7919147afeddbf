"""Parses Relay's text format, by building detached expressions and gathering them."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable
from difflib import get_close_matches

import numpy as np
from xdsl.dialects.builtin import ModuleOp, TupleType
from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects import dataflow, relay
from ...dialects.dataflow.shapes import PREDICATES
from ...dialects.relay import OPERATORS, UNKNOWN, Operator, Requirement, find_operator, retype
from ...dialects.relay.attributes import encode
from ...dialects.relay.detached import AssertExprOp, FnExprOp, IfExprOp, LetExprOp, VarOp
from ...dialects.relay.requirements import Relation
from ...dialects.text import set_location, verify
from ...passes.relay.gather import gather_function
from .lexer import Token, Tokens
from .literals import parse_attribute, parse_scalar, parse_size, parse_tensor, parse_type

_INFIX = {
    "||": (1, "logical_or"),
    "&&": (2, "logical_and"),
    "==": (3, "equal"),
    "!=": (3, "not_equal"),
    "<": (4, "less"),
    "<=": (4, "less_equal"),
    ">": (4, "greater"),
    ">=": (4, "greater_equal"),
    "+": (5, "add"),
    "-": (5, "subtract"),
    "*": (6, "multiply"),
    "/": (6, "divide"),
}
_PREFIX = {"-": "negative", "!": "logical_not"}


def parse_relay(text: str, name: str = "<string>") -> ModuleOp:
    """The verified module in `text`: some `def`s, or one expression, which becomes `main`."""
    module = ModuleOp(list(_Parser(Tokens(text, name)).functions()))
    verify(module)
    return module


def parse_expression(text: str, name: str = "<string>") -> SSAValue:
    """The detached expression in `text`, whose types have not been checked."""
    return _Parser(Tokens(text, name)).expression()


class _Parser:
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._free: dict[str, SSAValue] = {}
        self._scope = ChainMap[str, SSAValue]({}, self._free)
        if tokens.accept("#"):
            for text in ("[", "version", "="):
                tokens.expect(text)
            tokens.expect_kind("string", "a version")
            tokens.expect("]")

    def expression(self) -> SSAValue:
        value = self._sequence()
        self._tokens.expect_kind("end", "the end")
        return value

    def functions(self) -> list[relay.FuncOp]:
        tokens = self._tokens
        functions: list[relay.FuncOp] = []
        while start := tokens.accept("def"):
            name = tokens.unquoted(tokens.expect_kind("global", "the name of a function"))
            functions.append(gather_function(self._function(start), name))
        if not functions and tokens.next.kind != "end":
            functions.append(gather_function(self._main(), "main"))
        tokens.expect_kind("end", "'def' or the end")
        return functions

    def _main(self) -> FnExprOp:
        start, body = self._tokens.next, self._sequence()
        if isinstance(body.owner, FnExprOp) and not self._free:
            return body.owner
        function = FnExprOp(list(self._free.values()), body)
        self._located(function, start)
        return function

    def _located(self, op: Operation, token: Token) -> SSAValue:
        set_location(op, self._tokens.location(token))
        return op.results[0]

    def _variable(self) -> tuple[str, VarOp]:
        token = self._tokens.expect_kind("local", "a variable")
        name = self._tokens.unquoted(token)
        return name, VarOp(name, parse_type(self._tokens) if self._tokens.accept(":") else None)

    def _function(self, start: Token) -> FnExprOp:
        tokens, params = self._tokens, dict[str, SSAValue]()
        attributes: dict[str, Attribute] = {}

        def parse_param() -> None:
            token = tokens.next
            if token.kind in ("name", "string"):
                key, value = self._attribute()
                with tokens.at(token):
                    attributes[key] = encode(value)
                return
            name, var = self._variable()
            if params.setdefault(name, var.result) is not var.result:
                raise tokens.error(f"there are two parameters called %{name}", token)

        tokens.expect("(")
        tokens.separated(parse_param, ")")
        result = parse_type(tokens) if tokens.accept("->") else UNKNOWN
        function = FnExprOp(list(params.values()), self._block(params), result)
        function.attributes.update(attributes)
        self._located(function, start)
        return function

    def _attribute(self) -> tuple[str, object]:
        key = self._tokens.unquoted(self._tokens.take())
        self._tokens.expect("=")
        value = parse_attribute(self._tokens)
        if isinstance(value, int) and not -(2**63) <= value < 2**63:
            raise self._tokens.error(f"'{key}' does not fit in 64 bits")
        return key, value

    def _block(self, bound: dict[str, SSAValue] | None = None) -> SSAValue:
        self._tokens.expect("{")
        value = self._sequence(bound)
        self._tokens.expect("}")
        return value

    def _sequence(self, bound: dict[str, SSAValue] | None = None) -> SSAValue:
        """Bindings, each ended by `;`, and then the expression that gives the value."""
        tokens, lets = self._tokens, list[tuple[Token, VarOp, SSAValue]]()
        self._scope = self._scope.new_child(dict(bound or {}))
        while True:
            if start := tokens.accept("let"):
                lets.append((start, *self._let()))
            elif start := tokens.accept("assert_size"):
                lets.append((start, VarOp("checked"), self._assertion(start)))
            elif tokens.accept("free_var"):
                name, var = self._variable()
                self._free[name] = var.result
            elif tokens.next.kind == "local" and tokens.after_next() == "=":
                name, _ = tokens.unquoted(tokens.take()), tokens.take()
                self._scope[name] = self._expression()
            else:
                start, value = tokens.next, self._expression()
                if tokens.next.text != ";":
                    break
                lets.append((start, VarOp("_"), value))
            tokens.expect(";")
        self._scope = self._scope.parents
        for start, var, bound_value in reversed(lets):
            value = self._located(LetExprOp(var.result, bound_value, value), start)
        return value

    def _let(self) -> tuple[VarOp, SSAValue]:
        name, var = self._variable()
        self._tokens.expect("=")
        if self._tokens.next.text == "fn":
            self._scope[name] = var.result
        value = self._expression()
        self._scope[name] = var.result
        return var, value

    def _assertion(self, start: Token) -> SSAValue:
        """`(n <= 64, "why")`, which follows `assert_size`."""
        tokens = self._tokens
        tokens.expect("(")
        left = parse_size(tokens)
        relation: Relation | None = next((it for it in PREDICATES if tokens.accept(it)), None)
        if relation is None:
            raise tokens.expected("a comparison")
        right = parse_size(tokens)
        tokens.expect(",")
        why = tokens.unquoted(tokens.expect_kind("string", "the message"))
        tokens.expect(")")
        assertion = dataflow.AssertOp(Requirement(left, relation, right, why))
        return self._located(AssertExprOp(assertion), start)

    def _expression(self, precedence: int = 1) -> SSAValue:
        tokens = self._tokens
        with tokens.nested():
            left = self._operand()
            while (infix := _INFIX.get(tokens.next.text)) and infix[0] >= precedence:
                token = tokens.take()
                left = self._operator(infix[1], token, [left, self._expression(infix[0] + 1)], {})
        return left

    def _operand(self) -> SSAValue:
        tokens, start = self._tokens, self._tokens.next
        is_number = start.text == "-" and tokens.after_next()[:1].isdigit()
        if start.text in _PREFIX and not is_number:
            tokens.take()
            is_literal = start.text == tokens.next.text == "-"
            operand = self._expression(6)
            if is_literal and isinstance(operand.owner, relay.ConstantOp):
                return self._located(relay.ConstantOp(np.asarray(-operand.owner.array)), start)
            return self._operator(_PREFIX[start.text], start, [operand], {})
        value = self._primary()
        while True:
            if tokens.accept("("):
                value = self._located(_call(value, tokens.separated(self._expression, ")")), start)
            elif tokens.next.kind == "field" and len(tokens.next.text) < 19:
                token = tokens.take()
                value = self._located(relay.ItemOp(value, int(token.text[1:])), token)
            else:
                return value

    def _primary(self) -> SSAValue:
        tokens, start = self._tokens, self._tokens.next
        if start.kind == "local":
            if (name := tokens.unquoted(tokens.take())) not in self._scope:
                raise tokens.error(f"{start.text} is not defined here", start)
            return self._scope[name]
        if start.kind == "global":
            return self._located(relay.GlobalOp(tokens.unquoted(tokens.take())), start)
        if start.kind == "number" or start.text in ("-", "True", "False"):
            return self._located(relay.ConstantOp(parse_scalar(tokens)), start)
        if start.text == "{":
            return self._block()
        forms: dict[str, Callable[[Token], SSAValue]] = {
            "(": self._parenthesised,
            "if": self._if,
            "fn": lambda start: self._function(start).result,
            "const": lambda start: self._located(relay.ConstantOp(parse_tensor(tokens)), start),
            "match_cast": self._match_cast,
            "Shape": self._shape,
            "to_shape": self._to_shape,
        }
        if start.text == "meta":
            note = "print the module with astext(), which writes out the weights"
            raise tokens.error("the text leaves out the data of this constant", start, note)
        if start.text not in forms and start.kind != "name":
            raise tokens.expected("an expression")
        return forms.get(start.text, self._operator_call)(tokens.take())

    def _parenthesised(self, start: Token) -> SSAValue:
        tokens, fields = self._tokens, list[SSAValue]()
        if tokens.next.text != ")":
            fields.append(self._sequence())
            if tokens.accept(")"):
                return fields[0]
            if not tokens.accept(","):
                raise tokens.expected("',' or ')'")
        return self._located(relay.TupleOp(fields + tokens.separated(self._expression, ")")), start)

    def _if(self, start: Token) -> SSAValue:
        tokens = self._tokens
        tokens.expect("(")
        condition = self._expression()
        tokens.expect(")")
        then = self._block()
        tokens.expect("else")
        otherwise = self._expression(6) if tokens.next.text == "if" else self._block()
        return self._located(IfExprOp(condition, then, otherwise), start)

    def _match_cast(self, start: Token) -> SSAValue:
        self._tokens.expect("(")
        value = self._expression()
        self._tokens.expect(",")
        cast = dataflow.MatchCastOp(value, parse_type(self._tokens))
        self._tokens.expect(")")
        return self._located(cast, start)

    def _shape(self, start: Token) -> SSAValue:
        self._tokens.expect("[")
        dims = self._tokens.separated(lambda: parse_size(self._tokens), "]")
        return self._located(dataflow.ShapeOp(dims), start)

    def _to_shape(self, start: Token) -> SSAValue:
        self._tokens.expect("(")
        shape = dataflow.ToShapeOp(self._expression())
        self._tokens.expect(")")
        return self._located(shape, start)

    def _operator_call(self, start: Token) -> SSAValue:
        tokens, operands, attrs = self._tokens, list[SSAValue](), dict[str, object]()

        def parse_argument() -> None:
            token = tokens.next
            if token.kind == "name" and tokens.after_next() == "=":
                if token.text in attrs:
                    raise tokens.error(f"the attribute '{token.text}' is given twice")
                attrs.update([self._attribute()])
            elif attrs:
                raise tokens.expected("an attribute, since operands come first")
            else:
                operands.append(self._expression())

        self._definition(start.text, start)
        tokens.expect("(")
        tokens.separated(parse_argument, ")")
        return self._operator(start.text, start, operands, attrs)

    def _definition(self, name: str, token: Token) -> type[Operator]:
        if (definition := find_operator(name)) is None:
            notes = [f"did you mean '{it}'?" for it in get_close_matches(name, OPERATORS, 1)]
            raise self._tokens.error(f"there is no operator '{name}'", token, *notes)
        return definition

    def _operator(
        self, name: str, token: Token, operands: list[SSAValue], attrs: dict[str, object]
    ) -> SSAValue:
        definition = self._definition(name, token)
        if operands and definition.is_variadic:
            operands = [*operands[:-1], *self._fields(operands[-1], token)]
        with self._tokens.at(token):
            op = definition.untyped(*operands, **attrs)
        retype(op.result, op.tentative_type())
        return self._located(op, token)

    def _fields(self, value: SSAValue, token: Token) -> list[SSAValue]:
        """The operands that a tuple stands for, where an operator takes any number."""
        if isinstance(value.owner, relay.TupleOp):
            return list(value.owner.fields)
        if not isinstance(value.type, TupleType):
            return [value]
        return [
            self._located(relay.ItemOp(value, at), token) for at in range(len(value.type.types))
        ]


def _call(callee: SSAValue, args: list[SSAValue]) -> Operation:
    if isinstance(callee.owner, relay.GlobalOp):
        return relay.CallOp(callee.owner.symbol_name, args)
    return relay.ApplyOp(callee, args)
