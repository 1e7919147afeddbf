"""A user's file of rules."""

from tenloom.passes.patterns import captures, ops, rule

(x,) = captures("x")


@rule(ops.abs(ops.abs(x)))
def abs_twice(x):
    return ops.abs(x)
