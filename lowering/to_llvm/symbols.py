"""The module-level things that converted code refers to: functions, strings, declarations."""

from __future__ import annotations

import zlib
from collections.abc import Sequence

from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, ModuleOp, StringAttr, UnitAttr, i8
from xdsl.ir import Attribute, Operation

from ...dialects.symbol_table import symbol_table
from ...dialects.upstream import gpu
from ...runtime.names import Names
from ..loops.outline_parallel import NOALIAS

ALLOCATE = "tenloom_alloc"
LIBM = ("erf", "expm1", "log1p", "asinh", "acosh", "atanh", "cbrt")
"""The functions of the C library that LLVM has no intrinsic for."""

_EXTERNAL_NAMES = {name + suffix for name in LIBM for suffix in ("", "f")}


class Symbols:
    """Names and collects the ops that a conversion adds to a module."""

    def __init__(self, module: ModuleOp | gpu.ModuleOp) -> None:
        self.added: list[Operation] = []
        self.external: dict[str, func.FuncOp] = {}
        """The declarations of built-in functions and of C's."""
        self.fresh = Names(symbol_table(module)).fresh
        self._existing = {op.sym_name.data for op in module.body.ops if isinstance(op, llvm.FuncOp)}
        self._renamed: dict[str, str] = {}
        self._strings: dict[str, str] = {}

    def converted(self, name: str) -> str:
        """The name that a symbol keeps, unless the C library or the runtime needs it."""
        if name not in _EXTERNAL_NAMES and not name.startswith("tenloom_"):
            return name
        if name not in self._renamed:
            self._renamed[name] = self.fresh(f"{name}.user")
        return self._renamed[name]

    def declare(self, name: str, inputs: Sequence[Attribute], output: Attribute | None) -> None:
        if name not in self._existing:
            self._existing.add(name)
            type_ = llvm.LLVMFunctionType(inputs, output)
            declaration = llvm.FuncOp(name, type_, llvm.LinkageAttr("external"))
            if name == ALLOCATE:
                declaration.res_attrs = ArrayAttr([DictionaryAttr({NOALIAS: UnitAttr()})])
            self.added.append(declaration)

    def string(self, text: str) -> str:
        """The global that holds `text`. Its name depends on nothing else, to help the cache."""
        if text not in self._strings:
            data = text.encode(errors="replace") + b"\0"
            name = self._strings[text] = self.fresh(f"string.{zlib.crc32(data):08x}")
            type_ = llvm.LLVMArrayType(len(data), i8)
            value = StringAttr(data.decode())
            self.added.append(llvm.GlobalOp(type_, name, "internal", constant=True, value=value))
        return self._strings[text]
