"""TVM's graph executor, under both of its names."""

from . import graph_executor, graph_runtime

__all__ = ["graph_executor", "graph_runtime"]
