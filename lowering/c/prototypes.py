"""How a `func.func` is called in C.

A memref is a pointer, followed by those of its dynamic sizes that the function needs. Results go
through pointers. A function that allocates takes a `tl_context` first, and one that can fail
returns a message or null.
"""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from xdsl.dialects import cf, func, memref
from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.traits import IsTerminator

from ...dialects.symbol_table import symbol_table
from ...dialects.text import located
from ...runtime.dtypes import DTYPES, is_unsigned
from ...runtime.names import Names
from ...runtime.signature import Signature
from ..loops.editing import integer_constant
from ..to_llvm.call_graph import CallGraph
from ..to_llvm.memory import STACK_BYTES
from ..to_llvm.signatures import READERS, entry_signature
from ..to_llvm.types import byte_size
from .languages import C
from .routines import ROUTINES
from .statements import ACCESSES
from .writer import const_if, shape_of

_VIEWS = ("memref.cast", "memref.reinterpret_cast", "memref.view")
# A function may have several arrays, so each gets a part of what its frame may take.
_MAX_ARRAY_BYTES = STACK_BYTES // 8


class Argument(NamedTuple):
    """How one memref is passed."""

    type: str
    sizes: Mapping[int, str]
    """By axis, a name for each size that is needed. Equal names stand for one parameter."""


class Prototype(NamedTuple):
    name: str
    signature: Signature | None
    buffers: Mapping[int, Argument]
    """By the position of the parameter."""
    takes_context: bool
    can_fail: bool
    is_recursive: bool
    is_static: bool

    def passed_sizes(self, position: int) -> dict[int, str]:
        """The sizes that follow a buffer: those that no earlier parameter has given."""
        seen = {
            name
            for earlier, buffer in self.buffers.items()
            if earlier < position
            for name in buffer.sizes.values()
        }
        passed: dict[int, str] = {}
        for axis, name in self.buffers[position].sizes.items():
            if name not in seen and name not in passed.values():
                passed[axis] = name
        return passed


def global_names(module: ModuleOp) -> dict[str, str]:
    """A prefix keeps the module's symbols clear of `main` and of the whole C library."""
    names = Names(ROUTINES, ("tl_block", "tl_context", "tl_release"))
    # A kernel's name gives way to that of a function that users call.
    symbols = sorted(symbol_table(module).items(), key=lambda item: _is_private(item[1]))
    return {
        name: names.fresh("tl_" + re.sub(r"\W", "_", name, flags=re.ASCII)) for name, _ in symbols
    }


def _is_private(op: Operation) -> bool:
    return str(op.get_attr_or_prop("sym_visibility")) == '"private"'


def prototypes(module: ModuleOp, names: Mapping[str, str]) -> dict[str, Prototype]:
    """One for each function that has a body."""
    functions = {op.sym_name.data: op for op in module.ops if isinstance(op, func.FuncOp)}
    recursive = CallGraph(functions).reaching_cycles()
    calls = {name: callees(function) for name, function in functions.items()}

    def with_callers(found: set[str]) -> set[str]:
        more = {name for name, called in calls.items() if called & found} - found
        return with_callers(found | more) if more else found

    allocating = {name for name, it in functions.items() if any(map(_uses_heap, it.walk()))}
    checking = {name for name, it in functions.items() if any(map(_checks, it.walk()))}
    with_context = with_callers(allocating | set(recursive))
    failing = with_callers(with_context | checking)
    called = {callee for name, each in calls.items() for callee in each - {name}}

    found: dict[str, Prototype] = {}
    for name, function in functions.items():
        if function.body.blocks:
            with located(function):
                signature = entry_signature(function, functions)
                found[name] = Prototype(
                    names[name],
                    signature,
                    _buffers(function.body.blocks[0].args, signature, functions),
                    name in with_context,
                    name in failing,
                    name in recursive,
                    is_static=signature is None and name in called,
                )
    return found


def callees(function: func.FuncOp) -> set[str]:
    return {op.callee.string_value() for op in function.walk() if isinstance(op, func.CallOp)}


def _checks(op: Operation) -> bool:
    if op.name == "memref.copy":
        return any(None in shape_of(type_) for type_ in op.operand_types)
    return isinstance(op, cf.AssertOp)


def _uses_heap(op: Operation) -> bool:
    if op.name == "memref.alloca":
        return not fits_on_stack(op.results[0])
    return isinstance(op, memref.AllocOp | memref.DeallocOp)


def fits_on_stack(value: SSAValue) -> bool:
    """An array must be small, keep its type, and stay within its braces."""
    assert isinstance(value.type, MemRefType)
    size = math.prod(value.type.get_shape()) * byte_size(value.type.element_type)
    users = [use.operation for alias in _aliases(value) for use in alias.uses]
    escapes = any(
        op.has_trait(IsTerminator) or op.name in ("memref.view", "arith.select") for op in users
    )
    return None not in shape_of(value.type) and size <= _MAX_ARRAY_BYTES and not escapes


def _aliases(value: SSAValue) -> list[SSAValue]:
    aliases = [value]
    for alias in aliases:
        aliases += [use.operation.results[0] for use in alias.uses if use.operation.name in _VIEWS]
    return aliases


def is_only_read(value: SSAValue, functions: Mapping[str, func.FuncOp]) -> bool:
    pending = _aliases(value)
    for alias in pending:
        for use in alias.uses:
            op = use.operation
            name = op.callee.string_value() if isinstance(op, func.CallOp) else ""
            if name in functions and functions[name].body.blocks:
                passed = functions[name].body.blocks[0].args[use.index]
                if passed not in pending:
                    pending += _aliases(passed)
            elif op.name not in (*READERS, *_VIEWS) and (op.name, use.index) != ("memref.copy", 0):
                return False
    return True


def _buffers(
    arguments: Sequence[SSAValue], signature: Signature | None, functions: Mapping[str, func.FuncOp]
) -> dict[int, Argument]:
    buffers: dict[int, Argument] = {}
    names = Names(signature.symbols if signature else ())
    for position, value in enumerate(arguments):
        if not isinstance(value.type, MemRefType):
            continue
        parameter = signature.parameters[position] if signature else None
        type_ = C.type_of(value.type.element_type)
        if parameter and is_unsigned(parameter.dtype):
            type_ = DTYPES[parameter.dtype].c
        sizes: dict[int, str] = {}
        for axis, size in enumerate(shape_of(value.type)):
            if size is None and _needs_size(value, axis):
                symbol = parameter.shape[axis] if parameter else None
                is_named = isinstance(symbol, str) and symbol.isidentifier()
                sizes[axis] = str(symbol) if is_named else names.fresh(_size_name(value, axis))
        buffers[position] = Argument(const_if(is_only_read(value, functions), type_), sizes)
    return buffers


def _needs_size(value: SSAValue, axis: int) -> bool:
    def needs(op: Operation) -> bool:
        if op.name == "memref.dim":
            return integer_constant(op.operands[1]) == axis
        return axis > 0 if op.name in ACCESSES else op.name != "memref.reinterpret_cast"

    return any(needs(use.operation) for use in value.uses)


def _size_name(value: SSAValue, axis: int) -> str:
    for op in (use.operation for use in value.uses):
        is_it = op.name == "memref.dim" and integer_constant(op.operands[1]) == axis
        if is_it and (hint := op.results[0].name_hint):
            return hint
    return f"{value.name_hint or 'size'}_dim{axis}"
