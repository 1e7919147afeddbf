"""`tenloom-opt`: read IR, run passes, print IR."""

from .driver import main

__all__ = ["main"]
