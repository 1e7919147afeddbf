"""The signature of a `func.func`: the attached one, checked against its type, or a derived one."""

from __future__ import annotations

from xdsl.dialects import func
from xdsl.dialects.builtin import MemRefType, bf16
from xdsl.ir import Attribute, SSAValue

from ...dialects import dtypes
from ...dialects.dtypes import dtype_of, storage_type
from ...dialects.signature import DISJOINT, get_signature
from ...runtime.errors import TenloomError
from ...runtime.names import Names
from ...runtime.shapes import format_shape
from ...runtime.signature import Parameter, Signature
from ..loops.outline_parallel import is_noalias
from .descriptors import static_sizes, static_strides
from .types import scalar_type

READERS = {
    *("memref.load", "memref.dim", "memref.prefetch"),
    *("vector.load", "vector.maskedload", "vector.gather"),
}


def entry_signature(function: func.FuncOp, callees: dict[str, func.FuncOp]) -> Signature | None:
    """How Python calls a function, or `None` if it is private or its types do not allow that."""
    if (signature := checked_signature(function)) is not None:
        return signature
    if function.sym_visibility is not None and function.sym_visibility.data != "public":
        return None
    try:
        return _derive(function, callees)
    except TenloomError:
        return None


def checked_signature(function: func.FuncOp) -> Signature | None:
    """The attached signature. Calls are checked against it, so it must tell the truth."""
    signature, type_ = get_signature(function), function.function_type
    if signature is None:
        return None
    is_result = [parameter.kind == "result" for parameter in signature.parameters]
    if is_result != [False] * len(type_.inputs) + [True] * len(type_.outputs):
        raise TenloomError(
            f"the signature must list {len(type_.inputs)} parameters, "
            f"then {len(type_.outputs)} results"
        )
    for parameter, actual in zip(
        signature.parameters, (*type_.inputs, *type_.outputs), strict=True
    ):
        if not _describes(parameter, actual):
            raise TenloomError(
                f"the signature gives {parameter.kind} '{parameter.label}' as {parameter.dtype} "
                f"of shape {format_shape(parameter.shape)}, but its type is {actual}"
            )
    return signature


def _describes(parameter: Parameter, type_: Attribute) -> bool:
    stored = [scalar_type(it(parameter.dtype)) for it in (storage_type, dtypes.scalar_type)]
    if not isinstance(type_, MemRefType):
        is_number = parameter.kind in ("scalar", "result") and not parameter.shape
        return is_number and scalar_type(type_) in stored
    sizes = static_sizes(type_)
    return (
        parameter.kind != "scalar"
        and scalar_type(type_.element_type) in stored
        and static_strides(type_) is None
        and len(sizes) == len(parameter.shape)
        and all(size in (None, dim) for size, dim in zip(sizes, parameter.shape, strict=True))
        and (parameter.kind != "weight" or all(isinstance(dim, int) for dim in parameter.shape))
    )


def _derive(function: func.FuncOp, callees: dict[str, func.FuncOp]) -> Signature:
    arguments = function.body.blocks[0].args
    noalias = DISJOINT in function.attributes or any(map(is_noalias, arguments))
    parameters: dict[str, Parameter] = {}
    for argument in arguments:
        name = Names(parameters).fresh(argument.name_hint or f"arg{argument.index}")
        dtype, sizes = _dtype_and_sizes(argument.type)
        stem = name if name.isidentifier() else f"arg{argument.index}"
        shape = tuple(f"{stem}_{axis}" if n is None else n for axis, n in enumerate(sizes))
        if not isinstance(argument.type, MemRefType):
            parameters[name] = Parameter("scalar", name, dtype)
        elif _is_only_read(argument, callees):
            parameters[name] = Parameter("input", name, dtype, shape)
        else:
            parameters[name] = Parameter("buffer", name, dtype, shape, noalias)
    results = [
        Parameter("result", f"result{position}", *_dtype_and_sizes(type_))
        for position, type_ in enumerate(function.function_type.outputs)
    ]
    returns = tuple(range(len(parameters), len(parameters) + len(results)))
    tree = returns[0] if len(returns) == 1 else returns or None
    return Signature((*parameters.values(), *results), tree)


def _dtype_and_sizes(type_: Attribute) -> tuple[str, tuple[int | None, ...]]:
    if not isinstance(type_, MemRefType):
        return _dtype(type_), ()
    if static_strides(type_) is not None:
        raise TenloomError("an entry's memrefs need the default layout")
    return _dtype(type_.element_type), tuple(static_sizes(type_))


def _dtype(type_: Attribute) -> str:
    """An index is an int64. A bfloat16 is itself, though LLVM holds it as an integer."""
    return dtype_of(type_ if type_ == bf16 else scalar_type(type_))


def _is_only_read(memref: SSAValue, callees: dict[str, func.FuncOp]) -> bool:
    pending, seen = [memref], {memref}
    while pending:
        for use in pending.pop().uses:
            op = use.operation
            callee = callees.get(op.callee.string_value()) if isinstance(op, func.CallOp) else None
            if callee is not None and callee.body.first_block is not None:
                passed = {callee.body.first_block.args[use.index]} - seen
                pending += passed
                seen |= passed
            elif callee is not None and (packed := checked_signature(callee)) is not None:
                if packed.parameters[use.index].kind != "input":
                    return False
            elif op.name not in READERS and (op.name, use.index) != ("memref.copy", 0):
                return False
    return True
