"""The calls that leave the graph, and the ops on shapes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from xdsl.ir import Operation, SSAValue

from ...dialects import dataflow
from ...dialects.relay.operators.creation import SizesOp
from ...dialects.text import locate_at_caller
from ...runtime.callers import as_list, misuse, unexpected
from ...runtime.packed import ASSERT, PRINT
from ..handles.expression import Global
from .expr import (
    Call,
    Constant,
    Expr,
    ExprLike,
    ExternFunc,
    PrimValue,
    ShapeLike,
    TupleStructInfo,
    TypeLike,
    as_value,
    as_values,
    const,
    plain_argument,
    result_type,
    wrap,
)
from .sizes import as_sizes


def _call(op: Operation) -> Call:
    return Call.of(locate_at_caller(op).results[0])


def _registered_name(func: object) -> str:
    bound = wrap(func.ssa, expand=True) if isinstance(func, Expr) else func
    name = bound.global_symbol if isinstance(bound, ExternFunc) else func
    if not isinstance(name, str):
        raise misuse(f"expected a registered function's name, not {func!r}")
    return name


def call_tir(
    gvar: Global, args: ExprLike, out_sinfo: TypeLike, tir_vars: ShapeLike | None = None
) -> Call:
    """Run a kernel on `args`, on fresh outputs of the types `out_sinfo`, and on `tir_vars`."""
    return _call(_kernel_call(gvar, args, out_sinfo, tir_vars))


def _kernel_call(
    gvar: Global, args: ExprLike, out_sinfo: TypeLike, tir_vars: ShapeLike | None
) -> dataflow.CallTirOp:
    if not isinstance(gvar, Global):
        notes = ["for a registered function, use call_dps_packed"] if isinstance(gvar, str) else []
        raise misuse(f"expected a kernel of the module, not {type(gvar).__name__}", *notes)
    sizes = as_sizes(tir_vars) or ()
    return dataflow.CallTirOp(gvar.name_hint, as_values(args), result_type(out_sinfo), sizes)


def call_tir_inplace(
    gvar: Global,
    args: ExprLike,
    inplace_indices: int | Sequence[int],
    out_sinfo: TypeLike,
    tir_vars: ShapeLike | None = None,
) -> Call:
    """Run a kernel that changes some of `args`. Output `i` is `args[inplace_indices[i]]` after it.

    An index of -1 asks for a fresh output. An argument that is still needed is copied first.
    """
    single = isinstance(inplace_indices, int)
    indices = [inplace_indices] if single else as_list(inplace_indices, "positions of arguments")
    op = _kernel_call(gvar, args, out_sinfo, tir_vars)
    if not all(type(it) is int and -1 <= it < len(op.args) for it in indices):
        raise misuse(f"inplace_indices must hold positions of arguments, or -1, not {indices}")
    op.set_updated(indices)
    return _call(op)


def call_dps_packed(func: str | ExternFunc, args: ExprLike, out_sinfo: TypeLike) -> Call:
    """Run a pure registered function on `args` and on fresh outputs of the types `out_sinfo`."""
    name = _registered_name(func)
    return _call(dataflow.CallDpsPackedOp(name, as_values(args), result_type(out_sinfo)))


def _arguments(args: Sequence[object]) -> list[SSAValue]:
    return [as_value(PrimValue(it) if isinstance(it, int | float) else it) for it in args]


def call_packed(func: str | ExternFunc, *args: ExprLike, sinfo_args: TypeLike = None) -> Call:
    """Run a registered function, which may have effects. `sinfo_args` is the type it returns."""
    return Call(ExternFunc(_registered_name(func)), _arguments(args), sinfo_args=sinfo_args)


def call_pure_packed(func: str | ExternFunc, *args: ExprLike, sinfo_args: TypeLike = None) -> Call:
    """Run a registered function that is promised to have no effects."""
    name, values = _registered_name(func), _arguments(args)
    return _call(dataflow.CallPackedOp(name, values, result_type(sinfo_args), pure=True))


def shape_of(expr: Expr) -> Call:
    """The shape of a tensor, read when the function runs."""
    return _call(dataflow.ShapeOfOp(as_value(expr)))


def tensor_to_shape(expr: Expr) -> Call:
    """The shape whose sizes an int64 vector holds."""
    return _call(dataflow.ToShapeOp(as_value(expr)))


def shape_to_tensor(expr: Expr) -> Call:
    """The int64 vector of a shape's sizes."""
    return _call(SizesOp.make(values=plain_argument(expr)))


def print_values(*values: Expr, format: str = "") -> Call:
    """Print tensors when the function runs, in the places of the `{}` in `format`."""
    return call_packed(PRINT, _bytes(format), *values, sinfo_args=TupleStructInfo([]))


def assert_op(condition: Expr, format_args: ExprLike = (), format: str = "") -> Call:
    """Raise an `AssertionError` when the function runs, unless a scalar bool is true."""
    values = map(wrap, as_values(format_args))
    return call_packed(ASSERT, condition, _bytes(format), *values, sinfo_args=TupleStructInfo([]))


def is_format(call: object, part: object) -> bool:
    """Whether `part` holds the text of a `print` or an `assert_op`, and so is no data."""
    if not (isinstance(call, Call) and isinstance(call.op, ExternFunc)):
        return False
    position = {PRINT: 0, ASSERT: 1}.get(call.op.global_symbol)
    return position is not None and isinstance(part, Constant) and part == call.args[position]


def _bytes(text: str) -> Expr:
    if not isinstance(text, str):
        raise unexpected(text, "a string as the format")
    return const(np.frombuffer(text.encode(), "uint8"))


Call.builders |= {
    "relax.call_tir": lambda args, _, types: call_tir(args[0], args[1], types, *args[2:]),
    "relax.call_tir_inplace": lambda args, attrs, types: call_tir_inplace(
        args[0], args[1], attrs.get("inplace_indices"), types, *args[2:]
    ),
    "relax.call_dps_packed": lambda args, _, types: call_dps_packed(args[0], args[1], types),
    "dataflow.call_packed": lambda args, _, types: call_pure_packed(*args, sinfo_args=types),
    "dataflow.shape_of": lambda args, *_: shape_of(*args),
    "dataflow.to_shape": lambda args, *_: tensor_to_shape(*args),
}
