"""A module of any level to a model that can be called: the pipeline, then code generation."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import nullcontext

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp

from ..dialects.symbol_table import symbol_table
from ..dialects.text import error_at, split_weights
from ..lowering.backend import Step
from ..lowering.extensions import awaits_lowering
from ..lowering.pipeline import (
    FROM_UPSTREAM,
    LOWERING_GRAPHS,
    all_steps,
    enabled,
    graph_steps,
    lower,
    passes_of,
    stage_steps,
)
from ..lowering.registry import backend_of
from ..lowering.to_llvm.builtins import is_builtin
from ..lowering.to_llvm.external import c_name, is_external
from ..passes.graph.narrow_precision import record_precision
from ..passes.manager.collector import collector_paused
from ..passes.manager.context import PassContext
from ..passes.manager.runner import run_passes
from ..passes.target import Target
from ..passes.target.attribute import set_target, target_of
from ..passes.tir.structure import find_all
from ..runtime.loader import is_loaded
from ..runtime.model import Model
from ..runtime.program import Program, Source
from .imported_code import imported_units
from .kernels import CompiledKernel, compile_kernels, declare_kernels
from .workers import Workers


@collector_paused()
def compile_module(
    module: ModuleOp,
    target: str | Target | None = None,
    report: Callable[[str], None] = lambda _: None,
    workers: Workers | None = None,
) -> Model:
    """Compile `module`, which is consumed, for `target` or else its own.

    `report` is told each step as it begins. `workers` may have been started while it was read.
    """
    record_precision(module)
    original = module.clone()
    set_target(module, target)
    target = target_of(module)
    backend = backend_of(target)
    with workers or Workers() as workers:
        pending_support = workers.compile([backend.support(target)])
        names = list(symbol_table(module))
        kernels = _lower(module, report, workers)
        report("machine code")
        units, entries = backend.emit(module)
        units = [*units, *imported_units(original, target)]
        objects, support = list(workers.compile(units)), next(pending_support)

    entries |= {name: kernel.entry for name, kernel in kernels.items() if kernel.entry}
    if not entries:
        note = "an entry is a public function over scalars and memrefs of the default layout"
        raise error_at(module, "the module has no function to call", note)
    entries = {name: entries[name] for name in [*names, *entries] if name in entries}
    distinct = {kernel.symbol: kernel for kernel in kernels.values()}.values()
    units = [*(unit for kernel in distinct for unit in kernel.units), *units]
    objects = [*(code for kernel in distinct for code in kernel.objects), *objects]
    features = tuple(sorted(target.features))
    program = Program(str(target), target.triple, features, support, tuple(objects), entries)
    context = PassContext.current()

    def listing(language: str) -> str:
        if language == "cu":
            with context:
                return _cuda_source(original.clone(), target)
        return "\n".join(filter(None, (unit.listing(language) for unit in units)))

    return Model(
        program,
        source=lambda: Source(*split_weights(original)),
        listing=listing,
        code=backend.load(program),
    )


@collector_paused()
def _cuda_source(module: ModuleOp, target: Target) -> str:
    """The cache keeps only PTX, so the program is lowered again, to the stage that reads as C."""
    from ..lowering.cuda.source import cuda_source  # Few models are asked for it.

    lower(module, "gpu", target)
    return cuda_source(module)


def _has_functions(module: ModuleOp) -> bool:
    return any(isinstance(op, func.FuncOp) for op in module.ops)


def _require_c_functions(module: ModuleOp, target: Target) -> None:
    """The linker would name a function that is missing, but not the line that calls it."""
    if target.triple != Target.parse(None).triple:
        return
    symbols = symbol_table(module)
    for call in find_all(module, func.CallOp):
        callee = symbols.get(call.callee.string_value())
        if not isinstance(callee, func.FuncOp) or not is_external(callee) or is_builtin(callee):
            continue
        if not is_loaded(name := c_name(callee)):
            note = "if a library has it, name that with --shared-libs or tenloom.load_library"
            raise error_at(call, f"the function '{name}' has no definition", note)


def _lower(
    module: ModuleOp, report: Callable[[str], None], workers: Workers
) -> dict[str, CompiledKernel]:
    """Run the pipeline. Gives the kernels that it took out of `module` and compiled apart."""

    def run(steps: Iterable[Step]) -> None:
        run_passes(passes_of(enabled(steps)), module, [lambda it, _: nullcontext(report(it.name))])

    target = target_of(module)
    backend = backend_of(target)
    head = graph_steps(backend)
    # A graph has no use for the passes on `func.func`s, which take time to import.
    is_graph = not _has_functions(module) and not awaits_lowering(module)
    run(step for step in head if not (is_graph and step in FROM_UPSTREAM))
    # A `func.func` may launch kernels, and what it does to arguments is read from their bodies.
    # No key can describe a plug-in's pass, so a kernel that needs one is not compiled apart.
    if _has_functions(module) or not backend.compiles_kernels_apart or awaits_lowering(module):
        _require_c_functions(module, target)
        run(all_steps(target)[len(head) :])
        return {}
    report("kernels")
    kernels = compile_kernels(module, workers)
    run(LOWERING_GRAPHS)
    declare_kernels(module, kernels)
    run(stage_steps(backend))
    return kernels
