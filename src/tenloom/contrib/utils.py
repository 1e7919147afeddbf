"""Temporary folders."""

from ..driver.adapters.files import TempDirectory as tempdir

__all__ = ["tempdir"]
