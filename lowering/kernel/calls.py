"""Lowering `tir.call` to a `func.call` of a declaration that says what to call."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Region, SSAValue

from ...dialects import tir
from ...dialects.dtypes import dtype_of
from ...dialects.signature import C_FUNCTION, PACKED, set_signature
from ...dialects.symbolic import Expr, dense_strides, product
from ...dialects.text import error_at
from ...passes.tir.access import buffers_written
from ...passes.tir.structure import function_of
from ...runtime.signature import Parameter, Signature
from .indices import Indices
from .memory import Memory, flat_index, memref_type


def stride_of(op: tir.PlaceOp, memory: Memory) -> Expr:
    return product(memory.shape[len(memory.shape) - len(op.sizes.data) :])


def lower_call(
    op: tir.CallOp,
    values: Mapping[SSAValue, SSAValue],
    memories: Mapping[SSAValue, Memory],
    indices: Indices,
    number: int,
) -> tuple[func.FuncOp, func.CallOp]:
    """A declaration, which `number` sets apart from the kernel's others, and a call of it."""
    operands: list[SSAValue] = []
    parameters: list[Parameter] = []
    written = buffers_written(op)
    for position, argument in enumerate(op.arguments):
        name = f"argument{position}"
        if not isinstance(place := argument.owner, tir.AddressOp):
            operands.append(values[argument])
            parameters.append(Parameter("scalar", name, dtype_of(argument.type)))
            continue
        memory = memories[place.buffer]
        if not op.packed:
            operands += [memory.memref, indices.emit(_offset(place, memory, indices))]
        elif not _is_whole(place, memory, indices):
            raise error_at(op, f"'{op.callee.data}' can be given only the whole of a buffer")
        else:
            operands.append(_with_its_shape(memory, indices))
            shape = tuple(str(each) if each.symbols else int(each) for each in memory.shape)
            kind = "buffer" if place.buffer in written else "input"
            parameters.append(Parameter(kind, name, memory.dtype, shape))
    symbol = f"{function_of(op).sym_name.data}.call{number}"
    types = [each.type for each in operands], op.result_types
    declaration = func.FuncOp(symbol, types, Region(), "private")
    declaration.attributes[PACKED if op.packed else C_FUNCTION] = StringAttr(op.callee.data)
    if op.packed:
        set_signature(declaration, Signature(tuple(parameters)))
    return declaration, func.CallOp(symbol, operands, op.result_types)


def _is_whole(op: tir.AddressOp, memory: Memory, indices: Indices) -> bool:
    sizes, shape = op.sizes.data, memory.shape
    is_alike = len(sizes) == len(shape) and all(map(indices.ranges.proves_equal, sizes, shape))
    return is_alike and _offset(op, memory, indices) == 0


def _offset(op: tir.AddressOp, memory: Memory, indices: Indices) -> Expr:
    sizes = op.sizes.data
    rows = memory.shape[len(memory.shape) - len(sizes) :]
    if not all(map(indices.ranges.proves_equal, sizes, rows)):
        raise error_at(
            op,
            f"the callee takes rows of {list(sizes)} elements, but the buffer's are {list(rows)}",
            "declare the buffer's strides and pass them, or cache the window in scratch",
        )
    if op.dynamic:
        raise error_at(op, "an address cannot depend on data", "name the index with T.bind")
    return flat_index(op.symbolic.data, memory.shape, indices.ranges)


def _with_its_shape(memory: Memory, indices: Indices) -> SSAValue:
    if not memory.is_flat:
        return memory.memref

    def emit(sizes: Sequence[Expr]) -> list[SSAValue | int]:
        return [indices.emit(it) if it.constant is None else it.constant for it in sizes]

    shape, type_ = memory.shape, memref_type(memory.shape, memory.dtype)
    view = memref.ReinterpretCastOp.from_dynamic(
        memory.memref, [0], emit(shape), emit(dense_strides(shape)), type_
    )
    return indices.insert(view)
