"""The names of TVM's that are left out on purpose. Using one says so, and names our way."""

from __future__ import annotations

import dis
import sys
from collections.abc import Callable
from typing import Any

from ..runtime.errors import TenloomError

_OTHER_GPUS = "the only GPU target is 'cuda'"
_LOWERING = "tenloom.lower gives plain loops, and tenloom-opt runs any pass of the pipeline"
_WHOLE_MODELS = "tenloom.tune takes a whole model, and tenloom.compile takes its tuning_log"
_ONLY_TENSORS = "values are tensors, shapes, tuples and functions; a number is a scalar tensor"
_OWN_CODE = "give a FusionPattern an implementation: a kernel or a registered function"
_NO_VM = "there is no virtual machine: relax.build plans memory and gives native code"
_NO_TRAINING = "train in PyTorch, with torch.compile(model, backend='tenloom')"
_MMA = "tensorize with the micro-kernel nvvm.mma.f16, as the default schedule does"
_STATE = "the handles of a Schedule are the tir ops themselves, and it keeps no other state"

ABSENT: dict[str, dict[str, str]] = {
    "tenloom": {
        "cl opencl metal rocm vulkan webgpu hexagon": _OTHER_GPUS,
        "arith": "sizes and indices simplify as they are built; see tenloom.dialects.symbolic",
        "micro": "the target 'c' gives portable C source",
    },
    "tenloom.auto_scheduler": {"extract_tasks TaskScheduler ApplyHistoryBest": _WHOLE_MODELS},
    "tenloom.autotvm": {"RPCRunner": "tenloom.tune takes remote=(host, port, key)"},
    "tenloom.autotvm.task": {"extract_from_program": _WHOLE_MODELS},
    "tenloom.meta_schedule": {
        "relax_integration relay_integration": _WHOLE_MODELS,
        "schedule_rule postproc mutator": "give tune_tir a function of a schedule as its space",
    },
    "tenloom.contrib": {
        "cublas cudnn dnnl mkl": "use topi.matmul or topi.nn, or call_packed in te.extern",
        "tedd": "print tenloom.lower(s, args), or draw the program with `tenloom explore`",
        "nvcc": "tenloom writes PTX itself, and needs no CUDA toolkit",
    },
    "tenloom.relax": {
        "StringImm DataTypeImm PrimStructInfo": _ONLY_TENSORS,
        "backend": _OWN_CODE,
        "training": _NO_TRAINING,
        "distributed": "a model runs on one device",
        "ExecBuilder vm_build": _NO_VM,
    },
    "tenloom.relax.frontend.nn": {
        "Effect IOEffect KVCache": "pass a cache in and out, and give state= to tenloom.compile",
        "ExternModule SourceModule ObjectModule": "call a registered function with nn.extern",
    },
    "tenloom.relax.transform": {
        "RunCodegen MergeCompositeFunctions": _OWN_CODE,
        "Gradient DecomposeOpsForTraining": _NO_TRAINING,
        "MetaScheduleTuneTIR MetaScheduleTuneIRMod MetaScheduleApplyDatabase": _WHOLE_MODELS,
        "CallTIRRewrite StaticPlanBlockMemory VMBuiltinLower VMShapeLower ToNonDataflow": _NO_VM,
        "Normalize AttachGlobalSymbol": "a function is always in normal form, and has its symbol",
        "ToMixedPrecision": "pass precision= to tenloom.compile",
        "LiftTransformParams": "use BindParams: constant weights are packed when compiling",
    },
    "tenloom.script.relax": {
        "str dtype": _ONLY_TENSORS,
        "builtin memory vm call_builtin_with_ctx": _NO_VM,
        "call_tir_with_grad grad": _NO_TRAINING,
        "macro": "call a plain Python function of expressions",
        "ccl dist to_vdevice hint_on_device": "a model runs on one device",
    },
    "tenloom.relay": {
        "qnn": "pass precision='int8' to tenloom.compile, or import a quantised model",
        "Match Clause Constructor TypeData GlobalTypeVar prelude": "use tuples, If and recursion",
        "TypeVar": "leave the parameters untyped: the first call gives them their types",
        "RefCreate RefRead RefWrite": "pass state= to tenloom.compile",
        "vm backend": "relay.build compiles control flow and dynamic shapes too",
    },
    "tenloom.script.tir": {
        "launch_thread env_thread": "loop over T.thread_binding(extent, thread=...)",
        "assume undef": "nothing reads the gaps of a layout, so nothing need be said of them",
        "Ramp Broadcast ramp broadcast vscale": "write a loop over T.vectorized(lanes)",
        "tvm_load_matrix_sync tvm_store_matrix_sync tvm_fill_fragment tvm_mma_sync ptx_mma": _MMA,
    },
    "tenloom.te": {
        "schedule": "tenloom.lower(s, args) shows the bounds and loops that a schedule leads to",
        "hybrid": "write the kernel with T.prim_func, or te.extern and tir.ir_builder",
        "gradient": _NO_TRAINING,
    },
    "tenloom.tir": {
        "ScheduleState StmtSRef BlockScope": _STATE,
        "tensor_intrin": "tir.micro_kernels(target) lists the instructions that tensorize takes",
    },
    "tenloom.tir.Schedule": {
        "state get_sref": _STATE,
        "read_at write_at": "use cache_read and compute_at, or cache_write and reverse_compute_at",
        "cache_index cache_inplace rolling_buffer": "use cache_read and compute_at",
        "annotate_buffer_access unsafe_hide_buffer_access": "accesses are always inferred",
        "reorder_block_iter_var": "use transform_block_layout",
        "set_axis_separator": "memory is flat on every target",
        "unsafe_set_dtype": "no step may change a result: write the cast in the kernel",
        "sample_compute_location": "give sample_categorical the positions of the loops",
    },
    "tenloom.tir.schedule": {"ScheduleState StmtSRef BlockScope": _STATE},
}
"""By module: some names, and what to use in their place."""


class AbsentName(TenloomError, AttributeError):
    """A name that TVM has and tenloom leaves out."""


def _absence(module: str, name: str) -> AbsentName | None:
    for names, advice in ABSENT.get(module, {}).items():
        if name in names.split():
            return AbsentName(f"{module}.{name} is left out on purpose", notes=[advice])
    return None


def absent(module: str, fallback: Callable[[str], Any] | None = None) -> Callable[[str], Any]:
    """The `__getattr__` of a public module. `fallback` finds the names that are not in `ABSENT`."""

    def find(name: str) -> Any:
        if error := _absence(module, name):
            # `from ... import` would replace an AttributeError with a message of its own.
            raise ImportError(str(error)) if _is_importing() else error
        if fallback is None:
            raise AttributeError(f"module '{module}' has no attribute '{name}'")
        return fallback(name)

    return find


def _is_importing() -> bool:
    frame = sys._getframe(2)
    if frame.f_code.co_name == "__getattr__" and frame.f_back is not None:
        frame = frame.f_back
    return dis.opname[frame.f_code.co_code[frame.f_lasti]] == "IMPORT_FROM"


class _AbsentModules:
    """The last finder of modules, for `import tenloom.contrib.nvcc` and its like."""

    @staticmethod
    def find_spec(fullname: str, path: object = None, target: object = None) -> None:
        module, _, name = fullname.rpartition(".")
        if error := _absence(module, name):
            raise ModuleNotFoundError(str(error))


sys.meta_path.append(_AbsentModules)
