"""The back end of `torch.compile(model, backend="tenloom")`.

AOTAutograd gives functional ATen graphs, forward and backward. It applies their writes to the
inputs and connects their results to autograd.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch._aot_autograd.utils import make_boxed_func
from torch._guards import TracingContext
from torch.fx import GraphModule
from torch.nn.attention import SDPBackend, sdpa_kernel

from ...frontend.torch.decompositions import decompositions
from ...passes.manager.context import PassContext
from ...runtime.errors import TenloomError
from ..dynamo.compiled_stage import IS_WEIGHT, CompiledStage
from ..dynamo.devices import gpu_of, target_for
from ..dynamo.stages import in_stages, is_random


def compile_graph(
    graph: GraphModule,
    example_inputs: Sequence[Any],
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """A function that runs a graph that Dynamo captured.

    The options are `target`, `precision`, and `freeze_params`: whether inference packs the weights.
    On a GPU that is off by default, since a write through `.data` could not be noticed there.
    """
    options = options or {}
    if mode is not None:
        raise TenloomError(f"the tenloom back end has no mode '{mode}'", notes=["leave it out"])
    if unknown := set(options) - {"target", "precision", "freeze_params"}:
        note = "the options are 'target', 'precision' and 'freeze_params'"
        raise TenloomError(f"unknown option '{min(unknown)}'", notes=[note])
    gpu = gpu_of(graph)
    target = target_for(gpu, options.get("target"))
    context = PassContext.current().with_precision(options.get("precision"))

    def compile_aten(module: GraphModule, examples: Sequence[Any]) -> Callable[..., Any]:
        with context:  # A backward graph arrives later, at the first `backward()`.
            staged = in_stages(module, lambda stage: CompiledStage(stage, target))
        return make_boxed_func(staged.forward)

    def compile_inference(module: GraphModule, examples: Sequence[Any]) -> Callable[..., Any]:
        if options.get("freeze_params", gpu is None):
            _mark_weights(module)
        return compile_aten(module, examples)

    backend = aot_autograd(
        fw_compiler=compile_aten,
        inference_compiler=compile_inference,
        decompositions={op: rule for op, rule in decompositions().items() if not is_random(op)},
    )
    # PyTorch's fused attention for CUDA would be traced as opaque operators. We fuse the plain one.
    with sdpa_kernel(SDPBackend.MATH) if gpu else nullcontext():
        return backend(graph, example_inputs)


def _mark_weights(module: GraphModule) -> None:
    """The weights are the parameters and buffers that the graph does not itself change."""
    facts = TracingContext.get().fw_metadata
    assert facts is not None
    placeholders = module.graph.find_nodes(op="placeholder")
    for place in set(facts.static_input_indices) - set(facts.mutated_inp_runtime_indices):
        meta = placeholders[place].meta
        meta[IS_WEIGHT] = isinstance(meta["val"], torch.Tensor)
