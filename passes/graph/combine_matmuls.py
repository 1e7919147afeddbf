"""Combining products of one tensor with several constant weights into one wider product."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.passes import ModulePass

from ...dialects.relay import tensor_of
from ...dialects.relay.operators.arithmetic import AddOp
from ...dialects.relay.operators.products import ProductOp
from ...runtime.errors import TenloomError
from ..patterns import RuleSet, captures, is_const, ops, rule
from .fold_constant import evaluate_operator
from .queries import constant_op, optimisable_functions
from .vocabulary import any_of, are_sized, swap_last_axes

(x,) = captures("x")


@dataclass(frozen=True)
class CombineParallelMatmuls(ModulePass):
    """Turn products of one tensor with several constant weights into one product, and slices."""

    name = "combine-parallel-matmuls"

    min_branches: int = 3
    """The fewest products that are worth combining."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if self.min_branches < 2:
            raise TenloomError(f"it takes at least 2 products to combine, not {self.min_branches}")

        @rule(any_of(ProductOp)(x, is_const()), when=lambda root: _is_branch(root.op))
        def combine(root: OpResult) -> dict[SSAValue, SSAValue] | None:
            branches = _siblings(root.op)
            return _combined(branches) if len(branches) >= self.min_branches else None

        rules = RuleSet(combine, evaluate_operator)
        for function in optimisable_functions(op):
            rules.apply(function)


def _is_branch(op: Operation) -> bool:
    """Whether `op` multiplies the rows of a tensor by a constant matrix of the same dtype."""
    if not isinstance(op, ProductOp) or op.transposes[0] or not are_sized(*op.operands):
        return False
    weight = tensor_of(op.operands[1])
    return bool(constant_op(op.operands[1])) and (weight.ndim, weight.dtype) == (2, op.output.dtype)


def _siblings(op: Operation) -> list[ProductOp]:
    uses = [use for use in op.operands[0].uses if use.index == 0 and _is_branch(use.operation)]
    products = [use.operation for use in reversed(uses) if isinstance(use.operation, ProductOp)]
    dtype = tensor_of(op.results[0]).dtype
    return [it for it in products if it.parent is op.parent and it.output.dtype == dtype]


def _bias_of(product: ProductOp) -> tuple[SSAValue, SSAValue] | None:
    """The constant vector that the only user of `product` adds to it, and the sum."""
    user = product.result.get_user_of_unique_use()
    if not isinstance(user, AddOp) or user.parent is not product.parent:
        return None
    (bias,) = (it for it in user.operands if it is not product.result)
    is_vector = constant_op(bias) and tensor_of(bias).shape == product.output.shape[-1:]
    return (bias, user.result) if is_vector else None


def _combined(branches: list[ProductOp]) -> dict[SSAValue, SSAValue]:
    """A slice of one wide product for each branch, or for its sum with its bias if all have one."""
    weights = [
        swap_last_axes(it.operands[1]) if it.transposes[1] else it.operands[1] for it in branches
    ]
    first = branches[0]
    wide = ops.matmul(
        first.operands[0], ops.concatenate(*weights, axis=1), out_dtype=first.attrs["out_dtype"]
    )
    replaced = [branch.result for branch in branches]
    biases = [found for branch in branches if (found := _bias_of(branch))]
    if len(biases) == len(branches):
        wide = ops.add(wide, ops.concatenate(*(bias for bias, _ in biases)))
        replaced = [total for _, total in biases]

    slices: dict[SSAValue, SSAValue] = {}
    start = 0
    for value in replaced:
        width = int(tensor_of(value).shape[-1])
        slices[value] = ops.slice(wide, starts=[start], sizes=[width], axes=[-1])
        start += width
    return slices
