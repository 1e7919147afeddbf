"""Running passes on an `IRModule`, writing them, and choosing among them."""

from .frontend.transform.passes import Pass, PassInfo, Sequential
from .frontend.transform.python_passes import PrintIR, module_pass
from .passes.manager.context import PassContext

__all__ = ["Pass", "PassContext", "PassInfo", "PrintIR", "Sequential", "module_pass"]
