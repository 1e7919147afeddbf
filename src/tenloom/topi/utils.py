"""Fixed sizes as Python's integers."""

from ..frontend.te.scalars import get_const_int, get_const_tuple

__all__ = ["get_const_int", "get_const_tuple"]
