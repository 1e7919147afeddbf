"""The graph passes under the names that `relay.transform` has in TVM, and binding parameters."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from ...dialects.relay.detached import FnExprOp
from ...lowering.pipeline import opt_level_of
from ...passes.patterns import DFPattern
from ...passes.relay.bind import bind_params
from ...runtime.callers import as_dict, as_list, misuse
from ...runtime.errors import TenloomError
from ..ir.module import IRModule
from ..relay.expr import Expr, Function
from ..relay.ty import Type
from .passes import BasePass, Pass
from .python_passes import relay_function_pass as function_pass

__all__ = [
    "AnnotateSpans",
    "CanonicalizeOps",
    "CombineParallelDense",
    "ConvertLayout",
    "DeadCodeElimination",
    "EliminateCommonSubexpr",
    "FoldConstant",
    "FoldExplicitPadding",
    "FoldScaleAxis",
    "FuseOps",
    "InferType",
    "InferTypeLocal",
    "Inline",
    "LambdaLift",
    "MergeComposite",
    "RecognizeOperators",
    "SimplifyExpr",
    "SimplifyInference",
    "ToANormalForm",
    "ToGraphNormalForm",
    "function_pass",
]

_CHANNELS_LAST = ("NWC", "NHWC", "NDHWC")


def _typed(name: str, pipeline: str) -> Pass:
    """A pass that needs types, so that it infers them first. Its level is the pipeline's."""
    return Pass(f"infer-types,{pipeline}", opt_level_of(pipeline.partition("{")[0]), name)


def _plain(name: str, pass_name: str) -> Callable[[], Pass]:
    """The function that makes a pass with no options."""

    def make() -> Pass:
        return _typed(name, pass_name)

    make.__name__ = make.__qualname__ = name
    make.__doc__ = f"The pass `{pass_name}`, after `infer-types`."
    return make


Inline = _plain("Inline", "inline-functions")
LambdaLift = _plain("LambdaLift", "lift-lambdas")
SimplifyInference = _plain("SimplifyInference", "simplify-inference")
CanonicalizeOps = _plain("CanonicalizeOps", "canonicalize-ops")
SimplifyExpr = _plain("SimplifyExpr", "simplify-expr")
FoldConstant = _plain("FoldConstant", "fold-constant")
EliminateCommonSubexpr = _plain("EliminateCommonSubexpr", "eliminate-common-subexpr")
DeadCodeElimination = _plain("DeadCodeElimination", "dead-code-elimination")
RecognizeOperators = _plain("RecognizeOperators", "recognize-operators")
FoldExplicitPadding = _plain("FoldExplicitPadding", "fold-explicit-padding")
FoldScaleAxis = _plain("FoldScaleAxis", "fold-scale-axis")


def InferType() -> Pass:
    """Infer and check the type of every value."""
    return Pass("infer-types", name="InferType")


def InferTypeLocal(expr: Expr) -> Type:
    """The type of an expression that calls no global function. It becomes its `checked_type`."""
    main = InferType()(IRModule.from_expr(expr))["main"]
    type_ = (main if isinstance(expr, Function) else main.body).checked_type
    expr.ssa._type = type_.attr  # In place: `retype` makes a value that no handle refers to.
    if isinstance(expr.ssa.owner, FnExprOp):
        expr.ssa.owner.result_type = main.ret_type.attr
    return type_


def AnnotateSpans() -> Pass:
    """`InferType`, since every op knows its place in the source already."""
    return Pass("infer-types", name="AnnotateSpans")


def ToANormalForm() -> Pass:
    """Bind every intermediate value with a `let`."""
    return Pass("to-a-normal-form", name="ToANormalForm")


def ToGraphNormalForm() -> Pass:
    """Drop every `let`, so that values are shared as in a graph."""
    return Pass("to-graph-normal-form", name="ToGraphNormalForm")


def ConvertLayout(desired_layouts: Mapping[str, Sequence[str]] | None = None) -> Pass:
    """Put the channels of convolutions and pools last, and of the ops between them.

    `desired_layouts` is as in TVM, but may ask only for that, and for any layout of weights.
    """
    weights: list[str] = []
    for operator, layouts in as_dict(desired_layouts, "layouts").items():
        if not isinstance(layouts, list | tuple) or len(layouts) not in (1, 2):
            raise misuse(f"{operator} takes a list of two layouts, for its data and its weights")
        layout, *kernel = layouts
        if layout not in _CHANNELS_LAST:
            raise TenloomError(
                f"cannot convert {operator} to {[layout, *kernel]}",
                notes=['data can only go channels-last: ask for ["NHWC", "default"]'],
            )
        weights += [json.dumps(f"{operator}:{it}") for it in kernel if it != "default"]
    options = f"{{weights={','.join(weights)}}}" if weights else ""
    return _typed("ConvertLayout", f"convert-layout{options}")


def CombineParallelDense(min_num_branches: int = 3) -> Pass:
    """Turn products of one tensor with several constant weights into one product."""
    pipeline = f"combine-parallel-matmuls{{min-branches={min_num_branches}}}"
    return _typed("CombineParallelDense", pipeline)


def FuseOps(fuse_opt_level: int = -1) -> Pass:
    """Group operators into primitive functions, each of which is one kernel.

    With a `fuse_opt_level` of 0, nothing is fused.
    """
    return _typed("FuseOps", "fuse-ops{max-ops=1}" if fuse_opt_level == 0 else "fuse-ops")


def MergeComposite(pattern_table: Iterable[Sequence[Any]]) -> BasePass:
    """Make each match a call of a local function whose attribute `Composite` is the pattern's name.

    Each row is a name, a pattern and perhaps a check of the matched expression. Earlier rows
    pick first.
    """
    rows = [as_list(row, "a name, a pattern and a check") for row in as_list(pattern_table, "rows")]
    if not all(len(row) in (2, 3) and isinstance(row[1], DFPattern) for row in rows):
        raise misuse("each row must be (name, pattern) or (name, pattern, check)")

    def merge(function: Function, *_: object) -> Function:
        for name, pattern, *check in rows:
            function = pattern.partition(function, {"Composite": name}, *check)
        return function

    return function_pass(merge, opt_level=0, name="MergeComposite")


def bind_params_by_name(func: Function, params: Mapping[str, ArrayLike]) -> Function:
    """A function like `func`, with constants in place of the parameters that `params` names."""
    if isinstance(func, IRModule):
        raise TenloomError("expected a function, not a module", notes=['pass mod["main"]'])
    module = IRModule.from_expr(func)
    bind_params(module.op, params)
    return module["main"]
