"""Running a model by setting its inputs and getting its outputs."""

from ..runtime.graph_executor import GraphModule, create

__all__ = ["GraphModule", "create"]
