"""The `dpl` dialect: patterns and their replacements as IR. The pass `apply-dpl` runs them."""

from xdsl.ir import Dialect

from .arguments import Arguments
from .conditions import (
    AndOp,
    DominatesOp,
    HasAttrOp,
    HasDtypeOp,
    HasShapeOp,
    HasTypeOp,
    NamedOp,
    NotOp,
    OneUserOp,
    OrOp,
    SameShapeOp,
)
from .leaves import ConstantOp, DataflowVarOp, ExternOp, GlobalOp, ShapeOp, VarOp, WildcardOp
from .rules import (
    NODE_OPS,
    RULE_OPS,
    BuildOp,
    EdgeOp,
    MatchGraphOp,
    MatchOp,
    NumberOp,
    OnlyUsedByOp,
    PatternOp,
    ReplaceOp,
    UsedByOp,
)
from .structures import CallOp, FunctionOp, IfOp, ItemOp, LetOp, OperatorOp, OpOp, TupleOp
from .types import NodeType

Dpl = Dialect("dpl", [*NODE_OPS, *RULE_OPS], [NodeType])

__all__ = [
    "AndOp",
    "Arguments",
    "BuildOp",
    "CallOp",
    "ConstantOp",
    "DataflowVarOp",
    "DominatesOp",
    "Dpl",
    "EdgeOp",
    "ExternOp",
    "FunctionOp",
    "GlobalOp",
    "HasAttrOp",
    "HasDtypeOp",
    "HasShapeOp",
    "HasTypeOp",
    "IfOp",
    "ItemOp",
    "LetOp",
    "MatchGraphOp",
    "MatchOp",
    "NamedOp",
    "NodeType",
    "NotOp",
    "NumberOp",
    "OneUserOp",
    "OnlyUsedByOp",
    "OpOp",
    "OperatorOp",
    "OrOp",
    "PatternOp",
    "ReplaceOp",
    "SameShapeOp",
    "ShapeOp",
    "TupleOp",
    "UsedByOp",
    "VarOp",
    "WildcardOp",
]
