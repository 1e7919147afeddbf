"""Import of ONNX models. It needs the `onnx` extra."""

from importlib.util import find_spec

from ...runtime.errors import TenloomError

if find_spec("onnx") is None:
    raise TenloomError(
        "reading an ONNX model needs the package 'onnx'",
        notes=["""in tenloom's source folder, run: pip install ".[onnx]\""""],
    )
