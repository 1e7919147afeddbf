"""Visiting and rebuilding the statements of a kernel."""

from ..frontend.tir.statements import ir_transform, post_order_visit, substitute

__all__ = ["ir_transform", "post_order_visit", "substitute"]
