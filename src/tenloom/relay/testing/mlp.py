"""A perceptron with random weights."""

from ...frontend.transform.workloads import mlp as get_workload

__all__ = ["get_workload"]
