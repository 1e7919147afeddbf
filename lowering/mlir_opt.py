"""xDSL's `mlir-opt` pass, through tenloom's printer and parser."""

from __future__ import annotations

import shutil
import subprocess
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.transforms.mlir_opt import DEFAULT_MLIR_OPT_EXECUTABLE, MLIROptPass

from ..dialects.text import parse_module, print_module
from ..runtime.errors import TenloomError


@dataclass(frozen=True)
class MlirOpt(MLIROptPass):
    """Send the module through MLIR's tool. xDSL's own pass loses infinities and weights."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        is_default = self.executable == DEFAULT_MLIR_OPT_EXECUTABLE
        tool = shutil.which(self.executable) or (is_default and shutil.which("mlir-opt-22"))
        if not tool:
            note = "name the tool with mlir-opt{executable=PATH}"
            raise TenloomError(f"cannot find '{self.executable}'", notes=[note])
        text = print_module(op, generic=self.generic, weights=True)
        command = [tool, *self.arguments]
        done = subprocess.run(command, input=text, capture_output=True, text=True)
        if done.returncode:
            raise TenloomError(f"'{self.executable}' failed", notes=[done.stderr.strip()])
        result = parse_module(done.stdout, "<output of mlir-opt>", ctx)
        op.detach_region(op.body)
        op.add_region(result.detach_region(result.body))
        op.attributes = result.attributes
