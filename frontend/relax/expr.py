"""Relax's expressions, as handles on SSA values, and their struct info, as handles on types.

A variable and the expression that is bound to it are two views of one value, and are equal.
Expressions and their struct info refer to each other, as a tensor's shape is an expression.
"""

from __future__ import annotations

import functools
import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from xdsl.dialects.builtin import FunctionType, TupleType, UnitAttr
from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from ...dialects import dataflow, relay, symbolic
from ...dialects.dtypes import canonical_dtype
from ...dialects.relay import UNKNOWN
from ...dialects.relay.calls import call_type
from ...dialects.relay.detached import VarOp, declaration_of
from ...dialects.relay.operators.creation import SizesOp
from ...dialects.relay.operators.views import ReshapeOp
from ...dialects.relay.relations import parts
from ...dialects.relay.spellings import relax_name, spelling_of
from ...dialects.relay.types import is_tensor
from ...dialects.text import locate_at_caller
from ...lowering import te
from ...passes.patterns import subjects
from ...passes.patterns.replacement import release
from ...runtime import ndarray
from ...runtime.callers import as_dict, as_list, misuse, require_name, unexpected
from ..handles.expression import Expression, Global
from ..handles.integers import FixedSize
from ..printers.relax import expression_text
from ..printers.relax_spelling import type_text
from ..relay import expr as relay_expr
from ..relay.expr import Attrs, Op
from .sizes import Size, as_sizes, plain_sizes, typed_by_shape

__all__ = [
    "Call",
    "Constant",
    "DataflowVar",
    "DynTensorType",
    "Expr",
    "ExternFunc",
    "FuncStructInfo",
    "GlobalVar",
    "ObjectStructInfo",
    "PrimValue",
    "ShapeExpr",
    "ShapeStructInfo",
    "StructInfo",
    "TensorStructInfo",
    "Tuple",
    "TupleGetItem",
    "TupleStructInfo",
    "Var",
    "const",
    "get_shape_of",
]

ExprLike: TypeAlias = "Expr | Sequence[ExprLike]"
"""A sequence stands for a tuple, here and in a type."""
TypeLike: TypeAlias = "StructInfo | type[StructInfo] | Attribute | Sequence[TypeLike] | None"
ShapeLike: TypeAlias = "Expr | Iterable[Size]"


class Expr(Expression["Expr"]):
    """An expression. `ssa` is its value: of a detached op, until it is bound in a function."""

    _classes: ClassVar = {}

    def _apply(self, operator: str, *operands: object, **attrs: object) -> Expr:
        return Call(Op.get(operator), operands, attrs)

    @property
    def struct_info(self) -> StructInfo:
        return wrap_type(self.ssa.type)

    def __repr__(self) -> str:
        return expression_text(self.ssa)

    def __call__(self, *args: ExprLike, sinfo_args: TypeLike = None) -> Expr:
        return Call(self, args, sinfo_args=sinfo_args)

    def __getitem__(self, index: int) -> Any:
        return TupleGetItem(self, index)

    def __iter__(self) -> Iterator[Any]:
        if not isinstance(self.ssa.type, TupleType):
            raise TypeError(f"cannot unpack a value of type {self.struct_info}")
        return (self[index] for index in range(len(self.ssa.type.types)))


def as_value(item: object) -> SSAValue:
    """The value of an expression. A Python tuple or list of expressions makes a `Tuple`."""
    if isinstance(item, tuple | list):
        return Tuple(item).ssa
    ssa = getattr(item, "ssa", item)
    if not isinstance(ssa, SSAValue):
        notes = ["wrap it in R.const"] if isinstance(item, numbers.Number | np.ndarray) else []
        raise unexpected(item, "a Relax expression", *notes)
    return ssa


def as_values(args: ExprLike) -> list[SSAValue]:
    """The inputs of a destination-passing call: a sequence, a tuple value, or just one."""
    is_tuple = isinstance(args, Expr) and isinstance(args.ssa.type, TupleType)
    return [as_value(it) for it in (args if is_tuple or isinstance(args, tuple | list) else [args])]


class Var(Expr):
    """A parameter, or the name of a binding."""

    def __init__(self, name_hint: str, struct_info: TypeLike = None) -> None:
        self._build(VarOp(str(name_hint), None if struct_info is None else type_attr(struct_info)))

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Var) and (declaration := declaration_of(self.ssa)) is not None:
            return declaration is declaration_of(other.ssa)
        return super().__eq__(other)

    def __hash__(self) -> int:
        declaration = declaration_of(self.ssa)
        return super().__hash__() if declaration is None else id(declaration)

    @property
    def vid(self) -> Var:
        """What a mutator's `set_var_remap` knows the variable by."""
        return self

    @property
    def name_hint(self) -> str:
        value = subjects.inside_block(self.ssa)
        name = subjects.variable_name(value)
        return name or (isinstance(value, OpResult) and relay.result_name(value)) or "v"

    def __repr__(self) -> str:
        return self.name_hint


class DataflowVar(Var):
    """A variable that is visible only inside its dataflow block."""

    def __init__(self, name_hint: str, struct_info: TypeLike = None) -> None:
        super().__init__(name_hint, struct_info)
        self._owner(VarOp).attributes[subjects.LOCAL] = UnitAttr()


class GlobalVar(Global, Expr):
    """The name of a function in a module. Those of one name are equal."""

    _op_types = (relay.GlobalOp,)
    is_impure = False

    def __init__(self, name_hint: str, struct_info: TypeLike = None) -> None:
        require_name(name_hint, "a function")
        self._build(relay.GlobalOp(name_hint, type_attr(struct_info)))

    def __repr__(self) -> str:
        return self.name_hint


class ExternFunc(Expr):
    """A function that the host registers with `register_func`."""

    _op_types = (dataflow.ExternOp,)
    is_pure = False

    def __init__(self, global_symbol: str) -> None:
        require_name(global_symbol, "a function")
        self._build(dataflow.ExternOp(global_symbol))

    @property
    def global_symbol(self) -> str:
        return self._owner(dataflow.ExternOp).symbol.data


class Constant(Expr):
    """A constant tensor, with the dtype of `data`."""

    _op_types = (relay.ConstantOp,)

    def __init__(self, data: ndarray.NDArray | np.ndarray) -> None:
        self.ssa = relay_expr.Constant(data).ssa

    @property
    def data(self) -> ndarray.NDArray:
        return ndarray.array(self._owner(relay.ConstantOp).array)


class PrimValue(Expr):
    """A number or a size. It is an attribute where an operator takes one, and else a scalar."""

    def __init__(self, value: object) -> None:
        number = value.value if isinstance(value, PrimValue) else value
        self.value = subjects.plain_value(number)
        if isinstance(self.value, symbolic.Expr):
            self._build(ReshapeOp.make(SizesOp.make(values=[self.value]), newshape=()))
        elif isinstance(self.value, bool | float):
            self.ssa = const(self.value).ssa
        elif isinstance(self.value, int):
            self.value, self.ssa = FixedSize(self.value), const(self.value, "int64").ssa
        else:
            raise unexpected(value, "a number or a size")

    def __repr__(self) -> str:
        return f"R.prim_value({self.value})"


def const(
    value: ArrayLike | ndarray.NDArray, dtype: DTypeLike | TensorStructInfo | None = None
) -> Constant:
    """A constant. Python's numbers default to float32 and int32, and arrays keep their dtype."""
    if isinstance(dtype, TensorStructInfo):
        dtype = dtype.dtype or None
    return Constant.of(relay_expr.const(value, dtype).ssa)


class ShapeExpr(Expr):
    """A shape as a value. It is also a sequence of its sizes."""

    _op_types = (dataflow.ShapeOp,)

    def __init__(self, values: Iterable[Size]) -> None:
        dims = as_sizes(values)
        if dims is None or relay.ANY in dims:
            raise misuse("every size in a shape must be known")
        self._build(dataflow.ShapeOp(dims))

    @property
    def values(self) -> list[int | symbolic.Expr]:
        return plain_sizes(self._owner(dataflow.ShapeOp).dims)

    def __getitem__(self, index: int | slice) -> Any:
        return self.values[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.values)

    def __len__(self) -> int:
        return len(self.values)


def get_shape_of(expr: Expr) -> Expr:
    """The shape of a tensor: a `ShapeExpr` if it is known now, and else a call that reads it."""
    dims = relay.tensor_parts(as_value(expr).type)[0]
    if dims is None or relay.ANY in dims:
        return Call.of(locate_at_caller(dataflow.ShapeOfOp(as_value(expr))).result)
    return ShapeExpr(dims)


class Tuple(Expr):
    """A tuple of expressions."""

    _op_types = (relay.TupleOp,)

    def __init__(self, fields: Iterable[ExprLike]) -> None:
        self._given = as_list(fields, "fields")
        self._build(relay.TupleOp(list(map(as_value, self._given))))

    @property
    def fields(self) -> list[Expr]:
        given = getattr(self, "_given", [])
        if given and all(isinstance(field, PrimValue) for field in given):
            return list(given)
        return list(map(wrap, self._owner(relay.TupleOp).fields))

    def __getitem__(self, index: int) -> Expr:
        return self.fields[index]

    def __len__(self) -> int:
        return len(self._owner(relay.TupleOp).fields)


class TupleGetItem(Expr):
    """One field of a tuple."""

    _op_types = (relay.ItemOp,)

    def __init__(self, tuple_value: ExprLike, index: int) -> None:
        source = as_value(tuple_value)
        if isinstance(source.type, TupleType) and isinstance(index, int) and index < 0:
            index += len(source.type.types)
        self.ssa = relay_expr.TupleGetItem(relay_expr.Expr(source), index).ssa

    @property
    def tuple_value(self) -> Expr:
        return wrap(self._owner(relay.ItemOp).source)

    @property
    def index(self) -> int:
        return self._owner(relay.ItemOp).index


class Call(Expr):
    """A call of an operator, a global or registered function, or a function value."""

    builders: ClassVar[dict[str, Callable[..., Expr]]] = {}
    """By an `Op`'s name in the IR, what makes a call of it if it is not one operator."""

    def __init__(
        self,
        op: Op | Expr,
        args: Sequence[Any],
        attrs: Mapping[str, object] | Attrs | None = None,
        sinfo_args: TypeLike = None,
    ) -> None:
        """`sinfo_args` is the type of the result, for a callee that does not tell it."""
        args = as_list(args, "arguments")
        if isinstance(op, Op) and op.ir_name in self.builders:
            self.ssa = self.builders[op.ir_name](args, as_dict(attrs, "attributes"), sinfo_args).ssa
        elif isinstance(op, Op | str):
            self.ssa = _operator_call(op, args, as_dict(attrs, "attributes"))
        else:
            self._build(_function_call(op, list(map(as_value, args)), result_type(sinfo_args)))

    def _spelling(self) -> tuple[subjects.Subject, Sequence[subjects.Subject]]:
        call = self._owner(Operation)
        own, *others = subjects.spellings(call)
        is_swapped = isinstance(call, relay.Operator) and call.commutative
        return others[-1] if others and not is_swapped else own

    @property
    def op(self) -> Any:
        callee, call = wrap_subject(self._spelling()[0], False), self._owner(Operation)
        if isinstance(call, dataflow.CallPackedOp):
            callee.is_pure = not call.impure
        elif isinstance(call, relay.CallOp):
            callee.is_impure = bool(call.impure)
        return callee

    @property
    def args(self) -> list[Any]:
        """The arguments. Those of `call_tir` are the kernel, a tuple of inputs, and any sizes."""
        return [wrap_subject(arg, False) for arg in self._spelling()[1]]

    @property
    def attrs(self) -> Attrs | None:
        call = self._owner(Operation)
        if isinstance(call, dataflow.CallTirOp) and call.updating is not None:
            return Attrs(inplace_indices=call.updated)
        return Attrs(**call.attrs) if isinstance(call, relay.Operator) else None

    @property
    def sinfo_args(self) -> list[StructInfo]:
        return [] if isinstance(self._owner(Operation), relay.Operator) else [self.struct_info]


def _operator_call(op: Op, args: list[Any], attrs: dict[str, object]) -> SSAValue:
    """Relax's arguments may be a tuple of the operands, or have attributes among them."""
    if isinstance(op, Op) and (kind := relay.find_operator(op.ir_name)) is not None:
        names = (spelling_of(kind.short_name).arguments or "").split()
        if len(kind.operand_defs) < len(args) <= len(names):
            given = dict(zip(names, map(plain_argument, args), strict=False))
            args = [given.pop(it.name) for it in kind.operand_defs]
            attrs |= given
        elif kind.is_variadic and len(args) == 1:
            args = as_values(args[0])
    return typed_by_shape(relay_expr.Call(op, args, attrs).ssa)


def plain_argument(argument: object) -> object:
    """Shapes and scalar constants as the attributes that operators take, and "void" as None."""
    if isinstance(argument, PrimValue):
        return argument.value
    if isinstance(argument, te.PrimExpr) and argument.literal is not None:
        return argument.literal
    if isinstance(argument, Tuple | list | tuple):
        has_numbers = any(isinstance(it, PrimValue) for it in argument)
        return list(map(plain_argument, argument)) if has_numbers else argument
    if isinstance(argument, Expr) and isinstance(argument.ssa.type, relay.ShapeType):
        sizes = as_sizes(argument)
        if sizes is None or relay.ANY in sizes:
            raise misuse("the sizes of this shape are unknown", "name them with match_cast")
        return sizes
    return None if isinstance(argument, str) and argument == "void" else argument


def _function_call(callee: Expr, values: list[SSAValue], stated: Attribute) -> Operation:
    if isinstance(callee, ExternFunc):
        return dataflow.CallPackedOp(callee.global_symbol, values, stated, pure=callee.is_pure)
    function = as_value(callee)
    name = callee.name_hint if isinstance(callee, Global) else "the function"
    type_ = call_type(name, function.type, [value.type for value in values])
    type_ = stated if type_ == UNKNOWN else type_
    if isinstance(callee, Global):
        return relay.CallOp(name, values, type_, impure=getattr(callee, "is_impure", False))
    return relay.ApplyOp(function, values, type_, impure=_is_impure(function))


def _is_impure(function: SSAValue) -> bool:
    owner = subjects.inside_block(function).owner
    definition = owner if isinstance(owner, Operation) else owner.parent_op()
    if isinstance(definition, relay.FnOp) and (
        owner is definition or definition.itself is function
    ):
        return bool(definition.impure)
    return isinstance(definition, dataflow.ExternOp)


def result_type(infos: TypeLike) -> Attribute:
    """The type of a call's result, given alone or in a list. A list of several is a tuple."""
    if isinstance(infos, list | tuple) and len(infos) <= 1:
        return type_attr(infos[0]) if infos else UNKNOWN
    return type_attr(infos)


def wrap(ssa: SSAValue, expand: bool = False) -> Expr:
    """The handle on a value: on its variable if it has one, unless `expand` asks for more."""
    inner = subjects.inside_block(ssa)
    if type(inner) is not OpResult or type(op := inner.op) is VarOp:
        return wrap_variable(ssa)
    if op.parent is not None and not expand and type(op) not in subjects.LITERALS:
        return wrap_variable(ssa)
    return Expr._classes.get(type(op), Expr if op.regions else Call).of(ssa)


def wrap_variable(ssa: SSAValue) -> Var:
    return (DataflowVar if subjects.is_local(ssa) else Var).of(ssa)


@functools.singledispatch
def wrap_subject(subject: object, expand: bool) -> Any:
    """The handle on anything that a pattern can match. `Function` registers its own."""
    match subject:
        case SSAValue():
            return wrap(subject, expand)
        case subjects.OpName():
            return Op(subject.name, relax_name(subject.name))
        case subjects.GlobalName():
            return GlobalVar(subject.name)
        case subjects.ExternName():
            return ExternFunc(subject.name)
        case subjects.Sizes():
            return ShapeExpr(subject.dims)
        case subjects.Setting(value=tuple() as items):
            return Tuple(map(PrimValue, items))
        case subjects.Setting():
            return PrimValue(subject.value)
        case subjects.Fields():
            release(fields := relay.TupleOp(subject.values))
            return Tuple.of(fields.result)
    return subject


@subjects.unwrap.register
def _(handle: Expr) -> tuple[subjects.Subject, subjects.Wrap]:
    return handle.ssa, wrap_subject


class StructInfo:
    """What is known of a value before it runs. Two are equal if they are spelled alike."""

    def __init__(self, attr: Attribute) -> None:
        self.attr = attr

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StructInfo) and self.attr == other.attr

    def __hash__(self) -> int:
        return hash(self.attr)

    def __repr__(self) -> str:
        return type_text(self.attr)


class ObjectStructInfo(StructInfo):
    """Nothing is known."""

    def __init__(self) -> None:
        super().__init__(UNKNOWN)


class _Shaped(StructInfo):
    @property
    def ndim(self) -> int:
        """The rank, or -1 if it is unknown."""
        dims = relay.shape_of(self.attr)
        return -1 if dims is None else len(dims)

    def _known_sizes(self) -> list[int | symbolic.Expr] | None:
        dims = relay.shape_of(self.attr)
        return None if dims is None or relay.ANY in dims else plain_sizes(dims)


class TensorStructInfo(_Shaped):
    """A tensor. Its shape, its rank and its dtype may each be unknown."""

    def __init__(
        self, shape: ShapeLike | None = None, dtype: DTypeLike | None = "float32", ndim: int = -1
    ) -> None:
        known = None if dtype is None or dtype == "" else canonical_dtype(dtype)
        super().__init__(relay.tensor_type(as_sizes(shape, ndim), known))

    @property
    def shape(self) -> ShapeExpr | None:
        """The shape, if every size is known."""
        sizes = self._known_sizes()
        return None if sizes is None else ShapeExpr(sizes)

    @property
    def dtype(self) -> str:
        return relay.tensor_parts(self.attr)[1] or ""


class DynTensorType(TensorStructInfo):
    """A tensor of which only the rank and the dtype matter."""

    def __init__(self, ndim: int = -1, dtype: DTypeLike = "float32") -> None:
        super().__init__(None, dtype, ndim)


class ShapeStructInfo(_Shaped):
    """A shape that is passed as a value."""

    def __init__(self, values: ShapeLike | None = None, ndim: int = -1) -> None:
        super().__init__(relay.ShapeType(as_sizes(values, ndim)))

    @property
    def values(self) -> list[int | symbolic.Expr] | None:
        return self._known_sizes()


class TupleStructInfo(StructInfo):
    """A tuple."""

    def __init__(self, fields: Iterable[TypeLike]) -> None:
        super().__init__(relay.tuple_type(map(type_attr, as_list(fields, "types"))))

    @property
    def fields(self) -> list[StructInfo]:
        return list(map(wrap_type, parts(self.attr)))


class FuncStructInfo(StructInfo):
    """A function."""

    def __init__(self, params: Iterable[TypeLike], ret: TypeLike) -> None:
        types = map(type_attr, as_list(params, "types"))
        super().__init__(relay.function_type(types, type_attr(ret)))

    @property
    def params(self) -> list[StructInfo]:
        return list(map(wrap_type, parts(self.attr)[:-1]))

    @property
    def ret(self) -> StructInfo:
        return wrap_type(parts(self.attr)[-1])


def type_attr(info: object) -> Attribute:
    """The type that an annotation stands for. A list is a tuple, and None is unknown."""
    if isinstance(info, type) and issubclass(info, StructInfo):
        # A bare `R.Tuple` leaves even the number of fields open, which no tuple type can.
        info = info() if issubclass(info, TensorStructInfo | ShapeStructInfo) else None
    if isinstance(info, list | tuple):
        return relay.tuple_type(map(type_attr, info))
    attr = UNKNOWN if info is None else getattr(info, "attr", info)
    if not isinstance(attr, Attribute):
        raise misuse(f"expected a type such as R.Tensor(...), not {info!r}")
    return attr


def wrap_type(attr: Attribute) -> StructInfo:
    """The handle on a type."""
    kinds = {
        TupleType: TupleStructInfo,
        FunctionType: FuncStructInfo,
        relay.ShapeType: ShapeStructInfo,
    }
    info = object.__new__(
        TensorStructInfo if is_tensor(attr) else kinds.get(type(attr), ObjectStructInfo)
    )
    info.attr = attr
    return info
