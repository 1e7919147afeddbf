"""Gathering stages into a kernel."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from xdsl.dialects.builtin import IndexType, StringAttr
from xdsl.ir import Attribute, SSAValue

from ...dialects import tir
from ...dialects.symbolic import Expr, as_expr, fresh_name
from ...dialects.text import locate_at_caller
from ...dialects.tir import scope
from ...runtime.errors import TenloomError
from .expr import PrimExpr
from .tensor import Stage, Tensor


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
    buffers: dict[SSAValue, SSAValue] = {
        arg.value: param
        for arg, param in zip(args, func.body.args, strict=True)
        if isinstance(arg, Tensor)
    }
    stages = stages_of(tensors)
    for tensor in (each for stage in stages for each in stage.outputs if each.value not in buffers):
        if tensor.op.statements is None:
            raise TenloomError(
                f"the kernel reads '{tensor.name}', which is not among its arguments"
            )
        func.body.add_op(alloc := tir.AllocOp(tensor.value.type, name=tensor.name))
        buffers[tensor.value] = alloc.buffer
    labels: set[str] = set()
    for stage in stages:
        for statement in stage.statements.ops if stage.statements is not None else ():
            func.body.add_op(nest := statement.clone(buffers))
            scope.avoid_capture(nest, func.symbols)
            block = next(op for op in nest.walk() if isinstance(op, tir.BlockOp))
            if block.label in labels:
                block.block_name = StringAttr(fresh_name(block.label, labels))
            labels.add(block.label)
    return func


def _params(args: Sequence[Tensor | PrimExpr | Expr]) -> list[tuple[str, Attribute]]:
    sizes = [as_expr(arg) for arg in args if not isinstance(arg, Tensor)]
    taken = {name for size in sizes for name in size.symbols}
    params: list[tuple[str, Attribute]] = []
    for arg in args:
        if isinstance(arg, Tensor):
            name = fresh_name(arg.name, taken) if arg.name in taken else arg.name
            params.append((name, arg.value.type))
            taken.add(name)
        elif (size := as_expr(arg).name) is not None:
            params.append((size, IndexType()))
        else:
            raise TenloomError(f"a kernel's argument is a tensor or a var, not '{arg}'")
    return params
