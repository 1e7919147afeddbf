"""The parameters of a kernel that is being parsed."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects.builtin import ArrayAttr, NoneType, StringAttr
from xdsl.ir import Attribute, BlockArgument
from xdsl.rewriter import Rewriter

from ....dialects import tir
from ....dialects.dtypes import scalar_type
from ....dialects.symbolic import symbol
from ....lowering import te
from ....runtime.errors import TenloomError
from . import types


@dataclass(frozen=True)
class Handle:
    """A `T.handle` parameter, which waits for `T.match_buffer`."""

    position: int


def add_parameter(
    func: tir.FuncOp, name: str, annotation: object
) -> te.Buffer | te.PrimExpr | Handle:
    """Append a parameter of the annotated type, and return what its name means in the script."""
    if annotation is types.handle:
        return Handle(_append(func, name, NoneType(), NoneType()).index)
    if isinstance(annotation, types.Buffer):
        return te.Buffer(_append(func, name, annotation.require_plain(), annotation.type), name)
    if not isinstance(annotation, types.ScalarType):
        raise TenloomError(f"'{name}' must be a T.Buffer(...), a T.handle or a scalar like T.int32")
    if tir.values.is_integer(annotation.type):
        _append(func, name, annotation.type, annotation.type)
        return te.PrimExpr(symbol(name))
    argument = _append(func, name, annotation.type, scalar_type(annotation.dtype))
    return te.PrimExpr(argument, annotation.dtype)


def _append(func: tir.FuncOp, name: str, outer: Attribute, inner: Attribute) -> BlockArgument:
    func.param_names = ArrayAttr([*func.param_names, StringAttr(name)])
    func.param_types = ArrayAttr([*func.param_types, outer])
    argument = func.body.insert_arg(inner, len(func.body.args))
    argument.name_hint = name if argument.is_valid_name(name) else None
    return argument


def match_parameter(func: tir.FuncOp, handle: Handle, name: str, type_: Attribute) -> te.Buffer:
    """Make a handle a buffer, which callers know by the buffer's name."""
    argument = func.body.args[handle.position]
    if not isinstance(argument.type, NoneType):
        raise TenloomError("this handle is matched already")
    argument = Rewriter.replace_value_with_new_type(argument, type_)
    argument.name_hint = name if argument.is_valid_name(name) else None
    func.sync_signature()
    if name not in func.params:
        names = list(func.param_names)
        names[handle.position] = StringAttr(name)
        func.param_names = ArrayAttr(names)
    return te.Buffer(argument, name)


def unmatched_handles(func: tir.FuncOp) -> list[int]:
    return [argument.index for argument in func.body.args if isinstance(argument.type, NoneType)]
