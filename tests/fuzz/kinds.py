"""Every kind of trial, and its share of a run. The cheaper programs come more often."""

from importlib.util import find_spec

from . import importers, parsers, programs

KINDS = {
    "graph": (programs.check_graph, 10),
    "operator": (programs.check_operator, 10),
    "control-flow": (programs.check_control_flow, 1),
    "schedule": (programs.check_schedule, 1),
    "onnx": (importers.Onnx.check, 6),
    "relay-text": (parsers.check_relay_text, 10),
    "mxnet-files": (parsers.check_mxnet_files, 5),
    "ptx": (parsers.check_ptx, 3),
    "saved-model": (parsers.check_saved_model, 5),
}
if find_spec("torch"):
    KINDS |= {"pytorch": (importers.PyTorch.check, 2), "mxnet": (importers.MXNet.check, 1)}
