"""The pass that applies every exact simplification."""

from __future__ import annotations

from ..patterns import RuleSet
from .canonicalize import (
    broadcast_to_like_is_broadcast_to,
    cast_like_is_cast,
    reshape_like_is_reshape,
)
from .rule_pass import RulePass
from .simplify_algebra import ALGEBRA
from .simplify_shapes import SHAPES
from .simplify_sizes import SIZES


class SimplifyExpr(RulePass):
    """Apply exact algebraic identities, and merge transposes and reshapes."""

    name = "simplify-expr"
    rules = RuleSet(
        ALGEBRA,
        SHAPES,
        SIZES,
        cast_like_is_cast,
        reshape_like_is_reshape,
        broadcast_to_like_is_broadcast_to,
    )
