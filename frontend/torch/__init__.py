"""Import of PyTorch models. It needs the `torch` extra.

PyTorch's own exporter turns a model into ONNX, so no operator is converted a second time here.
"""

from importlib.util import find_spec

from ...runtime.errors import TenloomError

for _package in ("torch", "onnx", "onnxscript"):
    if find_spec(_package) is None:
        raise TenloomError(
            f"importing a PyTorch model needs the package '{_package}'",
            notes=["""in tenloom's source folder, run: pip install ".[torch]\""""],
        )
