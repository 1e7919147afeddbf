"""The `convert-to-llvm` pass, which builds each function anew in one walk."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from xdsl.context import Context
from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, ModuleOp, StringAttr, UnitAttr, i1
from xdsl.ir import Block, Operation, Region

from ...dialects.signature import C_FUNCTION, LINKED, PACKED, SIGNATURE, set_signature
from ...dialects.text import error_at, located
from ...dialects.text.dominance import reverse_postorder
from ...passes.target import Target
from ...passes.target.attribute import TargetPass
from ...runtime.errors import TenloomError
from ..loops.editing import insert_before, replace
from ..loops.outline_parallel import NOALIAS, is_noalias
from ..loops.polling import POLL
from . import arithmetic, bfloat16, control, mathematics, memory, vectors, views
from .boundary import (
    c_call,
    converted_parameter_types,
    entry_point,
    linked_declaration,
    packed_call,
)
from .call_graph import CallGraph
from .descriptors import flat_types
from .external import is_external
from .frame import Converter, Frame
from .signatures import checked_signature, entry_signature
from .symbols import Symbols
from .types import POINTER

CONVERTERS: dict[str, Converter] = {
    **arithmetic.CONVERTERS,
    **control.CONVERTERS,
    **mathematics.CONVERTERS,
    **memory.CONVERTERS,
    **vectors.CONVERTERS,
    **views.CONVERTERS,
}


class ConvertToLlvm(TargetPass):
    """Convert func, cf, arith, math, memref and vector to the llvm dialect, and add entries."""

    name = "convert-to-llvm"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        convert_module(op, self.target_for(op))


def convert_module(
    module: ModuleOp,
    target: Target,
    converters: Mapping[str, Converter] = CONVERTERS,
    export: str = "tenloom_export",
) -> None:
    """`export` names the function of the runtime that copies an entry's result."""
    bfloat16.compute_in_float32(module)
    conversion = _ModuleConversion(module, target, converters, export)
    # Signatures are derived from callees, so nothing is erased until all is converted.
    converted = {old: conversion.convert(old) for old in module.ops}
    for old, replacements in converted.items():
        if replacements is not None:
            for new in replacements:
                insert_before(old, new)
            replace(old)


class _ModuleConversion:
    def __init__(
        self, module: ModuleOp, target: Target, converters: Mapping[str, Converter], export: str
    ) -> None:
        self.target, self.converters, self.export = target, converters, export
        self.symbols = Symbols(module)
        self.functions = {op.sym_name.data: op for op in module.ops if isinstance(op, func.FuncOp)}
        self.symbols.external = {name: op for name, op in self.functions.items() if is_external(op)}
        self.calls = CallGraph(self.functions)
        self.recursive = self.calls.reaching_cycles()

    def convert(self, op: Operation) -> list[Operation] | None:
        """The ops that take the place of a top-level op, or `None` to keep it."""
        with located(op):
            if isinstance(op, func.FuncOp):
                new = list(self._function(op))
            elif op.name == "memref.global":
                new = [memory.convert_global(op, self.symbols)]
            else:
                return None
        added, self.symbols.added = self.symbols.added, []
        return [*added, *new]

    def _function(self, function: func.FuncOp) -> Iterator[Operation]:
        if function.body.first_block is not None:
            signature = entry_signature(function, self.functions)
            yield self._definition(function, is_entry=signature is not None)
            if signature is not None:
                entry = entry_point(function, signature, self.symbols, self.export)
                if SIGNATURE not in entry.attributes:
                    set_signature(entry, signature)
                yield entry
        elif isinstance(registered := function.attributes.get(PACKED), StringAttr):
            if (signature := checked_signature(function)) is None:
                raise TenloomError(f"a packed function needs a '{SIGNATURE}'")
            yield packed_call(function, registered.data, signature, self.symbols)
        elif isinstance(name := function.attributes.get(C_FUNCTION), StringAttr):
            yield c_call(function, name.data, self.symbols)
        elif LINKED in function.attributes:
            yield linked_declaration(function, self.symbols)

    def _definition(self, function: func.FuncOp, is_entry: bool) -> llvm.FuncOp:
        name, type_ = function.sym_name.data, function.function_type
        parameter_types = converted_parameter_types(type_.inputs.data, type_.outputs.data)
        frame = Frame(self.symbols, parameter_types, self.target)
        arguments, parameters = function.body.blocks[0].args, iter(frame.prologue.args[1:])
        frame.bind(arguments, parameters)
        frame.result_pointers = list(parameters)
        if name in self.recursive:
            (has_room,) = frame.call_external("tenloom_stack_has_room", [frame.context], i1)
            frame.require(has_room, "recursion is too deep: the stack would overflow")
            control.poll(frame)
        _convert_body(frame, function.body, self.converters)

        is_internal = self.calls.is_parallel_body(name) and not is_entry
        new = frame.finish(self.symbols.converted(name), "internal" if is_internal else "external")
        unaliased = {
            frame.memref(argument).pointer
            for argument in arguments
            if is_noalias(argument) and flat_types(argument.type)[0] is POINTER
        }
        if unaliased:
            new.arg_attrs = ArrayAttr(
                DictionaryAttr({NOALIAS: UnitAttr()} if parameter in unaliased else {})
                for parameter in frame.prologue.args
            )
        return new


def _convert_body(frame: Frame, body: Region, converters: Mapping[str, Converter]) -> None:
    convert_blocks(frame, body, converters)
    frame.enter(frame.exit)
    for slot in frame.heap_slots:
        memory.free(frame, frame.load(slot, POINTER))
    frame.ret(frame.null())


def convert_blocks(frame: Frame, body: Region, converters: Mapping[str, Converter]) -> None:
    order = reverse_postorder(body)
    frame.blocks[order[0]] = frame.block
    for block in order[1:]:
        new = Block(arg_types=[part for type_ in block.arg_types for part in flat_types(type_)])
        frame.blocks[block] = new
        frame.bind(block.args, new.args)
    for block in order:
        if block is not order[0]:
            frame.enter(frame.blocks[block])
        for op in block.ops:
            if POLL in op.attributes:
                control.poll(frame)
            _convert_op(frame, op, converters.get(op.name))


def _convert_op(frame: Frame, op: Operation, converter: Converter | None) -> None:
    if converter is None:
        raise error_at(op, f"cannot convert '{op.name}' to the llvm dialect")
    try:
        results = converter(frame, op)
    except TenloomError as error:
        raise error_at(op, error.message, *error.notes) from None
    if isinstance(results, list):
        frame.values.update(zip(op.results, results, strict=True))
    elif results is not None:
        frame.values[op.results[0]] = results
