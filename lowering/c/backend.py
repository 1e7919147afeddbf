"""The back end for `target="c"`: plain loops as one file of C11, for the system's compiler."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from ...dialects.symbol_table import symbol_table
from ...dialects.text import located
from ...passes.target import Target
from ...passes.target.attribute import target_of
from ...runtime.errors import TenloomError
from ...runtime.export.toolchain import find_compiler, run_tool
from ...runtime.loader import Code
from ...runtime.model import Model
from ...runtime.program import Entry, Program
from ..backend import Backend, Compilable, Peaks, Step, check_dialects
from ..codegen.entries import weights_of
from ..codegen.machine_code import Unit
from ..cpu.backend import CPU
from .entries import PREAMBLE, entry_point, entry_symbol
from .source import CFile

if TYPE_CHECKING:
    from ...passes.schedule import Schedule
    from ...passes.schedule.sampling import Choices

_SCF = ("func", "arith", "math", "memref", "vector", "scf", "cf")
FLAGS = ("-std=c11", "-O2", "-fPIC")


class CUnit(NamedTuple):
    source: str
    entries: str
    command: tuple[str, ...]

    @property
    def seconds(self) -> float:
        return 0  # There is one to a model, so no worker could share the work.

    def compile(self) -> bytes:
        return self._build("-c")

    def listing(self, language: str) -> str:
        return self._build("-S").decode(errors="replace") if language == "asm" else self.source

    def _build(self, mode: str) -> bytes:
        try:
            with tempfile.TemporaryDirectory(prefix="tenloom-") as name:
                Path(name, "model.c").write_text(f"{self.source}\n{self.entries}\n", "ascii")
                run_tool([*self.command, mode, "model.c", "-o", "output"], Path(name))
                return Path(name, "output").read_bytes()
        except OSError as error:
            raise TenloomError(f"cannot write a temporary file: {error.strerror}") from None


class CBackend(Backend):
    def __init__(self) -> None:
        self.algorithms = []
        self.compiles_kernels_apart = False
        self.kernel_steps = [Step("tir-serialize-loops"), *CPU.kernel_steps]
        self.stages = {
            "affine": [Step("link-kernels"), check_dialects("affine", *_SCF)],
            "scf": [Step("affine-to-scf"), check_dialects(*_SCF)],
        }

    def schedule(
        self, sch: Schedule, target: Target, constants: Iterable[SSAValue], choices: Choices
    ) -> None:
        """The loops stay as their author wrote them, since the source is there to be read."""
        from ...passes.autoschedule.inline import inline_elementwise  # Slow to import.

        inline_elementwise(sch)

    def emit(self, module: ModuleOp) -> tuple[Sequence[Compilable], dict[str, Entry]]:
        file, points = CFile(module), [PREAMBLE]
        source = file.source()
        entries: dict[str, Entry] = {}
        shared: dict[object, np.ndarray] = {}
        for name, op in symbol_table(module).items():
            prototype = file.prototypes.get(name)
            if isinstance(op, func.FuncOp) and prototype and (signature := prototype.signature):
                with located(op):
                    weights = weights_of(op, signature, shared)
                entries[name] = Entry(entry_symbol(prototype), signature, weights)
                points.append(entry_point(op, prototype, signature))
        compiler = find_compiler(target_of(module).triple)
        return [CUnit(source, "\n\n".join(points), (compiler, *FLAGS))], entries

    def support(self, target: Target) -> Unit:
        return CPU.support(Target.parse("llvm -mcpu=generic"))

    def load(self, program: Program) -> Code | None:
        return CPU.load(program)

    def measure_peaks(self, target: Target, compile: Callable[[ModuleOp], Model]) -> Peaks:
        return CPU.measure_peaks(target, compile)


C_SOURCE = CBackend()
