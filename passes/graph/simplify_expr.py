"""The pass that applies every exact simplification."""

from __future__ import annotations

from ..patterns import RuleSet
from .simplify_algebra import ALGEBRA
from .simplify_shapes import SHAPES
from .simplify_sizes import SIZES

SimplifyExpr = RuleSet(ALGEBRA, SHAPES, SIZES).as_pass(
    "simplify-expr", "Apply exact algebraic identities, and merge transposes and reshapes."
)
