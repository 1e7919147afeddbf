"""Compiling an ONNX model, once or for each value of the inputs that decide its shapes."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from ...dialects.relay import Tensor
from ...dialects.state import StateRequest
from ...frontend.onnx.importer import SpecializationNeededError, import_model
from ...frontend.onnx.loading import ModelFile
from ...passes.target import Target
from ...runtime.arguments import as_array, bind_symbols, in_order
from ...runtime.errors import TenloomError
from ...runtime.model import Callee, Model
from ...runtime.shapes import Shapes
from ...runtime.signature import Parameter, Signature
from ..compiler import compile_module
from ..progress import progress
from ..workers import Workers
from .first_call import DeferredFunction, DeferredModel


def compile_onnx(
    source: object,
    target: Target,
    shapes: Shapes | None,
    workers: Workers | None = None,
    state: StateRequest = False,
) -> Model:
    """Compile an `onnx.ModelProto`, or the model at a path."""
    with progress() as report:
        report("importing the ONNX model")
        file = ModelFile.open(source)
        try:
            module = import_model(file, shapes, state=state)
        except SpecializationNeededError as need:
            function = _ByDecidingInputs(file, target, shapes or {}, need)
            return DeferredModel({"main": function}, str(target), function.refuse)
        del file  # Its copy of the weights is not needed again.
        return compile_module(module, target, report, workers)


class _ByDecidingInputs(DeferredFunction[Callee]):
    """Has a variant for each value of the inputs that decide the model's shapes."""

    name = "main"

    def __init__(
        self, file: ModelFile, target: Target, shapes: Shapes, need: SpecializationNeededError
    ) -> None:
        super().__init__()
        self.signature = Signature(tuple(map(_parameter, need.inputs, need.inputs.values())))
        self._file, self._target, self._shapes, self._need = file.copy(), target, shapes, need
        self._values, self._needs_shapes = set(need.values), bool(need.sizes)

    def resolve(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Callee, list[Any]]:
        parameters = self.signature.arguments
        arrays = list(map(as_array, parameters, in_order(self.name, parameters, args, kwargs)))
        bind_symbols(parameters, arrays)
        inputs = {it.name: array for it, array in zip(parameters, arrays, strict=True)}
        # One decision can uncover the next, so importing is tried until nothing is missing.
        while True:
            values = {name: inputs[name] for name in sorted(self._values)}
            shapes = {name: array.shape for name, array in inputs.items() if self._needs_shapes}
            key = (*((name, it.tobytes()) for name, it in values.items()), *shapes.values())
            try:
                variant = self.variant(key, functools.partial(self._compile, shapes, values))
            except SpecializationNeededError as need:
                self._values = self._values | need.values
                self._needs_shapes |= bool(need.sizes)
            else:
                return variant, [inputs[it.name] for it in variant.signature.arguments]

    def _compile(self, shapes: Shapes, values: dict[str, np.ndarray]) -> Callee:
        with progress() as report:
            module = import_model(self._file, shapes or self._shapes, values)
            return compile_module(module, self._target, report)["main"]

    def refuse(self) -> NoReturn:
        """There is no one program to show or save."""
        message = f"the model is compiled anew as it is called, since {self._need.message}"
        raise TenloomError(message, self._need.location, self._need.notes[1:])


def _parameter(name: str, tensor: Tensor) -> Parameter:
    shape = tuple(str(size) if size.constant is None else size.constant for size in tensor.shape)
    return Parameter("input", name, tensor.dtype, shape)
