"""A `dataflow.func` as a script that reads back to the same function."""

from __future__ import annotations

import json
import keyword
import math
from collections.abc import Iterable, Iterator

import numpy as np
from xdsl.dialects.builtin import DenseResourceAttr, TupleType
from xdsl.ir import Attribute, Block, Operation, OpResult, SSAValue

from ...dialects import dataflow, relay, symbolic
from ...dialects.relay.attributes import decode, symbols_in
from ...dialects.relay.detached import AssertExprOp, VarOp
from ...dialects.relay.relations import parts, symbols_of
from ...dialects.relay.spellings import spelling_of
from ...dialects.text import error_at
from ...passes.patterns.subjects import LITERALS, inside_block, is_local, variable_name
from ...runtime.dtypes import is_float
from ...runtime.names import Names
from .python import INDENT, decorator_text, identifier, size_text, tuple_text
from .relax_spelling import type_text

_RESERVED = ("R", "T", "I", "cls", "Module", "float")
_TYPED = (*LITERALS, dataflow.DestinationPassingOp, dataflow.CallPackedOp, dataflow.MatchCastOp)
"""The ops whose text states their type."""
_MAX_DEPTH = 20
"""How much of an expression that is in no function is shown."""


def function_lines(op: relay.GlobalFunctionOp) -> list[str]:
    """The lines of a function, starting with its decorator."""
    return list(_FunctionPrinter(op).lines())


def expression_text(value: SSAValue) -> str:
    """One expression, with the variables that it uses by name."""
    return _Spelling().expression(inside_block(value).owner)


def _indented(lines: Iterable[str]) -> Iterator[str]:
    return (INDENT + line for line in lines)


class _Spelling:
    """The text of expressions, types and attributes."""

    def __init__(self) -> None:
        self.names: dict[SSAValue, str] = {}
        self.symbols: dict[str, symbolic.Expr] = {}
        """Another name for each symbol whose own is taken in Python."""
        self._depth = 0

    def size(self, size: symbolic.Expr) -> str:
        return size_text(size.substitute(self.symbols))

    def quoted_size(self, size: symbolic.Expr) -> str:
        return str(size) if size.constant is not None else f'"{self.size(size)}"'

    def type(self, type_: Attribute) -> str:
        return type_text(type_, self.size)

    def literal(self, value: object) -> str:
        match value:
            case symbolic.Expr():
                return self.size(value)
            case str():
                return json.dumps(value, ensure_ascii=False)
            case float() if not math.isfinite(value):
                return f'float("{value}")'
            case tuple() | list():
                return f"[{', '.join(map(self.literal, value))}]"
        return repr(value)

    def use(self, value: SSAValue) -> str:
        value = inside_block(value)
        op = value.owner
        if value in self.names:
            return self.names[value]
        if isinstance(op, Block | VarOp) or (op.parent and not isinstance(op, LITERALS)):
            return variable_name(value) or "_"
        if self._depth >= _MAX_DEPTH:
            return "..."
        # Shared operands are spelled each time, so a wide op leaves less depth to each of them.
        self._depth += (step := max(1, len(op.operands)))
        text = self.expression(op)
        self._depth -= step
        return text

    def expression(self, op: Operation | Block) -> str:
        if isinstance(op, Block | VarOp) or op.regions:
            return "..."
        args = [self.use(value) for value in op.operands]
        match op:
            case relay.Operator():
                return self._operator(op, args)
            case relay.ConstantOp():
                return self._constant(op)
            case relay.TupleOp():
                return tuple_text(args) if args else "R.tuple()"
            case relay.ItemOp() if args[0].isidentifier():
                return f"{args[0]}[{op.index}]"
            case relay.ItemOp():
                return f"R.TupleGetItem({args[0]}, {op.index})"
            case relay.LetOp():
                return args[0]
            case AssertExprOp():
                return self.expression(dataflow.AssertOp.create(properties=dict(op.assertion.data)))
            case relay.GlobalOp():
                return f"cls.{identifier(op.symbol_name)}"
            case relay.CallOp():
                return f"cls.{identifier(op.callee_name)}({', '.join(args)})"
            case relay.ApplyOp():
                return f"{args[0]}({', '.join(args[1:])})"
        return self._dataflow_op(op, args)

    def _operator(self, op: relay.Operator, args: list[str]) -> str:
        defs = op.operand_defs
        if defs and defs[-1].kind is defs[-1].VAR_POSITIONAL:
            args = [*args[: len(defs) - 1], tuple_text(args[len(defs) - 1 :])]
        spelling = spelling_of(op.short_name)
        operands = [it.name for it in defs]
        if spelling.positional and spelling.positional.split()[: len(defs)] != operands:
            args = [f"{name}={arg}" for name, arg in zip(operands, args, strict=False)]
        keywords = {name: spelled for spelled, name in spelling.keywords.items()}
        for name, value in op.attrs.items():
            defaults = spelling.defaults
            is_stated = value != defaults[name] if name in defaults else name in op.properties
            if is_stated:
                args.append(f"{keywords.get(name, name)}={self.literal(value)}")
        args += [spelling.printed] if spelling.printed else []
        return f"R.{spelling.name or op.short_name}({', '.join(args)})"

    def _constant(self, op: relay.ConstantOp) -> str:
        if isinstance(op.value, DenseResourceAttr):
            name = self.literal(str(op.value.resource_handle.data))
            return f"R.weight({name}, {self.type(op.result.type)})"
        array = op.array
        shape = "" if array.size or array.ndim == 1 else f", shape={array.shape}"
        return f'R.const({self.literal(_shortest(array))}, "{array.dtype.name}"{shape})'

    def _dataflow_op(self, op: Operation, args: list[str]) -> str:
        type_ = op.results[0].type if op.results else relay.UNKNOWN
        inputs = tuple_text(args) if args else "R.tuple()"
        match op:
            case dataflow.CallTirOp():
                sizes = f", tir_vars=R.shape({self.literal(op.tir_vars)})" if op.tir_vars else ""
                callee = f"cls.{identifier(op.callee_name)}"
                rest = f"out_sinfo={self._outputs(type_)}{sizes}"
                if op.updating is None:
                    return f"R.call_tir({callee}, {inputs}, {rest})"
                indices = f"inplace_indices={list(op.updated)}"
                return f"R.call_tir_inplace({callee}, {inputs}, {indices}, {rest})"
            case dataflow.CallDpsPackedOp():
                callee = self.literal(op.callee_name)
                return f"R.call_dps_packed({callee}, {inputs}, out_sinfo={self._outputs(type_)})"
            case dataflow.CallPackedOp():
                items = [self.literal(op.callee_name), *args, f"sinfo_args={self.type(type_)}"]
                return f"R.call{'' if op.impure else '_pure'}_packed({', '.join(items)})"
            case dataflow.ExternOp():
                return f"R.ExternFunc({self.literal(op.symbol.data)})"
            case dataflow.ShapeOp():
                return f"R.shape({self.literal(op.dims)})"
            case dataflow.ShapeOfOp():
                return f"R.shape_of({args[0]})"
            case dataflow.ToShapeOp():
                return f"R.tensor_to_shape({args[0]})"
            case dataflow.MatchCastOp():
                return f"R.match_cast({args[0]}, {self.type(type_)})"
            case dataflow.AssertOp(requirement=it):
                items = map(self.literal, (it.left, it.relation, it.right, it.why))
                return f"R.assert_size({', '.join(items)})"
        raise error_at(op, f"'{op.name}' has no script form", "print it with mlir()")

    def _outputs(self, type_: Attribute) -> str:
        is_several = isinstance(type_, TupleType) and len(type_.types) > 1
        return f"[{', '.join(map(self.type, parts(type_)))}]" if is_several else self.type(type_)


def _shortest(array: np.ndarray) -> object:
    """The elements, each float with the fewest digits that give it back in its own dtype."""
    if not is_float(array.dtype.name):
        return array.tolist()
    short = array.astype(str).astype(np.float64)
    return np.where(short.astype(array.dtype) == array, short, array.astype(np.float64)).tolist()


class _FunctionPrinter(_Spelling):
    """Names the values of a function, and spells its statements."""

    def __init__(self, function: relay.GlobalFunctionOp) -> None:
        super().__init__()
        self._function = function
        self._taken: set[str] = set(_RESERVED)
        self._python_names = Names(keyword.kwlist, _RESERVED)
        self._sizes = {name: self._claim(name) for name in sorted(_symbols(function))}
        self.symbols = {old: symbolic.symbol(new) for old, new in self._sizes.items() if old != new}
        values = (it for op in function.walk() for it in op.results)
        written = {relay.result_name(value) for value in values}
        self._numbered = Names(written, self._taken, separator="")

    def lines(self) -> Iterator[str]:
        calls = (relay.CallOp, relay.GlobalOp, dataflow.CallTirOp)
        preamble = [f"{name} = T.int64()" for name in self._sizes.values()]
        if any(isinstance(op, calls) for op in self._function.walk()):
            preamble.append("cls = Module")
        return self._definition(self._function, identifier(self._function.sym_name.data), preamble)

    def _claim(self, name: str) -> str:
        self._taken.add(unique := identifier(name, self._python_names))
        return unique

    def _name(self, value: OpResult) -> str:
        """The value's own name, or else the next `lv` or `gv` that no value has as its own."""
        if value not in self.names:
            prefix = "lv" if is_local(value) else "gv"
            name = relay.result_name(value) or self._numbered.fresh(prefix)
            self.names[value] = self._claim(name)
        return self.names[value]

    def _definition(self, op: relay.FunctionOp, name: str, preamble: list[str]) -> Iterator[str]:
        options = ["pure=False"] if op.impure else []
        if isinstance(op, relay.GlobalFunctionOp) and op.is_private:
            options.append("private=True")
        yield decorator_text("R.function", options)
        params: list[str] = []
        for param, param_name in zip(op.params, op.names, strict=True):
            self.names[param] = self._claim(param_name)
            params.append(f"{self.names[param]}: {type_text(param.type, self.quoted_size)}")
        yield f"def {name}({', '.join(params)}) -> {type_text(op.result_type, self.quoted_size)}:"
        attrs = [
            f"{self.literal(key)}: {self._attribute(op, attr)}"
            for key, attr in op.attributes.items()
            if key != "relay.name"
        ]
        yield from _indented(preamble)
        if attrs:
            yield f"{INDENT}R.func_attr({{{', '.join(attrs)}}})"
        yield from _indented(self._statements(op.block))
        yield f"{INDENT}return {self.use(op.returned)}"

    def _attribute(self, op: Operation, attr: Attribute) -> str:
        if isinstance(value := decode(attr), Attribute):
            raise error_at(op, f"the attribute {attr} has no script form", "print it with mlir()")
        return self.literal(value)

    def _statements(self, block: Block) -> Iterator[str]:
        for op in block.ops:
            if op is block.last_op or _is_inline(op):
                continue
            if isinstance(op, dataflow.BlockOp):
                yield "with R.dataflow():"
                yield from _indented(self._statements(op.block))
                yield f"{INDENT}R.output({', '.join(map(self.use, op.output.values))})"
            elif isinstance(op, relay.IfOp):
                yield from self._if(op)
            elif isinstance(op, relay.FnOp):
                if op.itself is not None:
                    self.names[op.itself] = self._name(op.result)
                yield from self._definition(op, self._name(op.result), [])
            else:
                yield self._binding(op)

    def _binding(self, op: Operation) -> str:
        if op.regions:
            raise error_at(op, f"'{op.name}' has no script form", "print it with mlir()")
        text = self.expression(op)
        if not op.results:
            return text
        result = op.results[0]
        is_plain = isinstance(op, _TYPED) or result.type == relay.UNKNOWN
        return f"{self._name(result)}{'' if is_plain else ': ' + self.type(result.type)} = {text}"

    def _if(self, op: relay.IfOp) -> Iterator[str]:
        name = self._name(op.result)
        headers = f"if {self.use(op.condition)}:", "else:"
        for header, region, value in zip(headers, op.regions, op.yielded, strict=True):
            assert region.block.last_op is not None
            last = region.block.last_op.prev_op
            is_last = value.owner is last and not isinstance(last, dataflow.BlockOp | relay.FnOp)
            if is_last and not _is_inline(last):
                self.names[value] = name
            yield header
            yield from _indented(self._statements(region.block))
            if self.names.get(value) != name:
                yield f"{INDENT}{name} = {self.use(value)}"


def _is_inline(op: Operation | None) -> bool:
    """Whether `op` is a literal without a name, which is written where its one user is."""
    if not isinstance(op, LITERALS) or relay.result_name(op.result) is not None:
        return False
    user = op.result.get_user_of_unique_use()
    return user is not None and not isinstance(user, dataflow.OutputOp | relay.YieldOp)


def _symbols(function: Operation) -> set[str]:
    """The symbols that the body mentions. Those in signatures are quoted, but must be renamed."""
    found: set[str] = set()
    for op in function.walk():
        types = [*op.result_types, *(it.type for region in op.regions for it in region.block.args)]
        found.update(name for type_ in types for name in _symbols_in_type(type_))
        found.update(name for attr in op.properties.values() for name in symbols_in(attr))
    return found


def _symbols_in_type(type_: Attribute) -> set[str]:
    return symbols_of(type_).union(*map(_symbols_in_type, parts(type_)))
