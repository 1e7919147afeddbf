"""Scattering, the inverse of gathering: from a function to an expression of detached copies."""

from __future__ import annotations

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block, Operation, SSAValue

from ...dialects.dataflow import AssertOp
from ...dialects.relay import UNKNOWN, FnOp, FunctionOp, GlobalFunctionOp, IfOp, LetOp
from ...dialects.relay.detached import (
    AssertExprOp,
    FnExprOp,
    IfExprOp,
    LetExprOp,
    VarOp,
    declaration_of,
)
from ...dialects.relay.effects import is_removable
from ...dialects.text import error_at


def scatter_function(function: FunctionOp) -> FnExprOp:
    """The expression that gathers to `function`, but for dead ops and the order of the rest."""
    return _Scatterer().function(function)


class _Scatterer:
    def __init__(self) -> None:
        self._copies: dict[SSAValue, SSAValue] = {}

    def function(self, op: FunctionOp) -> FnExprOp:
        for name, param in zip(op.names, op.params, strict=True):
            var = VarOp(name, None if param.type == UNKNOWN else param.type)
            var.declaration = declaration_of(param) or var.declaration
            self._copies[param] = var.result
        params = [self._copies[param] for param in op.params]
        new = FnExprOp(params, self._block(op.block), op.result_type)
        new.attributes, new.impure, new.location = dict(op.attributes), op.impure, op.location
        if isinstance(op, GlobalFunctionOp) and op.is_private:
            new.attributes["private"] = UnitAttr()
        return new

    def _block(self, block: Block) -> SSAValue:
        *ops, terminator = block.ops
        lets: list[tuple[VarOp, SSAValue, Operation]] = []
        for op in ops:
            if isinstance(op, AssertOp):
                check = AssertExprOp(op)
                check.location = op.location
                lets.append((VarOp("checked", None, check.result.type), check.result, op))
                continue
            if len(op.results) != 1:
                raise error_at(op, f"{op.name} has no form as a Relay expression")
            if isinstance(op, LetOp) and _binds_recursive_function(op):
                self._copies[op.result] = self._copies[op.value]
                continue
            var = _variable_for(op)
            if var is not None and isinstance(op, FnOp) and op.itself is not None:
                self._copies[op.itself] = var.result
            value = self._copy(op)
            self._copies[op.results[0]] = value if var is None else var.result
            if var is not None:
                lets.append((var, value, op))
        result = self._copies[terminator.operands[0]]
        for var, value, op in reversed(lets):
            let = LetExprOp(var.result, value, result)
            let.location, result = op.location, let.result
        return result

    def _copy(self, op: Operation) -> SSAValue:
        if isinstance(op, LetOp):
            return self._copies[op.value]
        if isinstance(op, FnOp):
            return self.function(op).result
        if isinstance(op, IfOp):
            then, otherwise = (self._block(region.block) for region in op.regions)
            new = IfExprOp(self._copies[op.condition], then, otherwise, op.result.type)
            new.location = op.location
            return new.result
        return op.clone_without_regions(self._copies).results[0]


def _only_let_of(value: SSAValue) -> LetOp | None:
    user = value.get_user_of_unique_use()
    return user if isinstance(user, LetOp) and user.parent is value.owner.parent else None


def _binds_recursive_function(let: LetOp) -> bool:
    function = let.value.owner
    recursive = isinstance(function, FnOp) and function.itself is not None
    return recursive and _only_let_of(let.value) is let


def _variable_for(op: Operation) -> VarOp | None:
    """The variable that `op` must be bound to: to name it, to recur, or to stay in order."""
    result = op.results[0]
    let = op if isinstance(op, LetOp) else _only_let_of(result)
    if let is not None and (let is op or _binds_recursive_function(let)):
        return VarOp(let.var_name.data, let.annotation, let.result.type)
    recursive = isinstance(op, FnOp) and op.itself is not None
    if recursive or (let is None and not op.regions and not is_removable(op)):
        return VarOp(result.name_hint or "v", None, result.type)
    return None
