"""The pattern language: node and graph patterns, their one matcher, and rewrite rules."""

from ...runtime.exports import exports as _exports
from .constants import array_of as array_of
from .constants import constant as constant
from .constructors import captures as captures
from .constructors import dominates as dominates
from .constructors import has_attr as has_attr
from .constructors import has_dtype as has_dtype
from .constructors import has_shape as has_shape
from .constructors import has_type as has_type
from .constructors import is_call_dps_packed as is_call_dps_packed
from .constructors import is_call_packed as is_call_packed
from .constructors import is_call_tir as is_call_tir
from .constructors import is_const as is_const
from .constructors import is_dfv as is_dfv
from .constructors import is_expr as is_expr
from .constructors import is_gv as is_gv
from .constructors import is_if as is_if
from .constructors import is_let as is_let
from .constructors import is_op as is_op
from .constructors import is_shape as is_shape
from .constructors import is_tuple as is_tuple
from .constructors import is_tuple_get_item as is_tuple_get_item
from .constructors import is_var as is_var
from .constructors import wildcard as wildcard
from .context import PatternContext as PatternContext
from .context import PatternSeq as PatternSeq
from .driver import RuleSet as RuleSet
from .explanation import Explanation as Explanation
from .nodes import DFPattern as DFPattern
from .operators import ops as ops
from .rules import Rule as Rule
from .rules import rule as rule

__all__ = _exports(globals())  # pyright: ignore[reportUnsupportedDunderAll]
