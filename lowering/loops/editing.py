"""Small edits that the back end's single-walk passes make without a rewrite driver."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import IntegerAttr, ModuleOp, UnknownLoc
from xdsl.ir import Block, Operation, SSAValue

from ...dialects.upstream import gpu

VIEWS = {
    f"memref.{name}"
    for name in (
        *("view", "subview", "cast", "reinterpret_cast"),
        *("collapse_shape", "expand_shape", "assume_alignment"),
    )
}


_VECTOR_ARITHMETIC = ("vector.step", "vector.broadcast", "vector.create_mask", "vector.reduction")


def viewed(value: SSAValue) -> SSAValue:
    """The memref whose memory `value` has."""
    while isinstance(op := value.owner, Operation) and op.name in VIEWS:
        value = op.operands[0]
    return value


def defined_functions(module: ModuleOp) -> list[func.FuncOp]:
    """The `func.func`s that have a body."""
    return [op for op in module.ops if isinstance(op, func.FuncOp) and op.body.first_block]


def device_functions(module: ModuleOp) -> list[gpu.FuncOp]:
    """The kernels in the module's `gpu.module`s."""
    inner = (op for each in module.ops if isinstance(each, gpu.ModuleOp) for op in each.body.ops)
    return [op for op in inner if isinstance(op, gpu.FuncOp)]


def integer_constant(value: SSAValue) -> int | None:
    """The value of an `arith.constant` integer or index."""
    owner = value.owner
    if isinstance(owner, arith.ConstantOp) and isinstance(owner.value, IntegerAttr):
        return owner.value.value.data
    return None


def is_invariant(op: Operation, fixed: Container[SSAValue]) -> bool:
    """Whether `op` only computes one value from `fixed` ones."""
    is_arithmetic = op.name.startswith("arith.") or op.name in _VECTOR_ARITHMETIC
    return is_arithmetic and len(op.results) == 1 and all(it in fixed for it in op.operands)


def insert_before(anchor: Operation, op: Operation) -> Operation:
    """Put `op` before `anchor`, with its location."""
    assert anchor.parent is not None
    op.location = anchor.location
    anchor.parent.insert_op_before(op, anchor)
    return op


def locate_new_ops(block: Block, last_old: Operation | None, source: Operation) -> None:
    """Give the location of `source` to the ops of `block` after `last_old` that have none."""
    op = block.first_op if last_old is None else last_old.next_op
    while op is not None:
        if isinstance(op.location, UnknownLoc):
            op.location = source.location
        op = op.next_op


def substitute(old: Iterable[SSAValue], new: Iterable[SSAValue]) -> None:
    for before, after in zip(old, new, strict=True):
        before.replace_all_uses_with(after)


def replace(op: Operation, values: Sequence[SSAValue] = ()) -> None:
    """Erase `op`, and use `values` for its results."""
    substitute(op.results, values)
    op.detach()
    op.drop_all_references()


def terminator(block: Block) -> Operation:
    assert block.last_op is not None
    return block.last_op


def move_body(source: Block, arguments: Sequence[SSAValue], anchor: Operation) -> list[SSAValue]:
    """Move a block's ops before `anchor`, and give what its terminator would have yielded."""
    assert anchor.parent is not None
    substitute(source.args, arguments)
    *ops, last = source.ops
    for op in ops:
        op.detach()
        anchor.parent.insert_op_before(op, anchor)
    return list(last.operands)
