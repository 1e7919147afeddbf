"""The NVIDIA GPUs that tenloom generates code for, and what one launch may ask of them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from .processors import KIB


@dataclass(frozen=True)
class Gpu:
    """An architecture. Its PTX also runs on every later one, so these limits hold for those too."""

    capability: int
    """The compute capability without its point: 80 for `sm_80`."""

    warp_size: ClassVar[int] = 32
    max_threads: ClassVar[int] = 1024
    """In one block."""
    max_block: ClassVar[tuple[int, int, int]] = (1024, 1024, 64)
    max_grid: ClassVar[tuple[int, int, int]] = (2**31 - 1, 65535, 65535)
    shared_bytes: ClassVar[int] = 48 * KIB
    """The shared memory that a block may declare."""

    @property
    def arch(self) -> str:
        return f"sm_{self.capability}"


GPUS = {gpu.arch: gpu for gpu in map(Gpu, (75, 80, 86, 87, 89, 90, 100, 120))}
DEFAULT_ARCH = "sm_80"
"""The first with bfloat16 and asynchronous copies. It does not depend on the GPU at hand."""
