"""Comparing programs, where TVM defines it."""

from ..frontend.ir.equality import assert_structural_equal, structural_equal

__all__ = ["assert_structural_equal", "structural_equal"]
