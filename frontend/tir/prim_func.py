"""`PrimFunc`: a handle on one kernel."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence

import numpy as np
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block

from ...dialects import tir
from ...dialects.dtypes import dtype_of
from ...dialects.symbolic import symbol
from ...dialects.text import verify
from ...dialects.tir.annotations import from_attribute, to_attributes
from ...lowering import te
from ...passes.tir.interpreter import run_kernel
from ...runtime.callers import unexpected
from ..handles.script_function import GLOBAL_SYMBOL, ScriptFunction
from .ir_builder import Statements
from .statements import Stmt, statement_of

_NOALIAS = "tir.noalias"


def set_attributes(func: tir.FuncOp, values: Mapping[str, object]) -> None:
    """Annotate a kernel. What the op's own properties say is not recorded twice."""
    func.attributes |= to_attributes(values)
    if (noalias := func.attributes.pop(_NOALIAS, None)) is not None:
        func.restrict = UnitAttr() if from_attribute(noalias) else None
    if func.attributes.get(GLOBAL_SYMBOL) == func.sym_name:
        del func.attributes[GLOBAL_SYMBOL]


class PrimFunc(ScriptFunction[tir.FuncOp]):
    """A kernel. `op` is its `tir.func`, which no method changes."""

    _annotate = staticmethod(set_attributes)

    def __init__(self, params: Sequence[te.Tensor | te.PrimExpr], body: Statements) -> None:
        """The kernel that takes declared buffers and sizes, and runs what an IR builder wrote."""
        self.op = Statements.of(body).to_func(params)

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

    @functools.cached_property
    def _draft(self) -> tir.FuncOp:
        """The copy that statements refer to, so that new ones add no uses to `op`."""
        return self.op.clone()

    @property
    def body(self) -> Stmt:
        return statement_of(self._draft.body.ops)

    def with_body(self, new_body: Stmt) -> PrimFunc:
        """A kernel like this one, with a body that has been made of this one's."""
        if not isinstance(new_body, Stmt):
            raise unexpected(new_body, "a statement")
        op = self._draft.clone_without_regions()
        op.region.add_block(block := Block(arg_types=self.op.body.arg_types))
        for old, new in zip(self.op.body.args, block.args, strict=True):
            new.name_hint = old.name_hint
        block.add_ops(new_body.copies(dict(zip(self._draft.body.args, block.args, strict=True))))
        verify(op)
        return self.from_op(op)

    @property
    def attrs(self) -> dict[str, object]:
        own = {key: from_attribute(value) for key, value in self.op.attributes.items()}
        return {GLOBAL_SYMBOL: self.name, _NOALIAS: self.op.noalias, **own}


def interpret(func: PrimFunc, *arguments: np.ndarray | float) -> None:
    """Run a kernel on NumPy arrays and numbers, slowly, with every access checked."""
    if not isinstance(func, PrimFunc):
        raise unexpected(func, "a PrimFunc")
    run_kernel(func.op, arguments)
