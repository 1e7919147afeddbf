"""The older name of `graph_executor`."""

from ..runtime.graph_executor import GraphModule, create

__all__ = ["GraphModule", "create"]
