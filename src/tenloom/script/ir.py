"""`I`: the module level of a script."""

from ..frontend.script.module import ir_module

__all__ = ["ir_module"]
