"""The CUDA driver's functions and constants, as `cuda.h` declares them.

NVIDIA's `cuda-bindings` is not used. It binds the one `libcuda` of the process for good, so the
simulator could not stand behind it, and compiled host code needs the functions' addresses anyway.
Here one table of addresses serves Python and compiled code, on a GPU and on the simulator.
`tests/cuda/test_header.py` compares all of this with the header.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from ctypes import c_char_p, c_float, c_int, c_size_t, c_ubyte, c_uint, c_uint64, c_ushort, c_void_p
from enum import IntEnum
from typing import Any, NamedTuple

from ..errors import TenloomError

MIN_VERSION = 12000
"""CUDA 12.0, which came with the drivers of release 525."""

STREAM_LEGACY = 1
STREAM_NON_BLOCKING = 1
STREAM_CAPTURE_MODE_RELAXED = 2
EVENT_DISABLE_TIMING = 2
MEM_ALLOCATION_TYPE_PINNED = 1
MEM_LOCATION_TYPE_DEVICE = 1
MEMPOOL_ATTR_RELEASE_THRESHOLD = 4
JIT_ERROR_LOG_BUFFER = 5
JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6


class DeviceAttribute(IntEnum):
    CLOCK_RATE = 13
    MULTIPROCESSOR_COUNT = 16
    MEMORY_CLOCK_RATE = 36
    GLOBAL_MEMORY_BUS_WIDTH = 37
    COMPUTE_CAPABILITY_MAJOR = 75
    COMPUTE_CAPABILITY_MINOR = 76
    MEMORY_POOLS_SUPPORTED = 115


class Error(IntEnum):
    INVALID_VALUE = 1
    OUT_OF_MEMORY = 2
    NOT_INITIALIZED = 3
    STUB_LIBRARY = 34
    NO_DEVICE = 100
    INVALID_DEVICE = 101
    INVALID_CONTEXT = 201
    INVALID_PTX = 218
    JIT_COMPILER_NOT_FOUND = 221
    UNSUPPORTED_PTX_VERSION = 222
    INVALID_HANDLE = 400
    ILLEGAL_STATE = 401
    NOT_FOUND = 500
    NOT_READY = 600
    ILLEGAL_ADDRESS = 700
    LAUNCH_FAILED = 719
    SYSTEM_DRIVER_MISMATCH = 803
    STREAM_CAPTURE_UNSUPPORTED = 900
    STREAM_CAPTURE_INVALIDATED = 901


class PoolProperties(ctypes.Structure):
    """`CUmemPoolProps`."""

    _fields_ = (
        ("allocType", c_int),
        ("handleTypes", c_int),
        ("location_type", c_int),
        ("location_id", c_int),
        ("win32SecurityAttributes", c_void_p),
        ("maxSize", c_size_t),
        ("usage", c_ushort),
        ("reserved", c_ubyte * 54),
    )


CType = type["ctypes._SimpleCData[Any]"]


class Out(NamedTuple):
    """A pointer through which a function gives its one result."""

    type: CType


_Handle, _Host, _Address = c_void_p, c_void_p, c_uint64

FUNCTIONS: dict[str, tuple[CType | Out, ...]] = {
    "cuDriverGetVersion": (Out(c_int),),
    "cuInit": (c_uint,),
    "cuGetErrorString": (c_int, Out(c_char_p)),
    "cuDeviceGetCount": (Out(c_int),),
    "cuDeviceGet": (Out(c_int), c_int),
    "cuDeviceGetAttribute": (Out(c_int), c_int, c_int),
    "cuDevicePrimaryCtxRetain": (Out(_Handle), c_int),
    "cuDeviceGraphMemTrim": (c_int,),
    "cuCtxPushCurrent_v2": (_Handle,),
    "cuCtxPopCurrent_v2": (Out(_Handle),),
    "cuCtxSynchronize": (),
    "cuMemPoolCreate": (Out(_Handle), _Host),
    "cuMemPoolSetAttribute": (_Handle, c_int, _Host),
    "cuMemPoolTrimTo": (_Handle, c_size_t),
    "cuMemAllocFromPoolAsync": (Out(_Address), c_size_t, _Handle, _Handle),
    "cuMemFreeAsync": (_Address, _Handle),
    "cuMemcpyHtoDAsync_v2": (_Address, _Host, c_size_t, _Handle),
    "cuMemcpyDtoHAsync_v2": (_Host, _Address, c_size_t, _Handle),
    "cuMemcpyDtoDAsync_v2": (_Address, _Address, c_size_t, _Handle),
    "cuStreamCreate": (Out(_Handle), c_uint),
    "cuStreamSynchronize": (_Handle,),
    "cuStreamWaitEvent": (_Handle, _Handle, c_uint),
    "cuStreamIsCapturing": (_Handle, Out(c_int)),
    "cuStreamBeginCapture_v2": (_Handle, c_int),
    "cuStreamEndCapture": (_Handle, Out(_Handle)),
    "cuEventCreate": (Out(_Handle), c_uint),
    "cuEventRecord": (_Handle, _Handle),
    "cuEventSynchronize": (_Handle,),
    "cuEventElapsedTime": (Out(c_float), _Handle, _Handle),
    "cuEventDestroy_v2": (_Handle,),
    "cuModuleLoadDataEx": (Out(_Handle), c_char_p, c_uint, _Host, _Host),
    "cuModuleGetFunction": (Out(_Handle), _Handle, c_char_p),
    "cuModuleUnload": (_Handle,),
    "cuLaunchKernel": (_Handle, *[c_uint] * 7, _Handle, _Host, _Host),
    "cuGraphInstantiateWithFlags": (Out(_Handle), _Handle, c_uint64),
    "cuGraphLaunch": (_Handle, _Handle),
    "cuGraphDestroy": (_Handle,),
    "cuGraphExecDestroy": (_Handle,),
}
"""The parameters of each function, by its symbol in the library. Each returns a `CUresult`."""

SIMULATE = "or use the simulator: `with tenloom.simulate_cuda():`, or --simulate on a command"
_UPDATE = "install a newer NVIDIA driver, of release 525 or later"
_ADVICE: dict[int, tuple[str, ...]] = {
    Error.OUT_OF_MEMORY: (
        "the GPU has no room: use a smaller batch, or free other models and arrays",
        "nvidia-smi shows what holds its memory",
    ),
    Error.NO_DEVICE: ("check that nvidia-smi shows a GPU, and CUDA_VISIBLE_DEVICES", SIMULATE),
    Error.NOT_INITIALIZED: ("CUDA does not survive a fork: start processes with 'spawn'",),
    Error.STUB_LIBRARY: ("take the toolkit's stubs out of LD_LIBRARY_PATH", SIMULATE),
    Error.SYSTEM_DRIVER_MISMATCH: ("restart the machine, so that it loads the updated driver",),
    Error.JIT_COMPILER_NOT_FOUND: ("install the whole driver, with libnvidia-ptxjitcompiler",),
    Error.UNSUPPORTED_PTX_VERSION: ("install a newer NVIDIA driver, or use an older -arch",),
    Error.ILLEGAL_ADDRESS: ("the simulator shows which access it was: tenloom.simulate_cuda()",),
}


def prototype(name: str) -> Any:
    """The ctypes type of a pointer to a function."""
    types = (ctypes.POINTER(it.type) if isinstance(it, Out) else it for it in FUNCTIONS[name])
    return ctypes.CFUNCTYPE(c_int, *types)


def function_address(function: Any) -> int:
    return ctypes.cast(function, c_void_p).value or 0


class DriverError(TenloomError):
    """A function of the driver has failed."""


class Driver:
    """An initialised driver. `find` gives the address of a symbol."""

    keeps_time = True
    """Whether the time between two events means anything."""

    def __init__(self, find: Callable[[str], int]) -> None:
        self.addresses: dict[str, int] = {}
        self._functions: dict[str, tuple[Any, int, Any]] = {}
        # An old driver lacks some of the other symbols.
        self._bind("cuDriverGetVersion", find)
        self._bind("cuGetErrorString", find)
        if (version := self.call("cuDriverGetVersion")) < MIN_VERSION:
            found = f"{version // 1000}.{version % 1000 // 10}"
            message = f"the NVIDIA driver is too old: it supports CUDA {found}, not 12.0"
            raise TenloomError(message, notes=[_UPDATE, SIMULATE])
        for name in FUNCTIONS:
            self._bind(name, find)
        self.call("cuInit", 0)

    def _bind(self, name: str, find: Callable[[str], int]) -> None:
        self.addresses[name] = find(name)
        outs = ((at, it.type) for at, it in enumerate(FUNCTIONS[name]) if isinstance(it, Out))
        position, out_type = next(outs, (0, None))
        self._functions[name] = prototype(name)(self.addresses[name]), position, out_type

    def call(self, name: str, *args: object) -> Any:
        """Call a function without its `Out` parameter, and give what it leaves there."""
        function, position, out_type = self._functions[name]
        if out_type is None:
            code, out = function(*args), None
        else:
            out = out_type()
            code = function(*args[:position], out, *args[position:])
        if code:
            raise self.error(code, name)
        return None if out is None else out.value

    def error(self, code: int, name: str) -> BaseException:
        """What to raise now that the function `name` has returned `code`."""
        text = c_char_p()
        self._functions["cuGetErrorString"][0](code, text)
        reason = (text.value or b"unknown error").decode(errors="replace")
        return DriverError(f"{reason} (CUDA error {code} in {name})", notes=_ADVICE.get(code, ()))


def system_driver() -> Driver:
    """The driver that is installed on this machine."""
    try:
        library = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        notes = ["install NVIDIA's driver; the CUDA toolkit is not needed", SIMULATE]
        raise TenloomError(f"there is no NVIDIA driver: {error}", notes=notes) from None
    return Driver(lambda name: function_address(library[name]))
