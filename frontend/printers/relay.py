"""Prints functions and expressions in Relay's text format."""

from __future__ import annotations

import itertools
import json
import re

import numpy as np
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr
from xdsl.ir import Attribute, Block, Operation, SSAValue

from ...dialects import dataflow, relay
from ...dialects.dtypes import DTYPES
from ...dialects.relay import ANY, UNKNOWN, describe
from ...dialects.relay.attributes import decode, symbols_in
from ...dialects.relay.effects import is_removable
from ...dialects.relay.relations import map_dims
from ...dialects.relay.types import is_anonymous
from ...dialects.symbolic import symbol
from ...dialects.text import error_at
from ...passes.relay.gather import gather, variable_name
from ...runtime.names import Names
from .python import tuple_text

_INDENT = "  "
_SHORT_SUFFIXES = {"int32": "", "float32": "f"}


def module_text(module: Operation, weights: bool = False) -> str:
    """The functions of `module`, in order of name. `weights` writes out large constants too."""
    printer = _Printer(module, weights)
    functions: dict[str, relay.FuncOp] = {}
    for op in module.regions[0].ops:
        if not isinstance(op, relay.FuncOp):
            raise error_at(op, f"{op.name} has no form in Relay text")
        functions[op.sym_name.data] = op
    texts = [
        printer.function(op, f"def @{_quoted(name)}", "") for name, op in sorted(functions.items())
    ]
    return "\n\n".join(texts) + "\n"


def expression_text(value: SSAValue, weights: bool = False) -> str:
    """An expression, after a declaration of each of its free variables."""
    gathered = gather(value)
    printer = _Printer(gathered.block, weights)
    lines = [
        f"free_var {printer.declare(argument, variable_name(free), argument.type)};"
        for argument, free in zip(gathered.block.args, gathered.free, strict=True)
    ]
    return "\n".join([*lines, printer.block(gathered.block, "")])


def anonymised(type_: Attribute) -> Attribute:
    """`type_` with a `?` again wherever inference has named one."""
    return map_dims(type_, lambda dim: ANY if is_anonymous(dim) else dim)


class _Printer:
    def __init__(self, root: Operation | Block, weights: bool) -> None:
        sizes: set[str] = set()
        for op in root.walk():
            if isinstance(op, relay.Operator):
                sizes.update(*map(symbols_in, op.properties.values()))
            elif isinstance(op, dataflow.AssertOp):
                sizes |= op.requirement.left.symbols | op.requirement.right.symbols
        self._names_matter = any(is_anonymous(symbol(name)) for name in sizes)
        self._weights = weights
        self._texts: dict[SSAValue, str] = {}
        self._names = Names(separator="")
        # The parser reads `%"0"` and `%0` as one name, so variables and temporaries share these.
        numbers = map(str, itertools.count())
        self._temporaries = (it for it in numbers if self._names.fresh(it) == it)
        self._omitted: dict[Attribute, int] = {}

    def declare(self, value: SSAValue, name: str, annotation: Attribute | None) -> str:
        """Give `value` a name that no other has, and return its declaration."""
        self._texts[value] = f"%{_quoted(self._names.fresh(name))}"
        if annotation is None or annotation == UNKNOWN:
            return self._texts[value]
        return f"{self._texts[value]}: {self._type(annotation)}"

    def function(self, op: relay.FunctionOp, head: str, indent: str) -> str:
        pairs = zip(op.params, op.names, strict=True)
        params = [self.declare(param, name, param.type) for param, name in pairs]
        params += [f"{_quoted(key)}={_value(decode(it))}" for key, it in op.attributes.items()]
        result = "" if op.result_type == UNKNOWN else f" -> {self._type(op.result_type)}"
        return f"{head}({', '.join(params)}){result} {self._braced(op.block, indent)}"

    def _type(self, type_: Attribute) -> str:
        """A size that inference has named is shown as `?` again, unless an op uses its name."""
        return _sizes_text(describe(type_ if self._names_matter else anonymised(type_)))

    def _braced(self, block: Block, indent: str) -> str:
        return f"{{\n{self.block(block, indent + _INDENT)}\n{indent}}}"

    def block(self, block: Block, indent: str) -> str:
        *ops, terminator = block.ops
        lines = [line for op in ops if (line := self._statement(op, indent))]
        lines.append(self._texts[terminator.operands[0]])
        return "\n".join(indent + line for line in lines)

    def _statement(self, op: Operation, indent: str) -> str | None:
        """The line for `op`, or None if its text goes where it is used."""
        if isinstance(op, dataflow.AssertOp):
            it = op.requirement
            condition = f"{_value(it.left)} {it.relation} {_value(it.right)}"
            return f"assert_size({condition}, {_value(it.why)});"
        if len(op.results) != 1:
            raise error_at(op, f"{op.name} has no form in Relay text")
        result = op.results[0]
        if isinstance(op, relay.LetOp):
            if _let_after(op.prev_op) is op and _is_recursive(op.prev_op):
                self._texts[result] = self._texts[op.value]
                return None
            value = self._texts[op.value]
            return f"let {self.declare(result, op.var_name.data, op.annotation)} = {value};"
        if isinstance(op, relay.FnOp) and op.itself is not None:
            let = _let_after(op)
            name = let.var_name.data if let else op.itself.name_hint or "f"
            declaration = self.declare(result, name, let and let.annotation)
            self._texts[op.itself] = self._texts[result]
            return f"let {declaration} = {self._expression(op, indent)};"
        text = self._expression(op, indent)
        if _is_inline(op):
            self._texts[result] = text
            return None
        if not op.regions and not is_removable(op):
            return f"let {self.declare(result, result.name_hint or 'v', None)} = {text};"
        self._texts[result] = f"%{next(self._temporaries)}"
        return f"{self._texts[result]} = {text};"

    def _expression(self, op: Operation, indent: str) -> str:
        operands = [self._texts[operand] for operand in op.operands]
        match op:
            case relay.Operator():
                return _operator_call(op, operands)
            case relay.ConstantOp():
                return self._constant(op)
            case relay.TupleOp():
                return tuple_text(operands)
            case relay.ItemOp():
                return f"{operands[0]}.{op.index}"
            case relay.GlobalOp():
                return f"@{_quoted(op.symbol_name)}"
            case relay.CallOp():
                return f"@{_quoted(op.callee_name)}({', '.join(operands)})"
            case relay.ApplyOp():
                return f"{operands[0]}({', '.join(operands[1:])})"
            case relay.FnOp():
                return self.function(op, "fn ", indent)
            case relay.IfOp():
                then, otherwise = (self._braced(region.block, indent) for region in op.regions)
                return f"if ({operands[0]}) {then} else {otherwise}"
            case dataflow.MatchCastOp():
                return f"match_cast({operands[0]}, {_sizes_text(describe(op.result.type))})"
            case dataflow.ShapeOp():
                return f"Shape{_value(op.dims)}"
            case dataflow.ToShapeOp():
                return f"to_shape({operands[0]})"
        raise error_at(op, f"{op.name} has no form in Relay text")

    def _constant(self, op: relay.ConstantOp) -> str:
        if not (self._weights or isinstance(op.value, DenseIntOrFPElementsAttr)):
            return f"meta[relay.Constant][{self._omitted.setdefault(op.value, len(self._omitted))}]"
        array = op.array
        if array.ndim == 0 and np.isfinite(array):
            return _literal(array)
        # A bfloat16 prints without a point, and `-0` would be read as an integer.
        items = ", ".join("-0.0" if it == "-0" else it for it in map(str, array.flat))
        return f"const([{items}], {_sizes_text(describe(op.result.type))})"


def _let_after(op: Operation | None) -> relay.LetOp | None:
    """The `let` that follows `op` and is its only user."""
    user = None if op is None else op.results[0].get_user_of_unique_use()
    return user if op and isinstance(user, relay.LetOp) and user is op.next_op else None


def _is_recursive(op: Operation | None) -> bool:
    return isinstance(op, relay.FnOp) and op.itself is not None


def _is_inline(op: Operation) -> bool:
    if isinstance(op, relay.GlobalOp):
        return True
    user = op.results[0].get_user_of_unique_use()
    if isinstance(op, relay.ConstantOp):
        is_dense = isinstance(op.value, DenseIntOrFPElementsAttr)
        return user is not None or (is_dense and not op.value.type.get_shape())
    is_last = user is not None and user.next_op is None
    return user is not None and user is op.next_op and (is_last or isinstance(user, relay.LetOp))


def _operator_call(op: relay.Operator, operands: list[str]) -> str:
    for position, definition in enumerate(op.operand_defs):
        if definition.kind is definition.VAR_POSITIONAL:
            operands = [*operands[:position], tuple_text(operands[position:])]
    attrs = [f"{name}={_value(value)}" for name, value in op.attrs.items() if name in op.properties]
    return f"{op.short_name}({', '.join([*operands, *attrs])})"


def _literal(scalar: np.ndarray) -> str:
    """`7`, `7i64`, `1f`, `0.5f64`, `255u8` or `True`."""
    dtype = scalar.dtype.name
    return str(scalar[()]).removesuffix(".0") + _SHORT_SUFFIXES.get(dtype, DTYPES[dtype].suffix)


def _value(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_value, value))}]"
    return json.dumps(str(value)) if isinstance(value, str | Attribute) else _sizes_text(str(value))


def _sizes_text(text: str) -> str:
    """In Relay text `//` opens a comment, so sizes are divided with `/`."""
    return text.replace("//", "/")


def _quoted(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) else json.dumps(name)
