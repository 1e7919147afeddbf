"""The back end of `torch.compile(model, backend="tenloom")`, for inference."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.fx import GraphModule

from ...passes.context import PassContext
from ...passes.target import Target
from ...runtime.errors import TenloomError
from ...runtime.model import Model
from ..onnx.specialization import compile_onnx
from .importer import to_onnx


def compile_graph(
    graph: GraphModule, example_inputs: Sequence[Any], options: Mapping[str, Any] | None = None
) -> Callable[..., Sequence[Any]]:
    """A function that runs a graph that Dynamo captured. The only option is `target`."""
    if unknown := set(options or ()) - {"target"}:
        raise TenloomError(f"unknown option '{min(unknown)}'", notes=["the only one is 'target'"])
    return _CompiledGraph(graph, Target.parse((options or {}).get("target")))


class _CompiledGraph:
    """Exporting cannot run inside Dynamo, so a graph is compiled at its first call.

    Dynamo passes weights as tensors and symbolic sizes as integers. A size that is a dimension of
    a tensor stays symbolic, and there is a model for each value of any other number.
    """

    def __init__(self, graph: GraphModule, target: Target) -> None:
        self.graph, self.target, self.context = graph, target, PassContext.current()
        examples = [node.meta["example_value"] for node in graph.graph.find_nodes(op="placeholder")]
        self.tensors = [i for i, it in enumerate(examples) if isinstance(it, torch.Tensor)]
        self.dynamic_shapes: list[dict[int, Any]] = [{} for _ in self.tensors]
        dimensions: dict[str, tuple[int, int]] = {}
        for index, position in enumerate(self.tensors):
            for axis, size in enumerate(examples[position].shape):
                if isinstance(size, torch.SymInt) and not size.node.expr.is_number:
                    self.dynamic_shapes[index][axis] = torch.export.Dim.AUTO
                    dimensions.setdefault(str(size), (index, axis))
        numbers = {i: str(it) for i, it in enumerate(examples) if i not in self.tensors}
        self.sizes = {i: dimensions[name] for i, name in numbers.items() if name in dimensions}
        self.others = [position for position in numbers if position not in self.sizes]
        self.models: dict[tuple[Any, ...], Model] = {}

    def __call__(self, *args: Any) -> Sequence[Any]:
        tensors = [args[position] for position in self.tensors]
        numbers = tuple(args[position] for position in self.others)
        if numbers not in self.models:
            self.models[numbers] = self._compile(tensors, numbers)
        results = _Inference.apply(self.models[numbers], *tensors)
        outputs = self.graph.graph.output_node().args[0]
        return list(map(_like_output, results, outputs))  # pyright: ignore

    def _compile(self, tensors: Sequence[torch.Tensor], numbers: Sequence[Any]) -> Model:
        module = _OfTensors(self, dict(zip(self.others, numbers, strict=True))).train(False)
        examples = [tensor.detach().clone() for tensor in tensors]
        with torch.no_grad():
            proto = to_onnx(module, (examples,), (self.dynamic_shapes,))
        with self.context:
            return compile_onnx(proto, self.target, None)


class _OfTensors(torch.nn.Module):
    """The graph as a function of its tensors alone."""

    def __init__(self, compiled: _CompiledGraph, numbers: Mapping[int, Any]) -> None:
        super().__init__()
        self.graph, self.numbers = compiled.graph, numbers
        self.tensors, self.sizes = compiled.tensors, compiled.sizes

    def forward(self, tensors: Sequence[torch.Tensor]) -> Any:
        args = {**self.numbers, **dict(zip(self.tensors, tensors, strict=True))}
        args |= {place: tensors[index].shape[axis] for place, (index, axis) in self.sizes.items()}
        return self.graph(*(args[position] for position in sorted(args)))


def _like_output(result: torch.Tensor, output: torch.fx.Node) -> Any:
    """A graph may return a size as well as tensors."""
    return result if isinstance(output.meta["example_value"], torch.Tensor) else result.item()


class _Inference(torch.autograd.Function):
    """Runs a model, such that asking for a gradient through it is an error and not a zero."""

    @staticmethod
    def forward(ctx: Any, model: Model, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        results = model(*(tensor.detach().numpy() for tensor in tensors))
        return tuple(map(torch.from_numpy, results if isinstance(results, tuple) else [results]))

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> Any:
        raise TenloomError("the tenloom back end is for inference, and computes no gradients")
