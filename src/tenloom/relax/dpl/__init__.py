"""The pattern language, for Relax."""

from ...frontend.transform import patterns as _shared
from ...frontend.transform.patterns import *  # noqa: F403
from ...frontend.transform.relax import (
    FusionPattern,
    fuse_ops_by_pattern,
    rewrite_bindings,
    rewrite_call,
)
from ...frontend.transform.rewriter import PatternMatchingRewriter
from ...passes.patterns.constructors import (
    is_call_dps_packed,
    is_call_packed,
    is_call_tir,
    is_const,
    is_dfv,
    is_gv,
    is_shape,
    make_fused_bias_activation_pattern,
)
from ...passes.patterns.context import PatternContext, PatternSeq
from ...passes.patterns.leaves import (
    DataflowVarPattern,
    ExternFuncPattern,
    GlobalVarPattern,
    PrimArrPattern,
)
from ...passes.patterns.nodes import AndPattern, NotPattern, OrPattern, StructInfoPattern
from ...passes.patterns.structures import UnorderedTuplePattern

__all__ = [
    "AndPattern",
    "DataflowVarPattern",
    "ExternFuncPattern",
    "FusionPattern",
    "GlobalVarPattern",
    "NotPattern",
    "OrPattern",
    "PatternContext",
    "PatternMatchingRewriter",
    "PatternSeq",
    "PrimArrPattern",
    "StructInfoPattern",
    "UnorderedTuplePattern",
    "fuse_ops_by_pattern",
    "is_call_dps_packed",
    "is_call_packed",
    "is_call_tir",
    "is_const",
    "is_dfv",
    "is_gv",
    "is_shape",
    "make_fused_bias_activation_pattern",
    "rewrite_bindings",
    "rewrite_call",
]
__all__ += _shared.__all__
