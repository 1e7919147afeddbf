"""A ResNet with random weights."""

from ...frontend.transform.workloads import resnet as get_workload

__all__ = ["get_workload"]
