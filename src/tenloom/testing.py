"""Support for testing packages that extend tenloom."""

from .tools.testing import configure_lit

__all__ = ["configure_lit"]
