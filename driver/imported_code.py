"""LLVM modules that a kernel's annotations bring, to define the C functions that it calls."""

from __future__ import annotations

from llvmlite import binding
from xdsl.dialects.builtin import ModuleOp, StringAttr

from ..dialects import tir
from ..dialects.text import error_at
from ..dialects.tir.scope import walk
from ..lowering.codegen.machine_code import Unit
from ..passes.target import Target
from ..passes.tir.structure import find_all, kernels
from ..runtime.loader import is_loaded

IMPORT_LLVM = "pragma_import_llvm"


def imported_units(module: ModuleOp, target: Target) -> list[Unit]:
    """A unit for each distinct text. Where several define a function, the first counts."""
    annotated = (
        op for func in kernels(module) for op in walk(func) if IMPORT_LLVM in op.attributes
    )
    units: list[Unit] = []
    defined: set[str] = set()
    for text, op in {op.attributes[IMPORT_LLVM]: op for op in annotated}.items():
        if not isinstance(text, StringAttr) or target.kind != "llvm":
            raise error_at(op, f"{IMPORT_LLVM} takes LLVM's text, and the target 'llvm'")
        try:
            parsed = binding.parse_assembly(text.data, binding.create_context())
        except RuntimeError as error:
            raise error_at(op, f"LLVM cannot read {IMPORT_LLVM}", str(error).strip()) from None
        for function in parsed.functions:
            if not function.is_declaration and function.linkage == binding.Linkage.external:
                function.linkage = binding.Linkage.weak_any
                defined.add(function.name)
        features = ",".join(f"+{feature}" for feature in sorted(target.features))
        units.append(Unit(str(parsed), target.triple, target.architecture.baseline, features, True))
    if target.triple == Target.parse().triple:
        _require_definitions(module, defined)
    return units


def _require_definitions(module: ModuleOp, defined: set[str]) -> None:
    for call in (op for func in kernels(module) for op in find_all(func, tir.CallOp)):
        if not (call.packed or (name := call.callee.data) in defined or is_loaded(name)):
            note = f"load its library with tenloom.load_library, or bring it with {IMPORT_LLVM}"
            raise error_at(call, f"the function '{call.callee.data}' has no definition", note)
