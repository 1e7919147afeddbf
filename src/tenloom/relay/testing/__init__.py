"""Networks with random weights, and running a pass on an expression."""

from ...frontend.transform.workloads import create_workload, run_infer_type, run_opt_pass
from . import mlp, resnet

__all__ = ["create_workload", "mlp", "resnet", "run_infer_type", "run_opt_pass"]
