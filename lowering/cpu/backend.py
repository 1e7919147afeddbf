"""The CPU's back end: vector loops and a thread pool, through LLVM and its JIT."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from ...passes.target import Target
from ...passes.target.attribute import target_of
from ...runtime.loader import Code, JitCode
from ...runtime.model import Model
from ...runtime.program import Entry, Program
from ..backend import Backend, Peaks, Step, check_dialects
from ..codegen.entries import find_entries
from ..codegen.machine_code import Unit
from ..codegen.units import emit_units
from .native import support_source
from .peaks import measure_peaks

if TYPE_CHECKING:
    from ...passes.schedule import Schedule
    from ...passes.schedule.sampling import Choices

# A stage admits the dialects of those after it, so that text from any stage can enter at the top.
_SCF = ("func", "arith", "math", "memref", "vector", "scf", "cf", "ub", "llvm")


class CpuBackend(Backend):
    def __init__(self) -> None:
        self.algorithms = [
            Step("pack-quantized-weights", opt_level=1),
            Step("use-winograd", opt_level=3),
        ]
        self.kernel_steps = [
            Step("tir-lower-blocks"),
            Step("tir-simplify"),
            Step("tir-compact-buffers"),
            Step("tir-to-affine"),
        ]
        self.stages = {
            "affine": [Step("link-kernels"), check_dialects("affine", *_SCF)],
            "scf": [Step("affine-to-scf"), check_dialects(*_SCF)],
            "llvm": [
                Step("expand-math"),
                Step("outline-parallel-loops"),
                Step("scf-to-cf"),
                Step("convert-to-llvm"),
                check_dialects("llvm"),
            ],
        }

    def schedule(
        self, sch: Schedule, target: Target, constants: Iterable[SSAValue], choices: Choices
    ) -> None:
        from .schedules.kernel import schedule_kernel  # Slow to import, and often not needed.

        schedule_kernel(sch, target, constants, choices)

    def emit(self, module: ModuleOp) -> tuple[list[Unit], dict[str, Entry]]:
        target = target_of(module)
        tuning = f'"tune-cpu"="{target.cpu}" "prefer-vector-width"="{target.vector_bits}"'
        attributes = f"attributes #0 = {{ nounwind noinline {tuning} }}\n"
        features = ",".join(f"+{feature}" for feature in sorted(target.features))
        units = [
            Unit(text + attributes, target.triple, target.architecture.baseline, features, optimize)
            for text, optimize in emit_units(module)
        ]
        return units, find_entries(module)

    def support(self, target: Target) -> Unit:
        """It runs on any CPU of the architecture, so one copy serves every model."""
        return Unit(support_source(target), target.triple, target.architecture.baseline, "", True)

    def load(self, program: Program) -> Code:
        return JitCode(program)

    def measure_peaks(self, target: Target, compile: Callable[[ModuleOp], Model]) -> Peaks:
        return measure_peaks(target, compile)


CPU = CpuBackend()
