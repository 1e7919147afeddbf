"""The pass that applies every exact simplification."""

from __future__ import annotations

from ..patterns import RuleSet
from .rule_pass import RulePass
from .simplify_algebra import ALGEBRA
from .simplify_shapes import SHAPES
from .simplify_sizes import SIZES


class SimplifyExpr(RulePass):
    """Apply exact algebraic identities, and merge transposes and reshapes."""

    name = "simplify-expr"
    rules = RuleSet(ALGEBRA, SHAPES, SIZES)
