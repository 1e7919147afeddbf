"""From a `gpu.module` in the llvm dialect to PTX."""

from __future__ import annotations

import functools
import re

from llvmlite import binding
from xdsl.context import Context
from xdsl.dialects import llvm
from xdsl.dialects.builtin import ArrayAttr, DenseArrayBase, ModuleOp, StringAttr
from xdsl.ir import Operation

from ....dialects.text import error_at, located, location_of
from ....dialects.upstream import gpu, nvvm
from ....passes.target.attribute import TargetPass
from ....passes.target.gpu import Gpu
from ....runtime.errors import TenloomError
from ...codegen.instructions import PLAIN_INTRINSICS, BodyEmitter
from ...codegen.literals import type_text
from ...codegen.machine_code import Unit
from ...codegen.units import parameters_text
from ...loops.editing import insert_before, replace

TRIPLE = "nvptx64-nvidia-cuda"

# LLVM aborts the process on an intrinsic that it cannot select, so only these pass.
_INTRINSICS = {
    *(f"llvm.nvvm.read.ptx.sreg.{name}.{axis}" for name in ("tid", "ctaid") for axis in "xyz"),
    "llvm.nvvm.barrier.cta.sync.aligned.all",
    "llvm.nvvm.shfl.sync.bfly.i32",
    *(f"llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4{turn}.b16" for turn in ("", ".trans")),
    *(f"llvm.{name}" for name in ("sqrt", "fma", "fabs", "copysign", "ctpop")),
    *(f"llvm.{name}" for name in ("floor", "ceil", "round", "rint", "trunc")),
    *PLAIN_INTRINSICS,
}


class GpuModuleToBinary(TargetPass):
    """Compile each `gpu.module` to PTX for the target's GPU, and leave that in a `gpu.binary`."""

    name = "gpu-module-to-binary"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for module in [each for each in op.ops if isinstance(each, gpu.ModuleOp)]:
            device = self.target_for(op).gpu
            with located(module):
                text = StringAttr(_to_ptx(module, device))
            code = gpu.ObjectAttr(nvvm.TargetAttr(StringAttr(device.arch)), text)
            insert_before(module, gpu.BinaryOp(module.sym_name.data, ArrayAttr([code])))
            replace(module)


def _to_ptx(module: gpu.ModuleOp, device: Gpu) -> str:
    """LLVM writes the oldest version of PTX that has the architecture, so any driver reads it."""
    _mark_moved_code()
    debug = _DebugInfo()
    parts = [_symbol(op, debug) for op in module.body.ops]
    text = "\n".join([*parts, *debug.metadata, *debug.header(), ""])
    return Unit(text, TRIPLE, device.arch, "", optimize=True).listing("asm")


@functools.cache
def _mark_moved_code() -> None:
    """Give line 0 to what LLVM hoists, which the simulator must tell from a program's own loads."""
    binding.set_option("tenloom", "-use-unknown-locations=Enable")


def _symbol(op: Operation, debug: _DebugInfo) -> str:
    with located(op):
        if isinstance(op, llvm.GlobalOp) and op.value is None and op.addr_space.value.data:
            alignment = op.alignment.value.data if op.alignment else 8
            return (
                f"{_refer(op.sym_name.data)} = internal addrspace({op.addr_space.value.data}) "
                f"global {type_text(op.global_type)} undef, align {alignment}"
            )
        if isinstance(op, llvm.FuncOp) and nvvm.KERNEL in op.attributes and op.body.blocks:
            return _KernelEmitter(op, debug).definition()
    raise error_at(op, f"cannot emit '{op.name}' as PTX", "run convert-gpu-to-nvvm first")


def _refer(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise TenloomError(f"PTX cannot spell the name '{name}'")
    return f"@{name}"


class _DebugInfo:
    """The metadata from which LLVM writes `.file` and `.loc`, and nothing more."""

    def __init__(self) -> None:
        self.metadata: list[str] = []
        self._nodes: dict[str, str] = {}
        self._unit: str | None = None

    def node(self, text: str) -> str:
        if text not in self._nodes:
            self._nodes[text] = f"!{len(self.metadata)}"
            self.metadata.append(f"{self._nodes[text]} = {text}")
        return self._nodes[text]

    def file(self, path: str) -> str:
        # ptxas reads only ASCII, and no escapes.
        name = re.sub(r'[^ -~]|["]', "?", path.replace("\\", "/"))
        return self.node(f'!DIFile(filename: "{name}", directory: "")')

    def function(self, name: str, path: str) -> str:
        self._unit = self._unit or self.node(
            f"distinct !DICompileUnit(language: DW_LANG_Python, file: {self.file(path)}, "
            "emissionKind: DebugDirectivesOnly)"
        )
        return self.node(
            f'distinct !DISubprogram(name: "{name}", file: {self.file(path)}, unit: {self._unit}, '
            "type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition)"
        )

    def header(self) -> list[str]:
        if self._unit is None:
            return []
        version = f"!{len(self.metadata)}"
        return [
            f'{version} = !{{i32 2, !"Debug Info Version", i32 3}}',
            f"!llvm.module.flags = !{{{version}}}",
            f"!llvm.dbg.cu = !{{{self._unit}}}",
        ]


class _KernelEmitter(BodyEmitter):
    intrinsics = _INTRINSICS

    def __init__(self, function: llvm.FuncOp, debug: _DebugInfo) -> None:
        super().__init__(function, _refer, debug.metadata)
        self.debug = debug
        place, name = location_of(function), _refer(function.sym_name.data)[1:]
        self.scope = None if place is None else debug.function(name, place.file)

    def definition(self) -> str:
        # Unless it is told that one block may fill a multiprocessor, ptxas spills to fit more.
        marks = 'convergent nounwind "nvvm.minctasm"="1"'
        if isinstance(size := self.function.attributes.get(nvvm.BLOCK_SIZE), DenseArrayBase):
            marks += f' "nvvm.reqntid"="{",".join(map(str, size.get_values()))}"'
        marks += f" !dbg {self.scope}" if self.scope else ""
        name, parameters = _refer(self.function.sym_name.data), parameters_text(self)
        header = f"define ptx_kernel void {name}({parameters}) {marks} {{"
        return "\n".join([header, *self.lines(), "}"])

    def instruction(self, op: Operation) -> str:
        if isinstance(op, llvm.CallOp):
            raise error_at(op, "a kernel cannot call a function")
        text = super().instruction(op)
        if self.scope is None or (place := location_of(op)) is None:
            return text
        file = self.debug.file(place.file)
        scope = self.debug.node(
            f"!DILexicalBlockFile(scope: {self.scope}, file: {file}, discriminator: 0)"
        )
        column = min(place.column, 0xFFFF)  # LLVM keeps it in 16 bits.
        line = f"!DILocation(line: {place.line}, column: {column}, scope: {scope})"
        return f"{text}, !dbg {self.debug.node(line)}"
