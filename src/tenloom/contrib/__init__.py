"""TVM's graph executor, under both of its names, and its tools for files."""

from ..frontend.absent import absent as _absent
from . import cc, graph_executor, graph_runtime, utils

__all__ = ["cc", "graph_executor", "graph_runtime", "utils"]
__getattr__ = _absent(__name__)
