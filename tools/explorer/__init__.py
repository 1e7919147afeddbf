"""One web page that shows a program after each pass."""

from .page import explore

__all__ = ["explore"]
