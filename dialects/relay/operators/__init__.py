"""The operators, by family. Importing a family registers its operators."""

from . import elementwise

__all__ = ["elementwise"]
