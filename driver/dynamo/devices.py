"""Choosing the target by where a graph's tensors are, and passing them without copies."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch.fx import GraphModule

from ...frontend.torch.tensors import dtype_name, from_numpy, to_numpy
from ...passes.target import Target
from ...passes.target.gpu import GPUS
from ...runtime.cuda.api import STREAM_LEGACY
from ...runtime.cuda.arrays import DeviceArray
from ...runtime.cuda.context import Context, Memory, platform
from ...runtime.errors import TenloomError

Array = np.ndarray | DeviceArray


def gpu_of(graph: GraphModule) -> torch.device | None:
    """The GPU that a graph of Dynamo's uses, if it uses one."""
    examples = (node.meta.get("example_value") for node in graph.graph.nodes)
    devices = {it.device for it in examples if isinstance(it, torch.Tensor) and not it.is_cpu}
    if len(devices) > 1 or any(it.type != "cuda" for it in devices):
        raise TenloomError(
            "the tenloom back end needs every tensor to be on the CPU or on one NVIDIA GPU",
            notes=[f"this graph uses {', '.join(sorted(map(str, devices)))}"],
        )
    return next(iter(devices), None)


def target_for(gpu: torch.device | None, asked: str | Target | None) -> Target:
    if gpu is None:
        return Target.parse(asked)
    if asked is None:
        capability = platform().context(gpu.index).capability
        usable = [it.arch for it in GPUS.values() if it.capability <= capability]
        asked = f"cuda -arch={usable[-1] if usable else next(iter(GPUS))}"
    if (target := Target.parse(asked)).device is None:
        note = "leave the target out, or move the tensors to the CPU"
        raise TenloomError(f"the tensors are on {gpu}, but the target is '{target}'", notes=[note])
    return target


def as_arrays(arguments: Sequence[torch.Tensor | float]) -> list[Array]:
    """Views of a call's tensors. Weights are many, so those on a GPU are spared DLPack."""
    arrays: list[Array] = []
    place: tuple[Context, int] | None = None
    for argument in arguments:
        if not isinstance(argument, torch.Tensor):
            arrays.append(np.asarray(argument))
        elif argument.is_cpu:
            arrays.append(to_numpy(argument))
        else:
            place = place or _place_of(argument.device)
            context, stream = place
            dense = argument.resolve_neg().contiguous()
            memory = Memory(context, dense.data_ptr(), stream, lender=dense)
            arrays.append(DeviceArray(memory, tuple(dense.shape), dtype_name(dense)))
    return arrays


def _place_of(gpu: torch.device) -> tuple[Context, int]:
    stream = torch.cuda.current_stream(gpu).cuda_stream or STREAM_LEGACY
    return platform().context(gpu.index), stream


def as_torch(
    result: Array, axes: list[int] | None, device: torch.device | None
) -> torch.Tensor | float:
    """A result, transposed by `axes`, on the device where PyTorch expects it; or a number."""
    if axes is None:
        return np.asarray(result).item()
    if isinstance(result, DeviceArray):
        return torch.from_dlpack(result).permute(axes).to(device)
    tensor = from_numpy(result.transpose(axes))
    return tensor if device is None or device.type == "cpu" else tensor.to(device)
