"""`IRModule`, where TVM keeps it."""

from ..frontend.module import IRModule

__all__ = ["IRModule"]
