"""The sizes in Relax's types and shapes, from numbers, symbolic integers or text."""

from __future__ import annotations

import ast
import functools
import operator
from collections.abc import Callable, Iterable

from xdsl.dialects.builtin import TupleType
from xdsl.ir import Attribute, Block, SSAValue

from ...dialects import relay, symbolic
from ...dialects.relay import ANY
from ...dialects.relay.relations import join
from ...lowering import te
from ...runtime.callers import misuse
from ..handles.integers import FixedSize

Size = int | str | symbolic.Expr | te.PrimExpr | None

_ARITHMETIC: dict[type | str, Callable[..., symbolic.Expr]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    "min": symbolic.minimum,
    "max": symbolic.maximum,
}


def as_size(dim: object) -> symbolic.Expr:
    """A size from a number, a symbolic integer, text such as `"n * 2"`, or None for unknown."""
    if not isinstance(dim, str):
        return ANY if dim is None else symbolic.as_expr(dim)
    try:
        return _read_size(ast.parse(dim.strip(), mode="eval").body)
    except (SyntaxError, ValueError, ZeroDivisionError, RecursionError):
        raise misuse(f"cannot read the size {dim!r}") from None


def _read_size(node: ast.expr) -> symbolic.Expr:
    match node:
        case ast.Constant(value=int(number)):
            return symbolic.as_expr(number)
        case ast.Name(id=name):
            return symbolic.symbol(name)
        case ast.UnaryOp(op=ast.USub()):
            return -_read_size(node.operand)
        case ast.BinOp() if type(node.op) in _ARITHMETIC:
            return _ARITHMETIC[type(node.op)](_read_size(node.left), _read_size(node.right))
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=[left, right]):
            if name in _ARITHMETIC:
                return _ARITHMETIC[name](_read_size(left), _read_size(right))
    raise ValueError


def as_sizes(shape: object, ndim: int = -1) -> relay.Shape | None:
    """The sizes of a sequence or of a shape value. With neither, `ndim` unknown ones."""
    if isinstance(type_ := getattr(getattr(shape, "ssa", None), "type", None), relay.ShapeType):
        dims = type_.data
    elif shape is None or (isinstance(shape, Iterable) and not isinstance(shape, str)):
        dims = None if shape is None else tuple(map(as_size, shape))
    else:
        raise misuse(f"a shape is a sequence of sizes, not {shape!r}")
    if not isinstance(ndim, int) or not -1 <= ndim <= 64:
        raise misuse(f"{ndim!r} is not a number of dimensions")
    if dims is not None and ndim not in (-1, len(dims)):
        raise misuse(f"the shape has {len(dims)} dimensions, not {ndim}")
    for dim in dims or ():
        if dim.constant is not None and not 0 <= dim.constant < 2**63:
            raise misuse(f"{dim} is not the size of a dimension")
    return (ANY,) * ndim if dims is None and ndim >= 0 else dims


def plain_sizes(dims: relay.Shape) -> list[int | symbolic.Expr]:
    """`dims`, with each constant as a Python integer."""
    return [dim if dim.constant is None else FixedSize(dim.constant) for dim in dims]


def typed_by_shape(result: SSAValue) -> SSAValue:
    """An operator's result. If only dtypes are missing, it has the type that any of them gives."""
    op = result.owner
    if result.type != relay.UNKNOWN or not isinstance(op, relay.Operator):
        return result
    operands = [relay.tensor_parts(it) for it in op.operand_types]
    if any(shape is None for shape, _ in operands):
        return result
    types: list[Attribute] = []
    for guess in ("float32", "float64", "int32", "int64"):
        block = Block(arg_types=[relay.tensor_type(it, dtype or guess) for it, dtype in operands])
        trial = op.create(operands=block.args, properties=op.properties)
        types += [it for it in [trial.tentative_type()] if it != relay.UNKNOWN]
    if len(set(types)) > 1:
        types = list(map(_without_dtypes, types))
    return relay.retype(result, functools.reduce(join, types)) if types else result


def _without_dtypes(type_: Attribute) -> Attribute:
    if isinstance(type_, TupleType):
        return relay.tuple_type(map(_without_dtypes, type_.types))
    return relay.tensor_type(relay.shape_of(type_), None)
