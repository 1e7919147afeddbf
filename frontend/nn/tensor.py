"""The tensors that a model's `forward` computes with, and the operators on them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from xdsl.dialects.builtin import TupleType

from ...dialects import relay
from ...runtime import ndarray
from ...runtime.callers import misuse
from ..ir.block_builder import BlockBuilder
from ..relax import calls, nn, op
from ..relax.expr import Expr, TensorStructInfo, Var, const
from ..relax.sizes import Size, plain_sizes
from ..tir.prim_func import PrimFunc

SHARED_OPERATORS = frozenset(
    """add argsort astype broadcast_to concat cumsum divide equal exp full gelu greater
    greater_equal less less_equal matmul maximum minimum multiply negative not_equal ones
    permute_dims relu repeat reshape rms_norm sigmoid silu softmax sort split sqrt square squeeze
    subtract sum take tanh triu where zeros""".split()  # noqa: SIM905
)
"""Those whose arguments, by position, are the same in TVM's `nn` as in `relax.op`."""
_KEYWORDS = {"a": "x1", "b": "x2", "ary": "x", "diagonal": "k", "dim": "axis"}
"""What `relax.op` calls the arguments that have another name in `nn`."""


def _method(name: str, reflected: bool = False) -> Callable[..., Any]:
    if reflected:
        return lambda self, other: operator(name)(other, self)
    return lambda self, *args, **kwargs: operator(name)(self, *args, **kwargs)


class Tensor:
    """A value of the function that is being exported."""

    def __init__(self, *, _expr: Expr) -> None:
        self._expr = _expr

    @staticmethod
    def placeholder(shape: Sequence[Size], dtype: DTypeLike, name: str = "tensor") -> Tensor:
        return Tensor(_expr=Var(name, TensorStructInfo(shape, dtype)))

    @staticmethod
    def from_const(data: ArrayLike) -> Tensor:
        return Tensor(_expr=const(data))

    @property
    def shape(self) -> list[Any]:
        return plain_sizes(relay.tensor_of(self._expr.ssa).shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> str:
        return relay.tensor_of(self._expr.ssa).dtype

    def __repr__(self) -> str:
        return f"Tensor({self.shape}, {self.dtype!r})"

    def __bool__(self) -> bool:
        return bool(self._expr)

    def reshape(self, *shape: Size) -> Tensor:
        return operator("reshape")(self, shape)

    def permute_dims(self, *axes: int) -> Tensor:
        return operator("permute_dims")(self, axes or None)

    astype, repeat = _method("astype"), _method("repeat")
    maximum, minimum = _method("maximum"), _method("minimum")
    __neg__, __matmul__ = _method("negative"), _method("matmul")
    __add__, __radd__ = _method("add"), _method("add", reflected=True)
    __sub__, __rsub__ = _method("subtract"), _method("subtract", reflected=True)
    __mul__, __rmul__ = _method("multiply"), _method("multiply", reflected=True)
    __truediv__, __rtruediv__ = _method("divide"), _method("divide", reflected=True)
    __lt__, __le__ = _method("less"), _method("less_equal")
    __gt__, __ge__ = _method("greater"), _method("greater_equal")


class Parameter(Tensor):
    """A weight: a parameter of each exported function, after its inputs."""

    def __init__(self, shape: Sequence[Size], dtype: DTypeLike | None = None) -> None:
        super().__init__(_expr=Var("param", TensorStructInfo(shape, dtype or "float32")))
        self._data: ndarray.NDArray | None = None

    @property
    def data(self) -> ndarray.NDArray | None:
        return self._data

    @data.setter
    def data(self, data: ArrayLike | None) -> None:
        array = None if data is None else np.asarray(data)
        if array is not None and (list(array.shape), array.dtype.name) != (self.shape, self.dtype):
            raise misuse(f"{self} cannot hold {array.dtype} data of shape {array.shape}")
        self._data = None if array is None else ndarray.array(array)

    def to(self, dtype: DTypeLike | None = None) -> None:
        """Change the dtype, and convert any data."""
        if dtype is not None:
            data = self._data
            self._expr = Var("param", TensorStructInfo(self.shape, dtype))
            self.data = None if data is None else data.numpy().astype(self.dtype)


def unwrap(item: Any) -> Any:
    """`item` with each `Tensor` in it as a Relax expression."""
    if isinstance(item, list | tuple):
        return type(item)(map(unwrap, item))
    return item._expr if isinstance(item, Tensor) else item


def _builder() -> BlockBuilder:
    if (builder := BlockBuilder.current()) is None:
        raise misuse("a model's tensors can be computed with only while it is exported")
    return builder


def wrap_nested(expr: Expr, name: str) -> Any:
    """Bind `expr`, and give its `Tensor`, or a tuple of those of its fields."""
    var = _builder().emit(expr, name)
    if isinstance(var.ssa.type, TupleType):
        return tuple(wrap_nested(field, name) for field in var)
    return Tensor(_expr=var)


def _squeeze(x: Expr, axis: int | Sequence[int] | None = -1) -> Expr:
    return op.squeeze(x, axis)


def _full(shape: Sequence[Size], fill_value: Expr | float, dtype: DTypeLike = "float32") -> Expr:
    value = fill_value if isinstance(fill_value, Expr) else const(fill_value, dtype)
    return op.full(shape, value, dtype)


_WITH_OTHER_DEFAULTS = {"squeeze": _squeeze, "full": _full}


def operator(function_name: str) -> Callable[..., Any]:
    """The function of `relax.op.nn` or `relax.op` of this name, on `Tensor`s."""
    namespace = nn if function_name in nn.__all__ else op
    function = _WITH_OTHER_DEFAULTS.get(function_name) or getattr(namespace, function_name)

    def apply(*args: Any, name: str = function_name, **kwargs: Any) -> Any:
        named = {_KEYWORDS.get(key, key): unwrap(value) for key, value in kwargs.items()}
        return wrap_nested(function(*unwrap(args), **named), name)

    return apply


def _types(out: Any) -> Any:
    return [_types(it) for it in out] if isinstance(out, list | tuple) else out._expr.struct_info


def tensor_expr_op(
    tensor_expr_func: Callable[..., Any],
    name_hint: str,
    args: Sequence[Any],
    *,
    attrs: Mapping[str, object] | None = None,
) -> Any:
    """Call the kernel that a function of TE tensors describes."""
    options = {"primfunc_name_hint": name_hint, "primfunc_attrs": attrs}
    return wrap_nested(_builder().call_te(tensor_expr_func, *unwrap(args), **options), name_hint)


def tensor_ir_op(func: PrimFunc, name_hint: str, args: Tensor | Sequence[Any], out: Any) -> Any:
    """Call a kernel on tensors and then sizes. `out` is a placeholder for each result."""
    listed = [args] if isinstance(args, Tensor) else args
    tensors = [it._expr for it in listed if isinstance(it, Tensor)]
    sizes = [it for it in listed if not isinstance(it, Tensor)]
    kernel = _builder().add_func(func, name_hint)
    return wrap_nested(calls.call_tir(kernel, tensors, _types(out), sizes), name_hint)


def extern(name: str, args: Sequence[Tensor], out: Any) -> Any:
    """Call a registered function that fills its last arguments, of which `out` has placeholders."""
    return wrap_nested(calls.call_dps_packed(name, unwrap(args), _types(out)), "extern")
