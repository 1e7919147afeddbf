"""Gathering stages into a kernel."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import cast

from xdsl.dialects.builtin import IndexType, StringAttr
from xdsl.ir import Attribute, SSAValue

from ...dialects import tir
from ...dialects.dtypes import dtype_of
from ...dialects.symbolic import Expr, as_expr, fresh_name
from ...dialects.text import locate_at_caller
from ...dialects.tir import scope
from ...runtime.errors import TenloomError
from .expr import PrimExpr
from .tensor import ScalarInput, Stage, Tensor


def stages_of(tensors: Iterable[Tensor]) -> list[Stage]:
    """The stages that `tensors` need, each after those it reads."""
    ordered: dict[Stage, None] = {}
    entered: set[Stage] = set()
    stack = [(tensor.op, False) for tensor in reversed(list(tensors))]
    while stack:
        stage, ready = stack.pop()
        if ready:
            ordered[stage] = None
        elif stage not in entered:
            entered.add(stage)
            stack += [(stage, True), *((each.op, False) for each in reversed(stage.input_tensors))]
    return list(ordered)


def unbound_symbols(tensors: Sequence[Tensor]) -> list[str]:
    """The sizes that a kernel over `tensors` needs as scalars, being no dimension of theirs."""
    used: set[str] = set()
    for stage in stages_of(tensors):
        used.update(
            name for each in stage.outputs for extent in each.extents for name in extent.symbols
        )
        used.update(scope.free_symbols(stage.statements) if stage.statements is not None else ())
    return sorted(used - {extent.name for tensor in tensors for extent in tensor.extents})


def scalar_inputs(tensors: Sequence[Tensor]) -> list[PrimExpr]:
    """The numbers other than sizes that a kernel over `tensors` needs."""
    used = dict.fromkeys(value for stage in stages_of(tensors) for value in stage.operands)
    return [PrimExpr(it, dtype_of(it.type)) for it in used if isinstance(it, ScalarInput)]


def _stand_in(arg: object) -> SSAValue | None:
    """What stages use in place of a parameter that is no size."""
    value = arg.value if isinstance(arg, Tensor) else getattr(arg, "content", None)
    return value if isinstance(arg, Tensor) or isinstance(value, ScalarInput) else None


def create_func(
    args: Sequence[Tensor | PrimExpr | Expr], name: str = "main", *, private: bool = False
) -> tir.FuncOp:
    """The kernel whose parameters are `args`: inputs, outputs and sizes, in any order.

    Every other tensor that the outputs need becomes scratch. Each stage's block keeps the stage's
    name, with a number added where two would clash.
    """
    tensors = [arg for arg in args if isinstance(arg, Tensor)]
    if len(set(tensors)) != len(tensors):
        raise TenloomError("a tensor is listed twice among the kernel's arguments")
    func = locate_at_caller(tir.FuncOp(name, _params(args), private=private, noalias=True))
    pairs = zip(map(_stand_in, args), func.body.args, strict=True)
    buffers: dict[SSAValue, SSAValue] = {old: new for old, new in pairs if old is not None}
    stages = stages_of(tensors)
    for tensor in (each for stage in stages for each in stage.outputs if each.value not in buffers):
        if tensor.op.statements is None:
            raise _missing(tensor.name)
        func.body.add_op(alloc := tir.AllocOp(tensor.value.type, name=tensor.name))
        buffers[tensor.value] = alloc.buffer
    labels: set[str] = set()
    for stage in stages:
        for statement in stage.statements.ops if stage.statements is not None else ():
            func.body.add_op(nest := statement.clone(buffers))
            scope.avoid_capture(nest, func.symbols)
            for op in scope.walk(nest):
                for value in op.operands:
                    if type(value) is ScalarInput:
                        raise _missing(value.label)
                if type(op) is tir.BlockOp:
                    if op.label in labels:
                        op.block_name = StringAttr(fresh_name(op.label, labels))
                    labels.add(op.label)
    return func


def _missing(name: str) -> TenloomError:
    return TenloomError(f"the kernel reads '{name}', which is not among its arguments")


def _params(args: Sequence[Tensor | PrimExpr | Expr]) -> list[tuple[str, Attribute]]:
    sizes = [as_expr(arg) for arg in args if _stand_in(arg) is None]
    taken = {name for size in sizes for name in size.symbols}
    params: list[tuple[str, Attribute]] = []
    for arg in args:
        if (value := _stand_in(arg)) is not None:
            name = value.label if isinstance(value, ScalarInput) else cast(Tensor, arg).name
            name = fresh_name(name, taken) if name in taken else name
            params.append((name, value.type))
            taken.add(name)
        elif (size := as_expr(arg).name) is not None:
            params.append((size, IndexType()))
        else:
            raise TenloomError(f"a kernel's argument is a tensor or a var, not '{arg}'")
    return params
