"""The functions through which Python or C calls compiled code, and compiled code calls Python.

Both directions pass arrays of eight-byte slots:

- `arguments`: for each parameter but the weights, the address of the array or the scalar;
- `shapes`: every dimension of those arrays, in order;
- `weights`: the address of each weight;
- `results`: for each result, an address and then its dimensions.
"""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterator, Sequence

from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import MemRefType, StringAttr, i64
from xdsl.ir import Attribute, SSAValue

from ...dialects.dtypes import storage_type
from ...dialects.signature import LINKED, SIGNATURE, WEIGHTS
from ...runtime.signature import Signature
from .builder import Builder, Index
from .control import call_converted
from .descriptors import Descriptor, Lowered, byte_count, flat_types, flatten, unflatten
from .memory import OUT_OF_MEMORY
from .symbols import Symbols
from .types import POINTER, scalar_type

ENTRY = "tenloom.entry"
"""On an `llvm.func` that takes the four arrays: the name that callers know it by."""


def entry_point(
    function: func.FuncOp, signature: Signature, symbols: Symbols, export: str
) -> llvm.FuncOp:
    """`message entry(arguments, shapes, weights, results)`, which calls the converted function."""
    build = Builder(symbols, [POINTER] * 4)
    arguments, shapes, weights, results = (_slots(build, array) for array in build.prologue.args)
    (context,) = build.call_external("tenloom_enter", [], POINTER)
    build.require(build.is_null(context, "ne"), OUT_OF_MEMORY)

    values = [context]
    for parameter, type_ in zip(signature.parameters, function.function_type.inputs, strict=False):
        if parameter.kind == "weight":
            sizes = [size for size in parameter.shape if isinstance(size, int)]
            pointer = build.load(next(weights), POINTER)
            element = scalar_type(storage_type(parameter.dtype))
            values += flatten(build, Descriptor(pointer, element, sizes), type_)
        else:
            values += flatten(build, _read(build, type_, arguments, shapes), type_)

    name, outputs = function.sym_name.data, function.function_type.outputs.data
    for result in call_converted(build, symbols.converted(name), values, outputs):
        _export(build, _in_memory(build, result), results, export)
    build.jump(build.failure, [build.null()])
    (message,) = build.enter(build.failure)
    build.call_external("tenloom_leave", [context], None)
    build.ret(message)

    entry = build.finish(symbols.fresh(f"{name}.entry"))
    entry.attributes[ENTRY] = StringAttr(name)
    entry.attributes |= {k: v for k, v in function.attributes.items() if k in (SIGNATURE, WEIGHTS)}
    return entry


def _slots(build: Builder, array: SSAValue) -> Iterator[SSAValue]:
    return (build.offset(array, position, i64) for position in itertools.count())


def _read(
    build: Builder, type_: Attribute, addresses: Iterator[SSAValue], shapes: Iterator[SSAValue]
) -> Lowered:
    pointer = build.load(next(addresses), POINTER)
    if not isinstance(type_, MemRefType):
        return build.load(pointer, scalar_type(type_))
    sizes = [build.load(next(shapes), i64) for _ in type_.get_shape()]
    return Descriptor(pointer, scalar_type(type_.element_type), sizes)


def _in_memory(build: Builder, value: Lowered) -> Descriptor:
    """A memref as it is, and a number as an array of rank 0."""
    if isinstance(value, Descriptor):
        return value
    number = build.value(value)
    pointer = build.alloca(number.type)
    build.store(number, pointer)
    return Descriptor(pointer, number.type, ())


def _write_sizes(build: Builder, sizes: Sequence[Index], slots: Iterator[SSAValue]) -> None:
    for size in sizes:
        build.store(build.value(size), next(slots))


def _export(build: Builder, result: Descriptor, slots: Iterator[SSAValue], export: str) -> None:
    """Copy a result to memory that outlives the call."""
    size = build.value(byte_count(build, result.element, result.sizes))
    (copy,) = build.call_external(export, [result.pointer, size], POINTER)
    build.require(build.is_null(copy, "ne"), OUT_OF_MEMORY)
    build.store(copy, next(slots))
    _write_sizes(build, result.sizes, slots)


def packed_call(
    declaration: func.FuncOp, registered: str, signature: Signature, symbols: Symbols
) -> llvm.FuncOp:
    """A body for `declaration` that calls the Python function registered under a name."""
    inputs, outputs = declaration.function_type.inputs.data, declaration.function_type.outputs.data
    build = Builder(symbols, converted_parameter_types(inputs, outputs))
    parameters = iter(build.prologue.args)
    context = next(parameters)
    count = sum(1 + len(parameter.shape) for parameter in signature.parameters)
    arrays = [build.alloca(i64, count) for _ in range(3)]
    arguments, shapes, results = (_slots(build, array) for array in arrays)

    for type_ in inputs:
        array = _in_memory(build, unflatten(type_, parameters))
        build.store(array.pointer, next(arguments))
        _write_sizes(build, array.sizes, shapes)
    description = build.string(json.dumps({"name": registered, **signature.to_json()}))
    operands = [context, description, *arrays]
    build.propagate(build.call_external("tenloom_call_packed", operands, POINTER)[0])

    for type_ in outputs:
        for part in flatten(build, _read(build, type_, results, results), type_):
            build.store(part, next(parameters))
    build.ret(build.null())
    return build.finish(symbols.converted(declaration.sym_name.data))


def c_call(declaration: func.FuncOp, name: str, symbols: Symbols) -> llvm.FuncOp:
    """A body for `declaration` that calls a C function, with an element's address for a memref."""
    inputs, outputs = declaration.function_type.inputs.data, declaration.function_type.outputs.data
    build = Builder(symbols, converted_parameter_types(inputs, outputs))
    parameters = iter(build.prologue.args[1:])
    operands: list[SSAValue] = []
    for type_ in (types := iter(inputs)):
        if isinstance(value := unflatten(type_, parameters), Descriptor):
            next(types)
            value = build.offset(value.pointer, next(parameters), value.element)
        operands.append(build.value(value))
    for result in build.call_external(name, operands, *map(scalar_type, outputs)):
        build.store(result, next(parameters))
    build.ret(build.null())
    return build.finish(symbols.converted(declaration.sym_name.data))


def linked_declaration(declaration: func.FuncOp, symbols: Symbols) -> llvm.FuncOp:
    """The declaration of a function that another module defines, as that module converts it."""
    type_ = declaration.function_type
    parameters = converted_parameter_types(type_.inputs.data, type_.outputs.data)
    name = symbols.converted(declaration.sym_name.data)
    new = llvm.FuncOp(
        name, llvm.LLVMFunctionType(parameters, POINTER), llvm.LinkageAttr("external")
    )
    new.attributes[LINKED] = declaration.attributes[LINKED]
    return new


def converted_parameter_types(
    inputs: Sequence[Attribute], outputs: Sequence[Attribute]
) -> list[Attribute]:
    """The context, the parts of each input, and a pointer for each part of each result."""
    results = [POINTER for type_ in outputs for _ in flat_types(type_)]
    return [POINTER, *(part for type_ in inputs for part in flat_types(type_)), *results]
