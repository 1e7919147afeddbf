"""Calls of kernels that are given as functions of TE tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from xdsl.dialects.builtin import StringAttr, TupleType
from xdsl.ir import Operation, SSAValue

from ...dialects import relay
from ...dialects.symbolic import Expr as Size
from ...dialects.symbolic import fresh_name, symbol
from ...lowering import te
from ...runtime.callers import as_dict, misuse, require_function
from ..relax.calls import call_tir
from ..relax.expr import Call, Expr, GlobalVar, PrimValue, ShapeExpr, TensorStructInfo, Var, wrap
from ..tir.prim_func import set_attributes
from .equality import structural_equal


class TeKernels:
    """Makes kernels under names that are not `taken`, and hands each distinct one to `add`."""

    def __init__(self, taken: set[str], add: Callable[[Operation], object]) -> None:
        self._taken, self._add = taken, add
        self._made: dict[str, dict[str, Operation]] = {}

    def call(self, func: Callable[..., Any], *args: object, **kwargs: Any) -> Call:
        """A call of the kernel that `func` describes, given placeholders for Relax's tensors."""
        require_function(func, "the definition of a kernel")
        hint = kwargs.pop("primfunc_name_hint", None) or getattr(func, "__name__", "kernel")
        attrs = as_dict(kwargs.pop("primfunc_attrs", None), "attributes")
        inputs: dict[SSAValue, te.Tensor] = {}
        returned = func(*_for_te(args, inputs), **_for_te(kwargs, inputs))
        outputs = list(returned) if isinstance(returned, list | tuple) else [returned]
        if not outputs or not all(isinstance(it, te.Tensor) for it in outputs):
            raise misuse(f"{hint} must return TE tensors, not {returned!r}")
        tensors = [*inputs.values(), *outputs]
        sizes = [symbol(name) for name in te.unbound_symbols(tensors)]
        kernel = te.create_func([*tensors, *sizes], private=True)
        set_attributes(kernel, attrs)
        types = [TensorStructInfo(it.extents, it.dtype) for it in outputs]
        return call_tir(GlobalVar(self._name(kernel, hint)), list(map(wrap, inputs)), types, sizes)

    def _name(self, kernel: Operation, hint: str) -> str:
        earlier = self._made.setdefault(hint, {})
        for name, op in earlier.items():
            if op.parent_op() is not None and structural_equal(op, kernel):
                return name
        name = fresh_name(hint.strip("<>"), self._taken)
        kernel.properties["sym_name"] = StringAttr(name)
        self._taken.add(name)
        self._add(earlier.setdefault(name, kernel))
        return name


def _for_te(argument: object, inputs: dict[SSAValue, te.Tensor]) -> Any:
    """`argument` with a placeholder, which `inputs` records, for each tensor in it."""
    if isinstance(argument, dict):
        return {key: _for_te(item, inputs) for key, item in argument.items()}
    if isinstance(argument, list | tuple):
        return type(argument)(_for_te(item, inputs) for item in argument)
    if isinstance(argument, ShapeExpr):
        return [dim if isinstance(dim, int) else te.PrimExpr(dim) for dim in argument]
    if isinstance(argument, PrimValue):
        return te.PrimExpr(argument.value) if isinstance(argument.value, Size) else argument.value
    if not isinstance(argument, Expr):
        return argument
    if isinstance(argument.ssa.type, TupleType):
        return [_for_te(field, inputs) for field in argument]
    if argument.ssa not in inputs:
        tensor = relay.known_tensor(argument.ssa)
        if tensor is None or relay.ANY in tensor.shape:
            message = f"a kernel needs tensors of known shape and dtype, not {argument.struct_info}"
            raise misuse(message, "name its sizes with match_cast")
        name = argument.name_hint if isinstance(argument, Var) else "input"
        inputs[argument.ssa] = te.placeholder(tensor.shape, tensor.dtype, name)
    return inputs[argument.ssa]
