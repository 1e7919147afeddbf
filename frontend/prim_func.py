"""`PrimFunc`: a handle on one kernel."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from xdsl.dialects.builtin import StringAttr, UnitAttr

from ..dialects import tir
from ..dialects.dtypes import dtype_of
from ..dialects.symbolic import symbol
from ..dialects.text import print_module
from ..dialects.tir.annotations import from_attribute, to_attributes
from ..lowering import te
from ..passes.callers import unexpected
from ..passes.tir.interpreter import run_kernel
from .highlight import highlighted_html
from .ir_builder import Statements
from .script.printer import print_script, show

GLOBAL_SYMBOL = "global_symbol"
_NOALIAS = "tir.noalias"


def set_attributes(func: tir.FuncOp, values: Mapping[str, Any]) -> None:
    """Annotate a kernel. What the op's own properties say is not recorded twice."""
    func.attributes |= to_attributes(values)
    if (noalias := func.attributes.pop(_NOALIAS, None)) is not None:
        func.restrict = UnitAttr() if from_attribute(noalias) else None
    if func.attributes.get(GLOBAL_SYMBOL) == func.sym_name:
        del func.attributes[GLOBAL_SYMBOL]


class PrimFunc:
    """A kernel. `op` is its `tir.func`, which no method changes."""

    def __init__(self, params: Sequence[te.Tensor | te.PrimExpr], body: Statements) -> None:
        """The kernel that takes declared buffers and sizes, and runs what an IR builder wrote."""
        self.op = Statements.of(body).to_func(params)

    @classmethod
    def from_op(cls, op: tir.FuncOp) -> PrimFunc:
        handle = cls.__new__(cls)
        handle.op = op
        return handle

    def to_op(self, name: str) -> tir.FuncOp:
        """A copy of the op, called `name`."""
        op = self.op.clone()
        op.sym_name = StringAttr(name)
        set_attributes(op, {})
        return op

    @property
    def name(self) -> str:
        return self.op.sym_name.data

    @property
    def params(self) -> list[te.Buffer | te.PrimExpr]:
        """The buffers and scalars that the kernel takes, in order."""
        params: list[te.Buffer | te.PrimExpr] = []
        for (name, value), type_ in zip(self.op.params.items(), self.op.param_types, strict=True):
            if tir.is_buffer(type_):
                params.append(te.Buffer(value, name))
            elif name in self.op.scalar_symbols:
                params.append(te.PrimExpr(symbol(name)))
            else:
                params.append(te.PrimExpr(value, dtype_of(type_)))
        return params

    @property
    def attrs(self) -> dict[str, Any]:
        own = {key: from_attribute(value) for key, value in self.op.attributes.items()}
        return {GLOBAL_SYMBOL: self.name, _NOALIAS: self.op.noalias, **own}

    def with_attr(self, key: str | Mapping[str, Any], value: Any = None) -> PrimFunc:
        """A copy with one more annotation, or with a dictionary of them."""
        op = self.op.clone()
        set_attributes(op, {key: value} if isinstance(key, str) else key)
        return PrimFunc.from_op(op)

    def script(self) -> str:
        """The kernel as a script that `tenloom.script.from_source` reads back."""
        return print_script(self.op)

    def show(self) -> None:
        show(self.script())

    def mlir(self) -> str:
        return print_module(self.op)

    def __repr__(self) -> str:
        return self.script()

    def _repr_html_(self) -> str:
        return highlighted_html(self.script(), is_python=True)


def interpret(func: PrimFunc, *arguments: Any) -> None:
    """Run a kernel on NumPy arrays and numbers, slowly, with every access checked."""
    if not isinstance(func, PrimFunc):
        raise unexpected(func, "a PrimFunc")
    run_kernel(func.op, arguments)
