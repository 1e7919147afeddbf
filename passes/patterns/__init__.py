"""The pattern language: node and graph patterns, their one matcher, and rewrite rules."""

from .constructors import (
    captures,
    dominates,
    has_attr,
    has_dtype,
    has_shape,
    has_type,
    is_call_dps_packed,
    is_call_packed,
    is_call_tir,
    is_const,
    is_dfv,
    is_expr,
    is_gv,
    is_if,
    is_let,
    is_op,
    is_shape,
    is_tuple,
    is_tuple_get_item,
    is_var,
    wildcard,
)
from .context import PatternContext, PatternSeq
from .driver import RuleSet
from .explanation import Explanation
from .nodes import DFPattern
from .operators import array_of, constant, ops
from .rules import Rule, rule

__all__ = [
    "DFPattern",
    "Explanation",
    "PatternContext",
    "PatternSeq",
    "Rule",
    "RuleSet",
    "array_of",
    "captures",
    "constant",
    "dominates",
    "has_attr",
    "has_dtype",
    "has_shape",
    "has_type",
    "is_call_dps_packed",
    "is_call_packed",
    "is_call_tir",
    "is_const",
    "is_dfv",
    "is_expr",
    "is_gv",
    "is_if",
    "is_let",
    "is_op",
    "is_shape",
    "is_tuple",
    "is_tuple_get_item",
    "is_var",
    "ops",
    "rule",
    "wildcard",
]
