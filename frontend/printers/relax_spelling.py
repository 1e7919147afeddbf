"""How Relax spells types."""

from __future__ import annotations

from collections.abc import Callable

from xdsl.dialects.builtin import FunctionType, TupleType
from xdsl.ir import Attribute

from ...dialects import relay, symbolic
from ...dialects.relay.relations import parts
from ...dialects.relay.types import is_tensor
from .python import tuple_text


def type_text(attr: Attribute, size_text: Callable[[symbolic.Expr], str] = str) -> str:
    """A type as the script spells it."""
    inner = [type_text(part, size_text) for part in parts(attr)]
    if isinstance(attr, TupleType):
        return f"R.Tuple({', '.join(inner)})"
    if isinstance(attr, FunctionType):
        return f"R.Callable({tuple_text(inner[:-1])}, {inner[-1]})"
    if not is_tensor(attr) and not isinstance(attr, relay.ShapeType):
        return "R.Object"
    dims, dtype = relay.shape_of(attr), relay.tensor_parts(attr)[1]
    items = [] if dtype is None else [f'dtype="{dtype}"']
    if dims and set(dims) == {relay.ANY}:
        items.append(f"ndim={len(dims)}")
    elif dims is not None:
        items.insert(0, tuple_text(["None" if it == relay.ANY else size_text(it) for it in dims]))
    name = "R.Tensor" if is_tensor(attr) else "R.Shape"
    return f"{name}({', '.join(items)})" if items else name
