"""Visiting and rebuilding Relax functions."""

from ..frontend.ir.expr_functor import PyExprMutator, PyExprVisitor, mutator, visitor

__all__ = ["PyExprMutator", "PyExprVisitor", "mutator", "visitor"]
