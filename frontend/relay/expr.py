"""Relay's expressions, as handles on SSA values."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from xdsl.ir import Block, Operation, SSAValue

from ...dialects import relay
from ...dialects.dtypes import canonical_dtype
from ...dialects.relay import UNKNOWN, Operator, find_operator, tensor_parts
from ...dialects.relay.attributes import decode, encode
from ...dialects.relay.calls import call_type
from ...dialects.relay.detached import FnExprOp, IfExprOp, LetExprOp, VarOp
from ...dialects.text import caller_location, error_at, locate_at_caller
from ...passes.relay.gather import gather_function, variable_name
from ...passes.relay.scatter import scatter_function
from ...runtime import ndarray
from ...runtime.errors import TenloomError
from .printer import expression_text
from .ty import Dimension, TensorType, Type, type_attr, wrap_type

OpT = TypeVar("OpT", bound=Operation)

_HANDLES: dict[type[Operation], type[Expr]] = {}


class Expr:
    """An expression. Two handles are equal if they stand for the same node."""

    __array_ufunc__ = None  # So that `array + expr` is left to `__radd__`.
    _op_types: ClassVar[tuple[type[Operation], ...]] = ()

    def __init__(self, ssa: SSAValue) -> None:
        self.ssa = ssa

    def __init_subclass__(cls) -> None:
        _HANDLES.update(dict.fromkeys(vars(cls).get("_op_types", ()), cls))

    def _build(self, op: Operation) -> None:
        self.ssa = locate_at_caller(op).results[0]

    def _owner(self, kind: type[OpT]) -> OpT:
        assert isinstance(self.ssa.owner, kind)
        return self.ssa.owner

    @property
    def checked_type(self) -> Type:
        """The inferred type."""
        if self.ssa.type == UNKNOWN:
            note = "take the expression from the module that relay.transform.InferType() returns"
            raise TenloomError("the type of this expression has not been inferred", notes=[note])
        return wrap_type(self.ssa.type)

    def same_as(self, other: object) -> bool:
        return self == other

    def astext(self, show_meta_data: bool = True) -> str:
        """The Relay text. With `show_meta_data` it holds the weights too."""
        return expression_text(self.ssa, weights=show_meta_data)

    def astype(self, dtype: Any) -> Expr:
        return _apply("cast", self, dtype=dtype)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expr) and self.ssa is other.ssa

    def __hash__(self) -> int:
        return hash(self.ssa)

    def __str__(self) -> str:
        return expression_text(self.ssa)

    def __repr__(self) -> str:
        return str(self)

    def __call__(self, *args: Expr) -> Call:
        return Call(self, args)

    def __getitem__(self, index: int) -> Expr:
        return TupleGetItem(self, index)

    def __iter__(self) -> Iterator[Expr]:
        type_ = wrap_type(self.ssa.type)
        fields = getattr(type_, "fields", None)
        if fields is None:
            raise TypeError(f"cannot unpack an expression of type {type_}; take its items by index")
        return (self[index] for index in range(len(fields)))

    def __neg__(self) -> Expr:
        return _apply("negative", self)

    def __add__(self, other: Operand) -> Expr:
        return _apply("add", self, other)

    def __radd__(self, other: Operand) -> Expr:
        return _apply("add", other, self)

    def __sub__(self, other: Operand) -> Expr:
        return _apply("subtract", self, other)

    def __rsub__(self, other: Operand) -> Expr:
        return _apply("subtract", other, self)

    def __mul__(self, other: Operand) -> Expr:
        return _apply("multiply", self, other)

    def __rmul__(self, other: Operand) -> Expr:
        return _apply("multiply", other, self)

    def __truediv__(self, other: Operand) -> Expr:
        return _apply("divide", self, other)

    def __rtruediv__(self, other: Operand) -> Expr:
        return _apply("divide", other, self)

    def __lt__(self, other: Operand) -> Expr:
        return _apply("less", self, other)

    def __le__(self, other: Operand) -> Expr:
        return _apply("less_equal", self, other)

    def __gt__(self, other: Operand) -> Expr:
        return _apply("greater", self, other)

    def __ge__(self, other: Operand) -> Expr:
        return _apply("greater_equal", self, other)


Operand = Expr | int | float | np.ndarray | np.generic


def wrap(ssa: SSAValue) -> Expr:
    """The handle on a value, of the class that suits the op which defines it."""
    owner = ssa.owner
    if isinstance(owner, Block):
        kind = Var
    else:
        kind = Call if isinstance(owner, Operator) else _HANDLES.get(type(owner), Expr)
    handle = object.__new__(kind)
    handle.ssa = ssa
    return handle


def unwrap(expr: object) -> SSAValue:
    """The value behind a handle: anything with an `ssa`. A bare value stands for itself."""
    ssa = getattr(expr, "ssa", expr)
    if not isinstance(ssa, SSAValue):
        notes = ["wrap it in relay.const"] if isinstance(expr, numbers.Number | np.ndarray) else []
        message = f"expected a Relay expression, but found {type(expr).__name__}"
        raise TenloomError(message, caller_location(), notes)
    return ssa


class Var(Expr):
    """A local variable, to be bound by a function or a `Let`."""

    _op_types = (VarOp,)

    def __init__(self, name_hint: str, type_annotation: Type | str | None = None) -> None:
        annotation = None if type_annotation is None else type_attr(type_annotation)
        self._build(VarOp(str(name_hint), annotation))

    @property
    def name_hint(self) -> str:
        return variable_name(self.ssa)

    @property
    def type_annotation(self) -> Type | None:
        owner = self.ssa.owner
        annotation = owner.annotation if isinstance(owner, VarOp) else self.ssa.type
        return None if annotation is None else wrap_type(annotation)

    def __repr__(self) -> str:
        typed = "" if self.type_annotation is None else f", ty={self.type_annotation!r}"
        return f"Var({self.name_hint}{typed})"


class GlobalVar(Expr):
    """The name of a function in a module. Those of one name are equal."""

    _op_types = (relay.GlobalOp,)

    def __init__(self, name_hint: str) -> None:
        self._build(relay.GlobalOp(name_hint))

    @property
    def name_hint(self) -> str:
        return self._owner(relay.GlobalOp).symbol_name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GlobalVar) and self.name_hint == other.name_hint

    def __hash__(self) -> int:
        return hash(self.name_hint)

    def __repr__(self) -> str:
        return f"GlobalVar({self.name_hint})"


class Constant(Expr):
    """A constant tensor, with the dtype of `data`. A writable array is copied."""

    _op_types = (relay.ConstantOp,)

    def __init__(self, data: ndarray.NDArray | np.ndarray) -> None:
        array = np.asarray(data)
        canonical_dtype(array.dtype)
        self._build(relay.ConstantOp(array.copy() if array.flags.writeable else array))

    @property
    def data(self) -> ndarray.NDArray:
        return ndarray.array(self._owner(relay.ConstantOp).array)

    def __repr__(self) -> str:
        return f"Constant({self._owner(relay.ConstantOp).array})"


class Op:
    """An operator, such as `Op.get("nn.conv2d")`."""

    def __init__(self, definition: type[Operator]) -> None:
        self.definition = definition
        self.name = definition.short_name

    @staticmethod
    def get(name: str) -> Op:
        definition = find_operator(name)
        if definition is None:
            raise TenloomError(f"there is no operator '{name}'", caller_location())
        return Op(definition)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Op) and self.definition is other.definition

    def __hash__(self) -> int:
        return hash(self.definition)

    def __repr__(self) -> str:
        return f"Op({self.name})"


class Attrs(SimpleNamespace):
    """The attributes of a call or a function, by `attrs.name` or `attrs["name"]`."""

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def __contains__(self, name: str) -> bool:
        return name in vars(self)

    def keys(self) -> Iterable[str]:
        return vars(self).keys()


class Call(Expr):
    """A call of an operator, a global function or a function value."""

    _op_types = (relay.CallOp, relay.ApplyOp)

    def __init__(
        self, op: Op | Expr, args: Sequence[Operand], attrs: Mapping[str, Any] | Attrs | None = None
    ) -> None:
        if isinstance(op, Op):
            self._build(_operator_op(op.definition, args, dict(attrs or {})))
        elif isinstance(op, GlobalVar):
            self._build(relay.CallOp(op.name_hint, _operand_values(args)))
        else:
            self._build(_apply_op(unwrap(op), _operand_values(args)))

    @property
    def op(self) -> Op | Expr:
        call = self._owner(Operation)
        if isinstance(call, Operator):
            return Op(type(call))
        return (
            GlobalVar(call.callee_name)
            if isinstance(call, relay.CallOp)
            else wrap(call.operands[0])
        )

    @property
    def args(self) -> list[Expr]:
        call = self._owner(Operation)
        return list(map(wrap, call.args if isinstance(call, relay.ApplyOp) else call.operands))

    @property
    def attrs(self) -> Attrs | None:
        return Attrs(**call.attrs) if isinstance(call := self.ssa.owner, Operator) else None


def _apply(name: str, *operands: Operand, **attrs: Any) -> Expr:
    return Call(Op.get(name), operands, attrs)


def _operand_values(operands: Sequence[Operand]) -> list[SSAValue]:
    """A Python number becomes a constant, of the dtype of the last tensor beside it if it fits."""
    values = [getattr(operand, "ssa", operand) for operand in operands]
    dtypes = [tensor_parts(value.type)[1] for value in values if isinstance(value, SSAValue)]
    beside = next(filter(None, reversed(dtypes)), None)

    def convert(value: object) -> SSAValue:
        if isinstance(value, np.ndarray | np.generic):
            return const(value).ssa
        if not isinstance(value, bool | int | float):
            return unwrap(value)
        fits = beside is not None and np.can_cast(np.min_scalar_type(value), beside, "same_kind")
        return const(value, beside if fits else None).ssa

    return list(map(convert, values))


def _operator_op(kind: type[Operator], args: Sequence[Operand], attrs: dict[str, Any]) -> Operator:
    try:
        op = kind.untyped(*_operand_values(args), **attrs)
    except TenloomError as error:
        error.location = error.location or caller_location()
        raise
    relay.retype(op.result, op.tentative_type())
    return op


def _apply_op(function: SSAValue, args: list[SSAValue]) -> Operation:
    try:
        result = call_type("the function", function.type, [arg.type for arg in args])
    except TenloomError:
        result = UNKNOWN  # As in Relay, it is inference that reports type errors.
    return relay.ApplyOp(function, args, result)


class Tuple(Expr):
    """A tuple of expressions."""

    _op_types = (relay.TupleOp,)

    def __init__(self, fields: Iterable[Expr]) -> None:
        self._build(relay.TupleOp([unwrap(field) for field in fields]))

    @property
    def fields(self) -> list[Expr]:
        return list(map(wrap, self._owner(relay.TupleOp).fields))

    def __getitem__(self, index: int) -> Expr:
        return wrap(self._owner(relay.TupleOp).fields[index])

    def __len__(self) -> int:
        return len(self._owner(relay.TupleOp).fields)

    def __bool__(self) -> bool:
        return True


class TupleGetItem(Expr):
    """One field of a tuple."""

    _op_types = (relay.ItemOp,)

    def __init__(self, tuple_value: Expr, index: int) -> None:
        if not isinstance(index, numbers.Integral) or not 0 <= index < 2**63:
            raise TenloomError(f"a tuple has no field {index!r}", caller_location())
        self._build(relay.ItemOp(unwrap(tuple_value), int(index)))

    @property
    def tuple_value(self) -> Expr:
        return wrap(self._owner(relay.ItemOp).source)

    @property
    def index(self) -> int:
        return self._owner(relay.ItemOp).index


class If(Expr):
    """A choice by a scalar bool. Only the branch taken is computed."""

    _op_types = (IfExprOp,)

    def __init__(self, cond: Expr, true_branch: Expr, false_branch: Expr) -> None:
        self._build(IfExprOp(unwrap(cond), unwrap(true_branch), unwrap(false_branch)))

    @property
    def cond(self) -> Expr:
        return wrap(self._owner(IfExprOp).condition)

    @property
    def true_branch(self) -> Expr:
        return wrap(self._owner(IfExprOp).then)

    @property
    def false_branch(self) -> Expr:
        return wrap(self._owner(IfExprOp).otherwise)


class Let(Expr):
    """Binds `variable` to `value` in `body`, and in `value` too if that is a function."""

    _op_types = (LetExprOp,)

    def __init__(self, variable: Var, value: Expr, body: Expr) -> None:
        self._build(LetExprOp(_variable(variable), unwrap(value), unwrap(body)))

    @property
    def var(self) -> Expr:
        return wrap(self._owner(LetExprOp).var)

    @property
    def value(self) -> Expr:
        return wrap(self._owner(LetExprOp).value)

    @property
    def body(self) -> Expr:
        return wrap(self._owner(LetExprOp).body)


def _variable(var: Expr) -> SSAValue:
    if not isinstance(unwrap(var).owner, VarOp):
        message = f"only a variable can be bound, not a {type(var).__name__}"
        raise TenloomError(message, caller_location())
    return var.ssa


class Function(Expr):
    """A function. It is global once it is put in a module, and is otherwise a closure."""

    _op_types = (FnExprOp,)

    def __init__(
        self,
        params: Iterable[Expr],
        body: Expr,
        ret_type: Type | None = None,
        attrs: Mapping[str, Any] | Attrs | None = None,
    ) -> None:
        variables = [_variable(param) for param in params]
        op = FnExprOp(variables, unwrap(body), type_attr(ret_type))
        op.attributes.update({key: encode(value) for key, value in dict(attrs or {}).items()})
        self._build(op)
        if len(set(variables)) < len(variables):
            raise error_at(op, "a variable is listed twice among the function's parameters")

    @property
    def params(self) -> list[Expr]:
        return list(map(wrap, self._owner(FnExprOp).params))

    @property
    def body(self) -> Expr:
        return wrap(self._owner(FnExprOp).body)

    @property
    def ret_type(self) -> Type | None:
        result = self._owner(FnExprOp).result_type
        return None if result == UNKNOWN else wrap_type(result)

    @property
    def attrs(self) -> Attrs:
        return Attrs(**{key: decode(it) for key, it in self._owner(FnExprOp).attributes.items()})

    def with_attr(self, key: str | Mapping[str, Any], value: Any = None) -> Function:
        """A function like this one, with one more attribute or several."""
        added = {key: value} if isinstance(key, str) else key
        op = self._owner(FnExprOp).clone()
        op.attributes.update({name: encode(item) for name, item in added.items()})
        return self._of(op)

    @classmethod
    def _of(cls, op: FnExprOp) -> Self:
        handle = object.__new__(cls)
        handle.ssa = op.result
        return handle

    @classmethod
    def from_op(cls, op: relay.FunctionOp) -> Self:
        """The expression for a function in a module. It is a copy, which passes leave alone."""
        return cls._of(scatter_function(op))

    def to_op(self, name: str) -> relay.FuncOp:
        """A new global function called `name`."""
        return gather_function(self._owner(FnExprOp), name)


def var(
    name_hint: str,
    type_annotation: Type | str | None = None,
    shape: Iterable[Dimension] | None = None,
    dtype: Any = None,
) -> Var:
    """A variable, typed by an annotation, by a dtype's name (a scalar), or by shape and dtype."""
    if type_annotation is not None and shape is not None:
        raise TenloomError("give a type or a shape, not both", caller_location())
    if shape is not None:
        type_annotation = TensorType(shape, dtype or "float32")
    return Var(name_hint, type_annotation)


def const(value: Any, dtype: Any = None) -> Constant:
    """A constant. Python's numbers default to float32 and int32, and arrays keep their dtype."""
    try:
        array = np.asarray(value)
        if dtype is None and not isinstance(value, np.ndarray | np.generic | ndarray.NDArray):
            dtype = {"int64": "int32", "float64": "float32"}.get(array.dtype.name)
        if dtype is not None:
            array = np.asarray(value, canonical_dtype(dtype))
    except (OverflowError, TypeError, ValueError) as error:
        raise TenloomError(f"cannot make a constant: {error}", caller_location()) from None
    return Constant(array)
