"""Finding the kind of device that a name or another library's tensor stands for."""

from __future__ import annotations

from . import ndarray
from .cuda import arrays
from .cuda.dlpack import ordinal_of
from .dlpack import Capsule
from .errors import TenloomError
from .ndarray import Device, NDArray, cpu


def device(dev_type: object, dev_id: int = 0) -> Device:
    """The device that runs code for a target such as `llvm`, or that is named `cpu` or `cuda`."""
    if isinstance(dev_type, Device):
        return dev_type
    match str(dev_type).split()[:1]:
        case ["llvm" | "cpu"]:
            return cpu()
        case ["cuda"]:
            return arrays.cuda(dev_id)
    raise TenloomError(f"unknown device '{dev_type}'", notes=["tenloom runs on 'cpu' and 'cuda'"])


context = device


def from_dlpack(tensor: object) -> NDArray:
    """An array that shares the memory of a DLPack tensor or capsule, such as one of PyTorch."""
    if type(tensor).__name__ == "PyCapsule":
        tensor = Capsule(tensor)
    try:
        ordinal = ordinal_of(tensor)
    except BufferError as error:
        raise TenloomError(f"cannot share this tensor's memory: {error}") from None
    if ordinal is not None:
        return arrays.from_dlpack(tensor, ordinal)
    return ndarray.from_dlpack(tensor)
