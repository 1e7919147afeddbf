"""Relax's passes."""

from ..frontend.relax.rewriting import FusionPattern, PatternCheckContext
from ..frontend.relax.transform import FuseOpsByPattern, LegalizeOps

__all__ = ["FuseOpsByPattern", "FusionPattern", "LegalizeOps", "PatternCheckContext"]
