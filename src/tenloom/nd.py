"""Arrays and devices, under TVM's names."""

from .runtime.ndarray import Device, NDArray, array, cpu, device, empty, from_dlpack

__all__ = ["Device", "NDArray", "array", "cpu", "device", "empty", "from_dlpack"]
