"""Passes with faults, for the tests of tenloom-opt."""

from xdsl.dialects import arith
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from tenloom.passes.patterns import RuleSet, captures, ops, rule

x, y = captures("x y")


@rule(ops.nn.relu(ops.add(x, y)))
def distribute_relu(x, y):
    return ops.add(ops.nn.relu(x), ops.nn.relu(y))


@rule(ops.negative(ops.negative(x)))
def cancel_negations(x):
    return x


DistributeRelu = RuleSet(distribute_relu).as_pass("distribute-relu", "Is wrong on purpose.")
CancelNegations = RuleSet(cancel_negations).as_pass("cancel-negations")


class SwapOperands(ModulePass):
    """Takes subtraction to be commutative."""

    name = "swap-operands"

    def apply(self, ctx, op):
        for inner in op.walk():
            if isinstance(inner, arith.SubfOp):
                inner.operands = inner.operands[::-1]


class SinkFirstOp(ModulePass):
    """Moves a definition below its use."""

    name = "sink-first-op"

    def apply(self, ctx, op):
        block = op.body.block.first_op.regions[0].block
        first = block.detach_op(block.first_op)
        block.insert_op_before(first, block.last_op)


class Crash(ModulePass):
    """Raises an exception that is no diagnostic."""

    name = "crash"

    def apply(self, ctx, op):
        Rewriter.erase_op(op.body.block.first_op)
        raise KeyError("no such thing")
