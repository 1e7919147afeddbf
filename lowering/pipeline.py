"""The one list of passes that takes any program to machine code.

Its head is here, and its tail is the back end's. Each pass leaves the IR of lower levels alone, so
the text of any stage can enter at the top.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import ClassVar, TypeVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Dialect
from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import ArgSpec

from ..dialects.plugins import Lowering, add_plugin
from ..passes.manager.context import PassContext, is_declared, pass_key
from ..passes.manager.runner import Instrument, run_passes
from ..passes.target import Target
from ..passes.target.attribute import AttachTarget, TargetPass, set_target, target_of
from ..runtime.callers import misuse, unexpected
from ..runtime.errors import TenloomError
from .backend import Backend, Step
from .extensions import with_lowerings
from .registry import backend_of, create_pass

PassT = TypeVar("PassT", bound=type[ModulePass])

FROM_UPSTREAM = (
    Step("expand-ops"),
    Step("linalg-to-relay", opt_level=1),
    Step("tensor-bufferize"),
    Step("linalg-to-tir"),
    Step("flatten-vectors"),
)
"""These change only `func.func`s."""
_OPTIMISING = (
    Step("apply-schedule"),
    Step("tir-check-bounds"),
    Step("tir-assert-data-bounds"),
    Step("infer-types"),
    Step("inline-functions", opt_level=1),
    Step("keep-state"),
    Step("relay-to-dataflow"),
    Step("unify-sizes", opt_level=1),
    Step("simplify-inference", opt_level=1),
    Step("canonicalize-ops", opt_level=1),
    Step("fold-constant", opt_level=2),
    Step("use-integer-products", opt_level=2),
    Step("eliminate-common-subexpr", opt_level=2),
    Step("simplify-expr", opt_level=2),
    Step("recognize-operators", opt_level=3),
    Step("fold-explicit-padding", opt_level=3),
    Step("fold-scale-axis", opt_level=3),
    Step("combine-parallel-matmuls", opt_level=4),
    Step("convert-layout", opt_level=3),
    Step("simplify-expr", opt_level=2),
    Step("fold-constant", opt_level=2),
    Step("narrow-precision"),
    Step("eliminate-common-subexpr", opt_level=2),
)
_MAKING_KERNELS = (
    Step("dead-code-elimination", opt_level=1),
    Step("fuse-ops", opt_level=1),
    Step("legalize-ops"),
    Step("tir-check-loops"),
    Step("update-in-place", opt_level=1),
    Step("bound-weights", opt_level=2),
    Step("apply-tuning-log"),
)
AUTO_SCHEDULE = Step("auto-schedule", opt_level=0)
FOLD_WEIGHT_PACKING = Step("fold-weight-packing", opt_level=1)
LOWERING_GRAPHS = (
    Step("select-entries"),
    Step("lower-closures"),
    Step("dataflow-bufferize"),
    Step("plan-memory"),
)


def graph_steps(backend: Backend) -> list[Step]:
    """The steps that leave a program as kernels, and graphs that only call them."""
    return with_lowerings(_graph_steps(backend), _own_steps(backend))


def _graph_steps(backend: Backend) -> list[Step]:
    return [*FROM_UPSTREAM, *_OPTIMISING, *backend.algorithms, *_MAKING_KERNELS]


def stage_steps(backend: Backend, stage: str | None = None) -> list[Step]:
    """The steps of the back end's stages up to the end of `stage`, or of all."""
    names = list(backend.stages)
    if stage is not None:
        if stage not in names:
            note = f"its stages are {', '.join(names)}"
            raise TenloomError(f"this target's pipeline has no stage '{stage}'", notes=[note])
        names = names[: names.index(stage) + 1]
    return [step for name in names for step in backend.stages[name]]


def all_steps(target: str | Target | None = None, stage: str | None = None) -> list[Step]:
    backend = backend_of(Target.parse(target))
    return with_lowerings(_own_steps(backend, stage), _own_steps(backend))


def _own_steps(backend: Backend, stage: str | None = None) -> list[Step]:
    return [
        *_graph_steps(backend),
        AUTO_SCHEDULE,
        FOLD_WEIGHT_PACKING,
        *LOWERING_GRAPHS,
        *backend.kernel_steps,
        *stage_steps(backend, stage),
    ]


def register_lowering(dialect: Dialect, before: str | None = None) -> Callable[[PassT], PassT]:
    """Make the decorated pass the step that lowers `dialect`: the first, or that before `before`.

    The dialect and the pass become known by name.
    """
    if not isinstance(dialect, Dialect):
        raise unexpected(dialect, "a Dialect")
    targets = ("llvm", "cuda", "c")
    if before and not any(it.name == before for kind in targets for it in all_steps(kind)):
        near = get_close_matches(before, [step.name for step in all_steps()], 1)
        notes = [f"did you mean '{name}'?" for name in near]
        raise misuse(f"the pipeline has no pass '{before}'", *notes)

    def register(pass_class: PassT) -> PassT:
        lowering = Lowering(dialect.name, pass_class.name, before)
        add_plugin(pass_class.name, dialect=dialect, pass_class=pass_class, lowering=lowering)
        return pass_class

    return register


def enabled(steps: Iterable[Step]) -> list[Step]:
    """Those of `steps` that the current `PassContext` lets run."""
    context = PassContext.current()
    require_optional([*context.required_pass, *context.disabled_pass])
    return [it for it in steps if it.opt_level is None or context.enables(it.name, it.opt_level)]


def passes_of(steps: Iterable[Step]) -> list[ModulePass]:
    return [create_pass(ArgSpec(step.name, dict(step.options))) for step in steps]


def pipeline(stage: str | None = None, target: str | Target | None = None) -> list[ModulePass]:
    """The enabled passes up to the end of `stage`, for a module that has `target`."""
    return passes_of(enabled(all_steps(target, stage)))


def opt_level_of(name: str) -> int:
    """The lowest `opt_level` at which the pipeline runs the pass `name`; 0 if it has none."""
    return min((step.opt_level or 0 for step in all_steps() if step.name == name), default=0)


def require_optional(names: Iterable[str]) -> None:
    """Refuse a name that is neither an optimisation's in the pipeline nor a declared pass's."""
    optional = list(dict.fromkeys(it.name for it in all_steps() if it.opt_level is not None))
    for name in names:
        if pass_key(name) not in map(pass_key, optional) and not is_declared(name):
            spelt = {pass_key(it): it for it in optional}
            near = get_close_matches(pass_key(name), spelt, 1)
            notes = [f"did you mean '{spelt[key]}'?" for key in near]
            notes.append(f"these can be disabled: {', '.join(optional)}")
            raise TenloomError(f"'{name}' is not an optional pass of the pipeline", notes=notes)


def lower(
    module: ModuleOp,
    stage: str | None = None,
    target: str | Target | None = None,
    instruments: Sequence[Instrument] = (),
) -> None:
    """Take `module`, in place, to the end of `stage`, for `target` or else its own."""
    set_target(module, target)
    run_passes(pipeline(stage, target_of(module)), module, instruments)


@dataclass(frozen=True)
class _Prefix(TargetPass):
    """The pipeline up to the end of a stage, as a pass. Its `target` stays on the module."""

    stage: ClassVar[str]

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        lower(op, self.stage, self.target or None)


def expand_pipelines(passes: Iterable[ModulePass], module: ModuleOp) -> list[ModulePass]:
    """`passes`, with each `lower-to-...` replaced by those that it stands for on `module`."""
    expanded: list[ModulePass] = []
    for item in passes:
        if not isinstance(item, _Prefix):
            expanded.append(item)
            continue
        if item.target:
            expanded.append(AttachTarget(item.target))
        expanded += pipeline(item.stage, item.target_for(module))
    return expanded


class LowerToAffine(_Prefix):
    """Run the compiler's pipeline as far as affine, memref and vector ops."""

    name = "lower-to-affine"
    stage = "affine"


class LowerToScf(_Prefix):
    """Run the compiler's pipeline as far as scf, memref and vector ops."""

    name = "lower-to-scf"
    stage = "scf"


class LowerToGpu(_Prefix):
    """Run the pipeline for a cuda target as far as gpu, scf, memref and vector ops."""

    name = "lower-to-gpu"
    stage = "gpu"


class LowerToNvvm(_Prefix):
    """Run the pipeline for a cuda target until its kernels are in the llvm and nvvm dialects."""

    name = "lower-to-nvvm"
    stage = "nvvm"


class LowerToLlvm(_Prefix):
    """Run the compiler's whole pipeline, down to the llvm dialect."""

    name = "lower-to-llvm"
    stage = "llvm"
