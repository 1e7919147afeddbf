"""Relax's passes. Those on graphs are Relay's, as one definition serves both dialects."""

from ..frontend.relax.rewriting import FusionPattern, PatternCheckContext
from ..frontend.relax.transform import FuseOpsByPattern, LegalizeOps
from ..frontend.relay.transform import (
    DeadCodeElimination,
    EliminateCommonSubexpr,
    FoldConstant,
    FuseOps,
    LambdaLift,
)

__all__ = [
    "DeadCodeElimination",
    "EliminateCommonSubexpr",
    "FoldConstant",
    "FuseOps",
    "FuseOpsByPattern",
    "FusionPattern",
    "LambdaLift",
    "LegalizeOps",
    "PatternCheckContext",
]
