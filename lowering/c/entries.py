"""The functions through which Python calls printed C. They are no part of what the user reads."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from xdsl.dialects import func
from xdsl.dialects.builtin import MemRefType

from ...runtime.signature import Signature
from ..to_llvm.memory import OUT_OF_MEMORY
from ..to_llvm.types import byte_size
from .expressions import string
from .languages import C
from .prototypes import Prototype
from .writer import shape_of

PREAMBLE = "void *tenloom_export(const void *data, int64_t bytes);"


def entry_symbol(prototype: Prototype) -> str:
    return f"tenloom_entry_{prototype.name}"


def entry_point(function: func.FuncOp, prototype: Prototype, signature: Signature) -> str:
    """A function that takes the four arrays which `to_llvm/boundary.py` describes."""
    lines = ["const char *error = 0;"]
    arguments = list(_inputs(function, prototype, signature))
    exports: list[str] = []
    slots = _slots("results")
    for number, type_ in enumerate(function.function_type.outputs):
        name = f"result{number}"
        if isinstance(type_, MemRefType):
            element, data, shape = type_.element_type, name, shape_of(type_)
            lines.append(f"{C.type_of(element)} *{name} = 0;")
        else:
            element, data, shape = type_, f"&{name}", []
            lines.append(f"{C.type_of(element)} {name} = 0;")
        address, sizes = next(slots), [next(slots) for _ in shape]
        pairs = list(zip(sizes, shape, strict=True))
        lines += [f"{slot} = {fixed};" for slot, fixed in pairs if fixed is not None]
        arguments += [f"&{name}", *(f"&{slot}" for slot, fixed in pairs if fixed is None)]
        copy = f"(intptr_t)tenloom_export({data}, {' * '.join([str(byte_size(element)), *sizes])})"
        exports.append(f"if (!error && !({address} = {copy})) error = {string(OUT_OF_MEMORY)};")

    if prototype.takes_context:
        lines.append("tl_context context = {0};")
        arguments.insert(0, "&context")
        exports.append("tl_release(&context);")
    call = f"{prototype.name}({', '.join(arguments)});"
    lines += [f"error = {call}" if prototype.can_fail else call, *exports, "return error;"]
    parameters = "void **arguments, const int64_t *shapes, void **weights, int64_t *results"
    body = "".join(f"  {line}\n" for line in lines)
    return f"const char *{entry_symbol(prototype)}({parameters}) {{\n{body}}}"


def _slots(array: str) -> Iterator[str]:
    return (f"{array}[{position}]" for position in itertools.count())


def _inputs(function: func.FuncOp, prototype: Prototype, signature: Signature) -> Iterator[str]:
    addresses, shapes, weights = _slots("arguments"), _slots("shapes"), _slots("weights")
    for position, type_ in enumerate(function.function_type.inputs):
        parameter = signature.parameters[position]
        if position not in prototype.buffers:
            yield f"*({C.type_of(type_)} *){next(addresses)}"
            continue
        is_weight = parameter.kind == "weight"
        sizes = [str(size) if is_weight else next(shapes) for size in parameter.shape]
        yield next(weights if is_weight else addresses)
        yield from (sizes[axis] for axis in prototype.passed_sizes(position))
