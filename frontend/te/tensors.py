"""TVM's ways to declare tensors and to gather them into a kernel."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.rewriter import Rewriter

from ...dialects import tir
from ...dialects.text import caller_location, verify
from ...lowering import te
from ...lowering.te.builder import Sizes
from ...passes.tir.structure import find_all
from ...runtime.callers import as_list, misuse, require_function
from ...runtime.errors import TenloomError
from ..tir.ir_builder import Statements
from ..tir.prim_func import PrimFunc


def compute(
    shape: Sizes,
    fcompute: Callable[..., te.Operand | Sequence[te.Operand]],
    name: str = "compute",
    tag: str = "",
    attrs: object = None,
) -> Any:
    """The tensor whose elements are `fcompute(*indices)`, or several if that returns a tuple.

    `tag` and `attrs` have no effect: default schedules go by what a stage reads.
    """
    try:
        return te.compute(shape, fcompute, name)
    except TenloomError as error:
        error.location = error.location or caller_location()
        raise


def extern(
    shape: Any,
    inputs: Sequence[te.Tensor],
    fcompute: Callable[[list[te.Tensor], list[te.Tensor]], Statements | te.PrimExpr],
    name: str = "extern",
    dtype: str | list[str] | tuple[str, ...] | None = None,
    tag: str = "",
) -> Any:
    """Tensors that statements fill: `fcompute(inputs, outputs)` gives a call or a builder's work.

    A list of shapes gives several outputs. Their dtype is the inputs' unless it is given.
    """
    require_function(fcompute, "the body of an extern")
    shapes: list[Any] = [shape]
    if isinstance(shape, Sequence) and any(isinstance(it, Sequence) for it in shape):
        shapes = list(shape)
    dtype = dtype or _common_dtype(inputs)
    dtypes = list(dtype) if isinstance(dtype, list | tuple) else [dtype] * len(shapes)
    if len(dtypes) != len(shapes):
        raise TenloomError(f"'{name}' has {len(shapes)} shapes but {len(dtypes)} dtypes")

    def write(builder: te.KernelBuilder, *outputs: te.Tensor) -> None:
        Statements.of(fcompute(list(inputs), list(outputs))).append_to(builder.block)
        # A call that is given an input is taken to leave it alone.
        read_only = {each.value for each in inputs}
        for call in find_all(builder.block, tir.CallOp):
            for store in find_all(call, tir.StoreOp):
                if store.buffer in read_only:
                    Rewriter.erase_op(store)

    outputs = te.imperative(list(zip(shapes, dtypes, strict=True)), write, name)
    return outputs[0] if len(outputs) == 1 else outputs


def _common_dtype(inputs: Sequence[te.Tensor]) -> str:
    if len(dtypes := {tensor.dtype for tensor in inputs}) != 1:
        raise misuse("extern needs a dtype unless its inputs share one")
    return dtypes.pop()


def create_prim_func(
    ops: Sequence[te.Tensor | te.PrimExpr], index_dtype_override: str | None = None
) -> PrimFunc:
    """The kernel whose parameters are `ops`: its inputs, its outputs and any other sizes.

    Indices have 64 bits, whatever `index_dtype_override` says.
    """
    func = te.create_func([ops] if isinstance(ops, te.Tensor) else as_list(ops, "tensors"))
    verify(func)
    return PrimFunc.from_op(func)
