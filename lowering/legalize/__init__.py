"""From operators to kernels: the table of loop forms, and the pass that applies it."""

from .table import LOOP_FORMS, LoopForm, register_loop_form

__all__ = ["LOOP_FORMS", "LoopForm", "register_loop_form"]
