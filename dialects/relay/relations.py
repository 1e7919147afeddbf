"""Relations between types: agreement, joining, and the binding of symbolic sizes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping

from xdsl.dialects.builtin import FunctionType, TupleType
from xdsl.ir import Attribute

from ..symbolic import Expr
from .types import (
    ANY,
    UNKNOWN,
    Shape,
    ShapeType,
    function_type,
    is_tensor,
    shape_of,
    tensor_parts,
    tensor_type,
    tuple_type,
)


def parts(type_: Attribute) -> tuple[Attribute, ...]:
    """The fields of a tuple type, or the parameters and then the result of a function type."""
    if isinstance(type_, TupleType):
        return type_.types.data
    if isinstance(type_, FunctionType):
        return (*type_.inputs.data, *type_.outputs.data)
    return ()


def with_parts(type_: Attribute, new: Iterable[Attribute]) -> Attribute:
    """A tuple or function type like `type_`, made of `new`."""
    if isinstance(type_, TupleType):
        return tuple_type(new)
    *params, result = new
    return function_type(params, result)


def is_compound(type_: Attribute) -> bool:
    return isinstance(type_, TupleType | FunctionType)


def is_graph_type(type_: Attribute) -> bool:
    """Whether a value of a graph dialect can have this type."""
    if isinstance(type_, FunctionType) and len(type_.outputs) != 1:
        return False
    if is_compound(type_):
        return all(map(is_graph_type, parts(type_)))
    tensor_parts(type_)  # Raises on an unsupported element type.
    return is_tensor(type_) or isinstance(type_, ShapeType) or type_ == UNKNOWN


def is_complete(type_: Attribute) -> bool:
    """Whether every rank and dtype in `type_` is known, as compiling requires."""
    if is_compound(type_):
        return all(map(is_complete, parts(type_)))
    return shape_of(type_) is not None and (
        isinstance(type_, ShapeType) or tensor_parts(type_)[1] is not None
    )


def dims_of(type_: Attribute) -> Iterator[Expr]:
    """The dimensions of the tensors and shapes that a value of this type holds."""
    if isinstance(type_, TupleType):
        for field in type_.types:
            yield from dims_of(field)
    else:
        yield from shape_of(type_) or ()


def symbols_of(type_: Attribute) -> set[str]:
    return {name for dim in dims_of(type_) if dim != ANY for name in dim.symbols}


def bare_symbol(dim: Expr) -> str | None:
    """The name of the symbol that is all of `dim`. Only such a dimension can bind a symbol."""
    return None if dim == ANY else dim.name


def binders_of(type_: Attribute) -> set[str]:
    """The symbols that can be read off a value of this type."""
    return {name for dim in dims_of(type_) if (name := bare_symbol(dim))}


def map_dims(type_: Attribute, change: Callable[[Expr], Expr]) -> Attribute:
    """`type_` with `change` applied to each dimension, in order."""
    if is_compound(type_):
        return with_parts(type_, [map_dims(part, change) for part in parts(type_)])
    shape = shape_of(type_)
    if shape is None:
        return type_
    changed = tuple(map(change, shape))
    return type_ if changed == shape else _with_shape(type_, changed, tensor_parts(type_)[1])


def substitute(type_: Attribute, sizes: Mapping[str, Expr]) -> Attribute:
    """`type_` with its symbols replaced. A dimension that comes to depend on a `?` is a `?`."""

    def change(dim: Expr) -> Expr:
        if any(sizes.get(name) == ANY for name in dim.symbols):
            return ANY
        return dim.substitute(sizes)

    return map_dims(type_, change)


def forget_symbols(type_: Attribute, keep: Callable[[str], bool]) -> Attribute:
    """`type_` with a `?` for each dimension that uses a symbol which is not kept."""
    return map_dims(type_, lambda dim: dim if all(map(keep, dim.symbols)) else ANY)


def paired_dims(left: Attribute, right: Attribute) -> Iterator[tuple[Expr, Expr]]:
    """The dimensions that correspond in two types."""
    if isinstance(left, TupleType) and isinstance(right, TupleType):
        for pair in zip(left.types, right.types, strict=False):
            yield from paired_dims(*pair)
    else:
        yield from zip(shape_of(left) or (), shape_of(right) or (), strict=False)


def bind_symbols(params: Iterable[Attribute], args: Iterable[Attribute]) -> dict[str, Expr]:
    """The size that the arguments give each symbol of the parameters: `?` if they give none."""
    sizes: dict[str, Expr] = {}
    for param, arg in zip(params, args, strict=True):
        for name in binders_of(param):
            sizes.setdefault(name, ANY)
        for wanted, given in paired_dims(param, arg):
            if (name := bare_symbol(wanted)) and sizes[name] == ANY:
                sizes[name] = given
    return sizes


def _differ_by_constant(left: Expr, right: Expr) -> bool:
    return bool((left - right).constant)


def conflict(
    left: Attribute, right: Attribute, differ: Callable[[Expr, Expr], bool] = _differ_by_constant
) -> bool:
    """Whether no value can have both types. `differ` judges two dimensions, neither a `?`."""
    if left is right or UNKNOWN in (left, right):
        return False
    if is_compound(left) or is_compound(right):
        if type(left) is not type(right) or len(parts(left)) != len(parts(right)):
            return True
        pairs = zip(parts(left), parts(right), strict=True)
        return any(conflict(*pair, differ) for pair in pairs)
    if is_tensor(left) != is_tensor(right):
        return True
    if len({tensor_parts(left)[1], tensor_parts(right)[1]} - {None}) > 1:
        return True
    shapes = shape_of(left), shape_of(right)
    if shapes[0] is None or shapes[1] is None:
        return False
    return len(shapes[0]) != len(shapes[1]) or any(
        ANY not in pair and differ(*pair) for pair in paired_dims(left, right)
    )


def contradicts(declared: Attribute, inferred: Attribute) -> bool:
    """Whether the types differ in anything that both of them state."""
    return conflict(declared, inferred, lambda left, right: left != right)


def claims_more(stated: Attribute, known: Attribute) -> bool:
    """Whether `stated` says anything of a tensor or shape that does not follow from `known`."""
    if isinstance(stated, TupleType) and isinstance(known, TupleType):
        return any(map(claims_more, parts(stated), parts(known)))
    return not isinstance(stated, FunctionType) and refine(stated, known) != known


def same_layout(left: Attribute, right: Attribute) -> bool:
    """Whether the types can differ in the sizes of dimensions only."""
    return not conflict(left, right, lambda *_: False)


def join(left: Attribute, right: Attribute) -> Attribute:
    """What is known of a value that has one type or the other."""
    if left == right:
        return left
    if UNKNOWN in (left, right) or not same_layout(left, right):
        return UNKNOWN
    if is_compound(left):
        return with_parts(left, map(join, parts(left), parts(right)))
    dtype = tensor_parts(left)[1] and tensor_parts(right)[1]
    if shape_of(left) is None or shape_of(right) is None:
        return _with_shape(left, None, dtype)
    shape = tuple(one if one == other else ANY for one, other in paired_dims(left, right))
    return _with_shape(left, shape, dtype)


def refine(declared: Attribute, inferred: Attribute) -> Attribute:
    """`declared`, with whatever it leaves unknown taken from `inferred`. They must not conflict."""
    if UNKNOWN in (declared, inferred):
        return inferred if declared == UNKNOWN else declared
    if is_compound(declared):
        return with_parts(declared, map(refine, parts(declared), parts(inferred)))
    shapes = shape_of(declared), shape_of(inferred)
    if None in shapes:
        shape = shapes[1] if shapes[0] is None else shapes[0]
    else:
        pairs = paired_dims(declared, inferred)
        shape = tuple(found if stated == ANY else stated for stated, found in pairs)
    return _with_shape(declared, shape, tensor_parts(declared)[1] or tensor_parts(inferred)[1])


def _with_shape(like: Attribute, shape: Shape | None, dtype: str | None) -> Attribute:
    return ShapeType(shape) if isinstance(like, ShapeType) else tensor_type(shape, dtype)
