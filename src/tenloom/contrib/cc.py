"""Linking with the system's C compiler."""

from ..driver.adapters.files import create_shared

__all__ = ["create_shared"]
