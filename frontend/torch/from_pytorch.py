"""`from_pytorch`: every form of a PyTorch model becomes an `ExportedProgram`, which is imported."""

from __future__ import annotations

import zipfile
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.export import ExportedProgram
from torch.utils._pytree import tree_leaves

from ...dialects import relay
from ...dialects.state import StateRequest, declare_state, pairs_of
from ...runtime.errors import TenloomError
from ..ir.module import IRModule
from .examples import Arguments, as_arguments, described, is_input_infos
from .failures import explained
from .importer import import_program, is_parameter, weights_of
from .state import check_history, watching
from .tensors import array_of
from .torchscript import Script, export_script, traced_dtypes

InputInfos = Sequence[tuple[str, Any]]


def from_pytorch(
    model: torch.nn.Module | Script | ExportedProgram | str | PathLike[str],
    example_inputs: Any = None,
    *,
    input_infos: InputInfos | None = None,
    dynamic_shapes: Any = None,
    freeze_params: bool = True,
    state: StateRequest = False,
) -> tuple[IRModule, dict[str, np.ndarray]]:
    """The Relay module for a PyTorch model, and its parameters, as `from_onnx` gives them.

    An `nn.Module` or TorchScript needs `example_inputs`: a tensor, or a sequence or dictionary of
    arguments. TVM's `input_infos`, such as `[("x", (1, 8))]`, can stand in their place.
    `dynamic_shapes` is as for `torch.export.export`. An `ExportedProgram` needs none of these.
    A path is that of a saved `ExportedProgram` (`.pt2`) or of saved TorchScript.
    With `state`, the buffers that the model changes are kept between calls, and so are any inputs
    that it pairs with results, as for `tenloom.compile`.
    """
    if input_infos is None and is_input_infos(example_inputs):
        input_infos = example_inputs
    elif input_infos is not None and not is_input_infos(input_infos):
        raise TenloomError("input_infos must list names and shapes, as [('x', (1, 8))] does")
    input_names: list[str] = []
    if input_infos is not None:
        dtypes = traced_dtypes(model)
        example_inputs = [
            described(info, dtypes.get(place, "float32"))
            for place, (_, info) in enumerate(input_infos)
        ]
        input_names = _flat_names([name for name, _ in input_infos], example_inputs)
    program = exported(model, example_inputs, dynamic_shapes)
    module = import_program(program, freeze_params, keep_buffers=state is not False)

    (main,) = relay.graph_functions(module)
    weights = weights_of(program)
    placeholders = program.graph.find_nodes(op="placeholder")
    inputs = [it.name for it in placeholders if is_parameter(it) and it.name not in weights]
    if input_names and len(input_names) != len(inputs):
        raise TenloomError(f"the model has {len(inputs)} inputs, but {len(input_names)} are named")
    paths = {spec.arg.name: str(spec.target) for spec in program.graph_signature.input_specs}
    others = main.names[len(inputs) :]
    main.set_names([*(input_names or inputs), *(paths.get(name, name) for name in others)])
    declare_state(main, state)
    kept = {it.input for it in pairs_of(main)}
    passed = [] if freeze_params else [name for name in weights if paths[name] not in kept]
    return IRModule(module), {paths[name]: array_of(weights[name]).copy() for name in passed}


def _flat_names(names: Sequence[str], examples: Sequence[object]) -> list[str]:
    """The tensors in a nested input `x` are `x_0`, `x_1` and so on."""
    flat: list[str] = []
    for name, example in zip(names, examples, strict=True):
        count = len(tree_leaves(example))
        is_nested = not isinstance(example, torch.Tensor)
        flat += [f"{name}_{index}" for index in range(count)] if is_nested else [name]
    return flat


def exported(model: object, example_inputs: object, dynamic_shapes: Any) -> ExportedProgram:
    """`model` as PyTorch exports it. Nested inputs and outputs are flattened."""
    if isinstance(model, str | PathLike):
        model = _loaded(str(model))
    if isinstance(model, ExportedProgram):
        return model
    if not isinstance(model, torch.nn.Module | Script):
        raise TenloomError(
            "expected an nn.Module, an ExportedProgram, TorchScript or the path of a file, "
            f"not {type(model).__name__}"
        )
    if example_inputs is None:
        raise TenloomError(
            "an nn.Module needs example inputs", notes=["use from_pytorch(model, (x,))"]
        )
    arguments = as_arguments(example_inputs)
    with explained("PyTorch cannot export the model"), torch.no_grad():
        if not isinstance(model, Script):
            return _export_module(model, arguments, dynamic_shapes)
        if dynamic_shapes is not None:
            note = "for dynamic_shapes, give the nn.Module itself"
            raise TenloomError("TorchScript is imported for fixed shapes", notes=[note])
        return export_script(model, arguments)


def _export_module(
    model: torch.nn.Module, arguments: Arguments, dynamic_shapes: Any
) -> ExportedProgram:
    with watching(model) as assigned:
        program = torch.export.export(model, *arguments, dynamic_shapes=dynamic_shapes)
    if assigned:
        check_history(model, arguments, assigned)
    return program


def _loaded(path: str) -> ExportedProgram | Script:
    """Both formats are ZIP archives, in which only TorchScript's has this file."""
    with explained(f"cannot read '{path}' as a PyTorch model"):
        with zipfile.ZipFile(path) as archive:
            names = {name.partition("/")[2] for name in archive.namelist()}
        if "constants.pkl" in names:
            return torch.jit.load(path, map_location="cpu")
        if "data.pkl" in names:
            raise ValueError("it is from torch.save, not torch.export.save or torch.jit.save")
        with Path(path).open("rb") as file:
            return torch.export.load(file)
