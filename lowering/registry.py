"""Every pass by name: ours, xDSL's and those of plug-ins. And the back end of each target."""

from __future__ import annotations

import dataclasses
import difflib
import inspect
from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name

from xdsl.passes import ModulePass
from xdsl.transforms import get_all_passes
from xdsl.utils.arg_spec import ArgSpec, parse_pipeline
from xdsl.utils.exceptions import ArgSpecParseError, ParseError

from ..dialects.plugins import plugin_exports
from ..passes.target import Target
from ..passes.target.attribute import TargetPass
from ..runtime.errors import TenloomError
from .backend import Backend

PassLoader = Callable[[], type[ModulePass]]

_PASSES = {
    "fold-weight-packing": "passes.autoschedule.weight_packing:FoldWeightPacking",
    "bound-weights": "passes.autoschedule.bound_weights:BoundWeights",
    "canonicalize-ops": "passes.graph.canonicalize:CanonicalizeOps",
    "simplify-inference": "passes.graph.canonicalize:SimplifyInference",
    "combine-parallel-matmuls": "passes.graph.combine_matmuls:CombineParallelMatmuls",
    "convert-layout": "passes.graph.convert_layout:ConvertLayout",
    "eliminate-common-subexpr": "passes.graph.cse:EliminateCommonSubexpr",
    "dead-code-elimination": "passes.graph.dce:DeadCodeElimination",
    "fold-constant": "passes.graph.fold_constant:FoldConstant",
    "fold-explicit-padding": "passes.graph.fold_padding:FoldExplicitPadding",
    "fold-scale-axis": "passes.graph.fold_scale_axis:FoldScaleAxis",
    "fuse-ops": "passes.graph.fuse_ops:FuseOps",
    "annotate-kernels": "passes.graph.annotate_kernels:AnnotateKernels",
    "group-kernels": "passes.graph.group_kernels:GroupKernels",
    "merge-kernels": "passes.graph.merge_kernels:MergeKernels",
    "narrow-precision": "passes.graph.narrow_precision:NarrowPrecision",
    "use-integer-products": "passes.graph.integer_products:UseIntegerProducts",
    "recognize-operators": "passes.graph.recognize:RecognizeOperators",
    "simplify-expr": "passes.graph.simplify_expr:SimplifyExpr",
    "unify-sizes": "passes.graph.unify_sizes:UnifySizes",
    "apply-dpl": "passes.patterns.apply_dpl:ApplyDplPass",
    "bind-params": "passes.relay.bind:BindParams",
    "bind-sizes": "passes.relay.bind:BindSizes",
    "infer-types": "passes.relay.infer_types:InferTypes",
    "inline-functions": "passes.relay.inline:InlineFunctions",
    "keep-state": "passes.relay.keep_state:KeepState",
    "lift-lambdas": "passes.relay.lift_lambdas:LiftLambdas",
    "to-a-normal-form": "passes.relay.normal_forms:ToANormalForm",
    "to-graph-normal-form": "passes.relay.normal_forms:ToGraphNormalForm",
    "apply-schedule": "passes.schedule.apply:ApplySchedule",
    "tir-assert-bounds": "passes.tir.bounds.dynamic:AssertBounds",
    "tir-assert-data-bounds": "passes.tir.bounds.dynamic:AssertDataBounds",
    "tir-check-bounds": "passes.tir.bounds.static:CheckBounds",
    "tir-check-loops": "passes.tir.check_loops:CheckLoops",
    "tir-compact-buffers": "passes.tir.compact_buffers:CompactBuffers",
    "tir-lower-blocks": "passes.tir.lower_blocks:LowerBlocks",
    "tir-simplify": "passes.tir.simplify:Simplify",
    "attach-target": "passes.target.attribute:AttachTarget",
    "apply-tuning-log": "passes.tuning.apply_log:ApplyTuningLog",
    "auto-schedule": "lowering.auto_schedule:AutoSchedule",
    "tir-serialize-loops": "lowering.c.serialize_loops:SerializeLoops",
    "check-dialects": "lowering.check_dialects:CheckDialects",
    "pack-quantized-weights": "passes.graph.packed_weights:PackQuantizedWeights",
    "use-winograd": "lowering.cpu.winograd:UseWinograd",
    "tir-sink-buffers": "lowering.cuda.threads.sink_buffers:SinkBuffers",
    "tir-form-launches": "lowering.cuda.threads.launches:FormLaunches",
    "tir-check-threads": "lowering.cuda.threads.check:CheckThreads",
    "tir-lower-virtual-threads": "lowering.cuda.threads.virtual:LowerVirtualThreads",
    "tir-factor-thread-reductions": "lowering.cuda.threads.reductions:FactorThreadReductions",
    "tir-double-buffer": "lowering.cuda.threads.double_buffers:DoubleBuffer",
    "tir-assign-memory": "lowering.cuda.threads.memory:AssignMemory",
    "tir-insert-barriers": "lowering.cuda.threads.barriers:InsertBarriers",
    "tir-to-gpu": "lowering.cuda.device.tir_to_gpu:TirToGpu",
    "gpu-expand-math": "lowering.cuda.device.expand_math:ExpandGpuMath",
    "gpu-narrow-indices": "lowering.cuda.device.narrow_indices:NarrowIndices",
    "convert-gpu-to-nvvm": "lowering.cuda.device.to_nvvm:ConvertGpuToNvvm",
    "gpu-module-to-binary": "lowering.cuda.device.ptx:GpuModuleToBinary",
    "gpu-to-llvm": "lowering.cuda.host.conversion:GpuToLlvm",
    "place-on-device": "lowering.cuda.host.placement:PlaceOnDevice",
    "dataflow-to-memref": "lowering.graph.dataflow_to_memref:DataflowToMemref",
    "select-entries": "lowering.graph.select_entries:SelectEntries",
    "lower-closures": "lowering.graph.lower_closures:LowerClosures",
    "dataflow-bufferize": "lowering.graph.bufferize.module:Bufferize",
    "plan-memory": "lowering.graph.plan_memory.allocations:PlanMemory",
    "link-kernels": "lowering.graph.link_kernels:LinkKernels",
    "relay-to-dataflow": "lowering.graph.relay_to_dataflow:RelayToDataflow",
    "update-in-place": "lowering.graph.update_in_place:UpdateInPlace",
    "expand-ops": "lowering.idioms.expand_ops:ExpandOps",
    "flatten-vectors": "lowering.idioms.flatten_vectors:FlattenVectors",
    "affine-to-tir": "lowering.structured.affine_to_tir:AffineToTir",
    "linalg-to-relay": "lowering.structured.to_relay.linalg_to_relay:LinalgToRelay",
    "linalg-to-tir": "lowering.structured.linalg_to_tir:LinalgToTir",
    "tensor-bufferize": "lowering.structured.bufferize:TensorBufferize",
    "tir-to-affine": "lowering.kernel.tir_to_affine:TirToAffine",
    "legalize-ops": "lowering.legalize.legalize_ops:LegalizeOps",
    "affine-to-scf": "lowering.loops.affine_to_scf:AffineToScf",
    "expand-math": "lowering.loops.expand_math:ExpandMath",
    "outline-parallel-loops": "lowering.loops.outline_parallel:OutlineParallelLoops",
    "time-kernels": "lowering.loops.profiling:TimeKernels",
    "scf-to-cf": "lowering.loops.scf_to_cf:ScfToCf",
    "lower-to-affine": "lowering.pipeline:LowerToAffine",
    "lower-to-gpu": "lowering.pipeline:LowerToGpu",
    "lower-to-llvm": "lowering.pipeline:LowerToLlvm",
    "lower-to-nvvm": "lowering.pipeline:LowerToNvvm",
    "lower-to-scf": "lowering.pipeline:LowerToScf",
    "convert-to-llvm": "lowering.to_llvm.conversion:ConvertToLlvm",
}
"""Where each of our passes is. A command imports only those that it runs."""

_COMPLETED = {
    "lower-affine": "lowering.loops.xdsl_lowerings:LowerAffine",
    "convert-scf-to-cf": "lowering.loops.xdsl_lowerings:ConvertScfToCf",
    "mlir-opt": "lowering.mlir_opt:MlirOpt",
}
"""Our subclasses of xDSL's passes. As the names are xDSL's, stock `xdsl-opt` gets none."""

_BACKENDS = {
    "llvm": "lowering.cpu.backend:CPU",
    "cuda": "lowering.cuda.backend:CUDA",
    "c": "lowering.c.backend:C_SOURCE",
}
"""By the kind of target."""


def backend_of(target: Target) -> Backend:
    return resolve_name(f"tenloom.{_BACKENDS[target.kind]}")


def own_passes() -> dict[str, PassLoader]:
    """A loader for each of our passes, as xDSL's `get_all_passes` gives for its own."""
    return _loaders(_PASSES)


def _loaders(homes: dict[str, str]) -> dict[str, PassLoader]:
    return {name: partial(resolve_name, f"tenloom.{home}") for name, home in homes.items()}


def builtin_passes() -> dict[str, PassLoader]:
    """xDSL's passes and ours."""
    return get_all_passes() | _loaders(_COMPLETED) | own_passes()


def plugin_passes() -> dict[str, PassLoader]:
    """The passes that plug-ins define."""
    builtin = get_all_passes() | own_passes()
    loaders: dict[str, PassLoader] = {}
    for _, export in plugin_exports():
        if isinstance(export, type) and issubclass(export, ModulePass) and hasattr(export, "name"):
            if export.name not in builtin:
                loaders[export.name] = lambda pass_class=export: pass_class
            elif builtin[export.name]() is not export:
                raise TenloomError(
                    f"the plug-in's pass {export.__name__} is named '{export.name}', which is taken"
                )
    return loaders


def all_passes() -> dict[str, PassLoader]:
    """A loader for every pass that a pipeline can name."""
    return builtin_passes() | plugin_passes()


def find_pass(name: str) -> type[ModulePass]:
    """The pass called `name`."""
    loaders = own_passes() if name in _PASSES else all_passes()
    if name not in loaders:
        notes = [f"did you mean '{near}'?" for near in difflib.get_close_matches(name, loaders, 1)]
        notes.append("tenloom-opt --list-passes shows them all")
        raise TenloomError(f"unknown pass '{name}'", notes=notes)
    return loaders[name]()


def create_pass(spec: ArgSpec, target: str | None = None) -> ModulePass:
    """The pass that `spec` describes. A plug-in's gets `target`, if it has an option so named."""
    pass_class = find_pass(spec.name)
    if spec.name not in _PASSES and spec.name in plugin_passes():
        takes_target = any(field.name == "target" for field in dataclasses.fields(pass_class))
        if takes_target and not issubclass(pass_class, TargetPass):
            spec = ArgSpec(spec.name, {"target": (target or "llvm",)} | spec.parameters)
    try:
        return pass_class.from_spec(spec)
    except (TypeError, ValueError) as error:
        raise TenloomError(f"bad option for pass '{spec.name}': {error}") from None


def parse_passes(text: str, target: str | None = None) -> list[ModulePass]:
    """The passes of a pipeline such as `infer-types,fuse-ops{max-ops=4}`."""
    try:
        specs = list(parse_pipeline(text))
    except (ArgSpecParseError, ParseError):
        raise TenloomError(
            f"cannot read the pipeline '{text}'", notes=["write it as pass,pass{option=value},pass"]
        ) from None
    return [create_pass(spec, target) for spec in specs]


def summary(pass_class: type[ModulePass]) -> str:
    """The first paragraph of a pass's docstring, on one line."""
    return " ".join(inspect.cleandoc(pass_class.__doc__ or "").split("\n\n")[0].split())
