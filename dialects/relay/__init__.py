"""The `relay` dialect: tensor operators in a small functional language.

Every op has one result, and several values travel as a tuple. The `dataflow` dialect uses these
types and ops too.
"""

from xdsl.ir import Dialect as _Dialect

from ...runtime.exports import exports as _exports
from . import operators as operators
from .attributes import DType as DType
from .calls import ApplyOp as ApplyOp
from .calls import CallOp as CallOp
from .calls import GlobalOp as GlobalOp
from .effects import has_effects as has_effects
from .folding import MaterializeConstant as _MaterializeConstant
from .functions import FnOp as FnOp
from .functions import FuncOp as FuncOp
from .functions import FunctionOp as FunctionOp
from .functions import GlobalFunctionOp as GlobalFunctionOp
from .functions import ReturnOp as ReturnOp
from .functions import graph_functions as graph_functions
from .operator import OPERATORS as OPERATORS
from .operator import Fusion as Fusion
from .operator import Operator as Operator
from .ops import ConstantOp as ConstantOp
from .ops import IfOp as IfOp
from .ops import ItemOp as ItemOp
from .ops import LetOp as LetOp
from .ops import TupleOp as TupleOp
from .ops import YieldOp as YieldOp
from .requirements import Requirement as Requirement
from .spellings import find_operator as find_operator
from .types import ANY as ANY
from .types import UNKNOWN as UNKNOWN
from .types import Shape as Shape
from .types import ShapeType as ShapeType
from .types import SymbolicTensorType as SymbolicTensorType
from .types import Tensor as Tensor
from .types import UnknownType as UnknownType
from .types import describe as describe
from .types import function_type as function_type
from .types import known_tensor as known_tensor
from .types import shape_of as shape_of
from .types import tensor_of as tensor_of
from .types import tensor_parts as tensor_parts
from .types import tensor_type as tensor_type
from .types import tuple_type as tuple_type
from .values import result_name as result_name
from .values import retype as retype
from .values import set_name as set_name

_LANGUAGE = [FuncOp, FnOp, ReturnOp, CallOp, ApplyOp, GlobalOp]
_VALUES = [ConstantOp, TupleOp, ItemOp, LetOp, IfOp, YieldOp]

Relay = _Dialect(
    "relay",
    [*_LANGUAGE, *_VALUES, *OPERATORS.values()],
    [SymbolicTensorType, ShapeType, UnknownType],
    [_MaterializeConstant()],
)

__all__ = _exports(globals(), "operators")  # pyright: ignore[reportUnsupportedDunderAll]
