"""The back end for NVIDIA GPUs: kernels as PTX, inside host code that calls the driver."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from importlib import resources
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from ...passes.target import Target
from ...runtime.cuda.context import platform
from ...runtime.cuda.profiling import nominal_rates
from ...runtime.model import Model
from ...runtime.program import Entry, Program
from ..backend import Backend, Peaks, Step, check_dialects
from ..codegen.machine_code import Unit
from ..cpu.backend import CPU
from . import host
from .host.conversion import embedded_ptx
from .steps import KERNEL_STEPS, TO_NVVM

if TYPE_CHECKING:
    from ...passes.schedule import Schedule
    from ...passes.schedule.sampling import Choices

_GPU = ("func", "arith", "math", "memref", "vector", "scf", "cf", "gpu", "nvgpu", "nvvm", "llvm")


class CudaBackend(Backend):
    def __init__(self) -> None:
        self.algorithms = [Step("pack-quantized-weights", opt_level=1)]
        self.kernel_steps = KERNEL_STEPS
        self.stages = {
            "gpu": [
                Step("link-kernels"),
                Step("affine-to-scf"),
                Step("place-on-device"),
                check_dialects(*_GPU),
            ],
            "nvvm": TO_NVVM,
            "llvm": [Step("gpu-module-to-binary"), Step("gpu-to-llvm"), check_dialects("llvm")],
        }

    def schedule(
        self, sch: Schedule, target: Target, constants: Iterable[SSAValue], choices: Choices
    ) -> None:
        from .schedules.kernel import schedule_kernel  # Slow to import, and often not needed.

        schedule_kernel(sch, target, constants, choices)

    def emit(self, module: ModuleOp) -> tuple[list[Unit], dict[str, Entry]]:
        units, entries = CPU.emit(module)
        if units:
            units[0] = units[0]._replace(ptx="\n".join(embedded_ptx(module)))
        return units, entries

    def support(self, target: Target) -> Unit:
        unit = CPU.support(target)
        calls = (resources.files(host) / "driver_calls.ll").read_text(encoding="utf-8")
        return unit._replace(text=f"{unit.text}\n{calls}")

    def load(self, program: Program) -> None:
        """It is linked for each device, when it is first called there."""

    def measure_peaks(self, target: Target, compile: Callable[[ModuleOp], Model]) -> Peaks:
        return Peaks(*nominal_rates(platform().context(0)))


CUDA = CudaBackend()
