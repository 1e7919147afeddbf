"""Ops that exist only in expressions which are not yet part of a function.

An expression is a graph of detached ops. It has no regions, so its scopes are implicit: a
variable is an op, and `let`, `if` and `fn` take their bodies as operands. Gathering an expression
into a function turns these into block arguments, `relay.let`, `relay.if` and `relay.fn`.
"""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import DictionaryAttr, NameLoc, StringAttr, UnitAttr, UnknownLoc
from xdsl.ir import Attribute, BlockArgument, Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    var_operand_def,
)

from .relations import conflict, join
from .types import UNKNOWN, function_type, tuple_type


@irdl_op_definition
class VarOp(IRDLOperation):
    """A variable, which a function or a `let` may bind."""

    name = "relay.var"
    var_name = prop_def(StringAttr)
    annotation = opt_prop_def(Attribute)
    result = result_def()

    def __init__(
        self, name: str, annotation: Attribute | None = None, inferred: Attribute = UNKNOWN
    ) -> None:
        super().__init__(
            properties={"var_name": StringAttr(name), "annotation": annotation},
            result_types=[annotation if inferred == UNKNOWN and annotation else inferred],
        )
        self.declaration = NameLoc(StringAttr(name), UnknownLoc())


def declaration_of(value: SSAValue) -> NameLoc | None:
    """What a variable shares with the parameters made of it: their location, which copies keep."""
    if isinstance(value, BlockArgument):
        return value.location if isinstance(value.location, NameLoc) else None
    return getattr(value.owner, "declaration", None)


@irdl_op_definition
class LetExprOp(IRDLOperation):
    """`let var = value; body`."""

    name = "relay.let_expr"
    var = operand_def()
    value = operand_def()
    body = operand_def()
    result = result_def()

    def __init__(self, var: SSAValue, value: SSAValue, body: SSAValue) -> None:
        super().__init__(operands=[var, value, body], result_types=[body.type])


@irdl_op_definition
class AssertExprOp(IRDLOperation):
    """A `dataflow.assert` as an expression, whose value is the empty tuple."""

    name = "relay.assert_expr"
    assertion = prop_def(DictionaryAttr)
    """The properties of the `dataflow.assert`."""
    result = result_def()

    def __init__(self, assertion: Operation) -> None:
        properties = {"assertion": DictionaryAttr(assertion.properties)}
        super().__init__(properties=properties, result_types=[tuple_type(())])


@irdl_op_definition
class IfExprOp(IRDLOperation):
    """`if (condition) { then } else { otherwise }`."""

    name = "relay.if_expr"
    condition = operand_def()
    then = operand_def()
    otherwise = operand_def()
    result = result_def()

    def __init__(
        self, condition: SSAValue, then: SSAValue, otherwise: SSAValue, type_: Attribute = UNKNOWN
    ) -> None:
        """Branches of different sizes are left for inference to refuse, unless a type is given."""
        if type_ == UNKNOWN and not conflict(then.type, otherwise.type):
            type_ = join(then.type, otherwise.type)
        super().__init__(operands=[condition, then, otherwise], result_types=[type_])


@irdl_op_definition
class FnExprOp(IRDLOperation):
    """`fn (params) -> result_type { body }`."""

    name = "relay.fn_expr"
    params = var_operand_def()
    body = operand_def()
    result_type = prop_def(Attribute)
    result = result_def()
    impure = opt_prop_def(UnitAttr)

    def __init__(
        self, params: Sequence[SSAValue], body: SSAValue, result_type: Attribute = UNKNOWN
    ) -> None:
        super().__init__(
            operands=[params, body],
            properties={"result_type": result_type},
            result_types=[function_type((param.type for param in params), result_type)],
        )
