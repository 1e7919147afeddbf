"""Visiting and rebuilding Relay expressions."""

from ..frontend.relay.expr_functor import ExprFunctor, ExprMutator, ExprVisitor

__all__ = ["ExprFunctor", "ExprMutator", "ExprVisitor"]
