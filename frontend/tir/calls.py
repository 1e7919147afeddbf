"""`call_extern` and `call_packed`: calls out of a kernel, with what they may touch spelled out."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from xdsl.dialects.builtin import i32
from xdsl.ir import Region, SSAValue

from ...dialects import tir
from ...dialects.dtypes import canonical_dtype, scalar_type
from ...lowering import te
from ...lowering.te.expr import apply
from ...lowering.te.gather import gather
from ...runtime.callers import misuse, require_name
from .ir_builder import Statements


def call_extern(*arguments: Any, dtype: str | None = None) -> te.PrimExpr:
    """`call_extern(dtype, name, *arguments)`: what a C function returns.

    A buffer is passed as its address, for reading and writing unless `access_ptr` says otherwise.
    """
    given = arguments if dtype is None else (dtype, *arguments)
    if len(given) < 2:
        raise misuse("call_extern takes a dtype, the name of a function, and its arguments")
    result, name, *rest = given
    require_name(name, "a function")
    is_void = result in ("", "void", "handle")
    type_ = i32 if is_void else scalar_type(canonical_dtype(result))
    operands, effects = _operands(rest, packed=False)
    call = tir.CallOp(name, operands, type_, effects)
    return apply(call, "int32" if is_void else canonical_dtype(result))


def call_packed(name: str, *arguments: Any) -> Statements:
    """A statement that calls the function of `register_func`, with arrays for buffers."""
    require_name(name, "a function")
    builder = te.KernelBuilder()
    operands, effects = _operands(arguments, packed=True)
    builder.insert(tir.CallOp(name, gather(operands, builder.block), None, effects, packed=True))
    return Statements(builder.block)


def _operands(arguments: Sequence[Any], packed: bool) -> tuple[list[SSAValue], Region]:
    effects = te.KernelBuilder()
    operands: list[SSAValue] = []
    for argument in arguments:
        if isinstance(argument, str):
            raise misuse(f"a call takes numbers and buffers, not the string {argument!r}")
        if not isinstance(argument, te.Buffer | te.Pointer):
            operands.append(te.as_prim(argument).value)
            continue
        pointer = argument if isinstance(argument, te.Pointer) else argument.access_ptr("rw")
        if packed and isinstance(argument, te.Buffer) and pointer.buffer is not argument:
            raise misuse(f"a packed call takes a whole buffer, not the view '{argument.name}'")
        operands.append(apply(_address(pointer, packed), "int64").value)
        _touch(effects, pointer)
    return operands, Region(effects.block)


def _address(pointer: te.Pointer, packed: bool) -> tir.AddressOp:
    """The address, with the sizes that the callee relies on."""
    buffer = pointer.buffer
    is_start = isinstance(pointer.offset, int) and pointer.offset == 0
    element = [0] * buffer.ndim if is_start else buffer.unflatten(pointer.offset)
    if packed:
        sizes = buffer.extents
    else:
        sizes = () if buffer.is_strided and is_start else buffer.extents[1:]
    return tir.AddressOp(buffer.value, buffer.indices(element), sizes)


def _touch(effects: te.KernelBuilder, pointer: te.Pointer) -> None:
    """Load each element, and store it again if the callee may write."""
    buffer = pointer.buffer
    with ExitStack() as nest:
        loops = (effects.loop(extent, "__each") for extent in buffer.extents)
        index = [nest.enter_context(loop) for loop in loops]
        element = effects.let(buffer[index])
        if pointer.may_write:
            effects.store(buffer, index, element)
