"""Support for testing programs, and packages that extend tenloom."""

from .tools.integrations.assertions import assert_allclose
from .tools.integrations.lit import configure_lit

__all__ = ["assert_allclose", "configure_lit"]
