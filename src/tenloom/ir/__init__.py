"""Modules, and comparing programs."""

from ..frontend.equality import assert_structural_equal, structural_equal
from ..frontend.module import IRModule
from ..frontend.relay.expr import Op
from . import module

__all__ = ["IRModule", "Op", "assert_structural_equal", "module", "structural_equal"]
