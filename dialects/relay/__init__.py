"""The `relay` dialect: tensor operators in a small functional language.

Every op has one result, and several values travel as a tuple. The `dataflow` dialect uses these
types and ops too.
"""

from xdsl.ir import Dialect

from . import operators
from .attributes import DType
from .calls import ApplyOp, CallOp, GlobalOp
from .effects import has_effects
from .functions import FnOp, FuncOp, FunctionOp, GlobalFunctionOp, ReturnOp, graph_functions
from .operator import OPERATORS, Fusion, Operator, find_operator
from .ops import ConstantOp, IfOp, ItemOp, LetOp, TupleOp, YieldOp
from .requirements import Requirement
from .types import (
    ANY,
    UNKNOWN,
    Shape,
    ShapeType,
    SymbolicTensorType,
    Tensor,
    UnknownType,
    describe,
    function_type,
    known_tensor,
    shape_of,
    tensor_of,
    tensor_parts,
    tensor_type,
    tuple_type,
)
from .values import result_name, retype, set_name

_LANGUAGE = [FuncOp, FnOp, ReturnOp, CallOp, ApplyOp, GlobalOp]
_VALUES = [ConstantOp, TupleOp, ItemOp, LetOp, IfOp, YieldOp]

Relay = Dialect(
    "relay",
    [*_LANGUAGE, *_VALUES, *OPERATORS.values()],
    [SymbolicTensorType, ShapeType, UnknownType],
)

__all__ = [
    "ANY",
    "OPERATORS",
    "UNKNOWN",
    "ApplyOp",
    "CallOp",
    "ConstantOp",
    "DType",
    "FnOp",
    "FuncOp",
    "FunctionOp",
    "Fusion",
    "GlobalFunctionOp",
    "GlobalOp",
    "IfOp",
    "ItemOp",
    "LetOp",
    "Operator",
    "Relay",
    "Requirement",
    "ReturnOp",
    "Shape",
    "ShapeType",
    "SymbolicTensorType",
    "Tensor",
    "TupleOp",
    "UnknownType",
    "YieldOp",
    "describe",
    "find_operator",
    "function_type",
    "graph_functions",
    "has_effects",
    "known_tensor",
    "operators",
    "result_name",
    "retype",
    "set_name",
    "shape_of",
    "tensor_of",
    "tensor_parts",
    "tensor_type",
    "tuple_type",
]
