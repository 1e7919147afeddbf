"""What a record is filed under: a kernel whatever its names, and a processor."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from xdsl.dialects.builtin import ArrayAttr, ModuleOp, StringAttr
from xdsl.ir import BlockArgument

from ...dialects import tir
from ...dialects.text import parse_module, print_module
from ...runtime.forking import cached_property
from ..autoschedule import is_scheduled
from ..autoschedule.constants import calls_by_kernel, constant_parameters
from ..target import Target
from ..tir.magnitudes import MAGNITUDES
from ..tir.structure import kernels


@dataclass(frozen=True)
class Kernel:
    """An unscheduled kernel as text, with the positions of its constant parameters."""

    text: str
    constants: tuple[int, ...] = ()

    @staticmethod
    def of(func: tir.FuncOp, constants: Iterable[BlockArgument] = ()) -> Kernel:
        copy = func.clone(clone_name_hints=False)
        copy.sym_name, copy.sym_visibility = StringAttr("main"), None
        copy.attributes = {key: it for key, it in copy.attributes.items() if key == MAGNITUDES}
        symbols = copy.scalar_symbols
        names = [
            name if name in symbols else f"arg.{arg.index}" for name, arg in copy.params.items()
        ]
        copy.param_names = ArrayAttr(map(StringAttr, names))
        return Kernel(print_module(copy), tuple(param.index for param in constants))

    @cached_property
    def key(self) -> str:
        return _digest(f"{self.constants}{self.text}")

    def parse(self) -> tuple[ModuleOp, tir.FuncOp, list[BlockArgument]]:
        """A fresh module, the kernel in it and its constant parameters."""
        module = parse_module(self.text)
        (func,) = kernels(module)
        return module, func, [func.body.args[position] for position in self.constants]


def unscheduled_kernels(module: ModuleOp) -> Iterator[tuple[tir.FuncOp, Kernel]]:
    calls = calls_by_kernel(module)
    for func in kernels(module):
        if not is_scheduled(func):
            yield func, Kernel.of(func, constant_parameters(func, calls[func.sym_name.data]))


def target_key(target: Target) -> str:
    if target.device:
        return f"cuda {target.device.arch}"
    # Older logs know nothing of this feature, and must go on applying.
    features = sorted(target.features - {"avx512bf16"})
    return f"{target.triple} {target.cpu} {_digest(','.join(features))[:8]}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
