"""`R`: the names that a Relax script uses."""

from ..frontend.absent import absent as _absent
from ..frontend.relax import op as _op
from ..frontend.relax.expr import ExternFunc, ShapeExpr, TupleGetItem
from ..frontend.relax.expr import FuncStructInfo as Callable
from ..frontend.relax.expr import ObjectStructInfo as Object
from ..frontend.relax.expr import PrimValue as prim_value
from ..frontend.relax.expr import ShapeExpr as shape
from ..frontend.relax.expr import ShapeStructInfo as Shape
from ..frontend.relax.op import *  # noqa: F403
from ..frontend.script.relax.constructs import Dataflow as dataflow
from ..frontend.script.relax.constructs import (
    Prim,
    Tensor,
    Tuple,
    assert_size,
    const,
    emit_te,
    func_attr,
    match_cast,
    output,
    weight,
)
from ..frontend.script.relax.constructs import make_tuple as tuple
from ..frontend.script.relax.parser import function
from ..frontend.transform.rewriter import rewriter

__all__ = [
    "Callable",
    "ExternFunc",
    "Object",
    "Prim",
    "Shape",
    "ShapeExpr",
    "Tensor",
    "Tuple",
    "TupleGetItem",
    "assert_size",
    "const",
    "dataflow",
    "emit_te",
    "func_attr",
    "function",
    "match_cast",
    "output",
    "prim_value",
    "rewriter",
    "shape",
    "tuple",
    "weight",
]
__all__ += _op.__all__
__getattr__ = _absent(__name__, _op.__getattr__)
