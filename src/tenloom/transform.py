"""Running passes on an `IRModule`, and choosing among them."""

from .frontend.transform import Pass, Sequential
from .passes.context import PassContext

__all__ = ["Pass", "PassContext", "Sequential"]
