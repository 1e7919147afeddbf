"""`ops`: each operator as one function, which serves both sides of a rule."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from ...dialects import relay
from ...runtime.callers import misuse
from .constants import constant
from .leaves import ConstantPattern
from .nodes import CallPattern, DFPattern, OpPattern
from .subjects import full_op_name


class OperatorFunction:
    """An operator, or a namespace of them: `ops.transpose`, `ops.nn.conv2d`.

    Called with any pattern it gives a pattern, in which an attribute that is left out may be
    anything. Called with values it gives the result of a new op, with its type inferred.
    A number among the operands stands for a constant.
    """

    def __init__(self, name: str = "") -> None:
        self._name = name

    def __getattr__(self, name: str) -> OperatorFunction:
        if name.startswith("_"):
            raise AttributeError(name)
        member = vars(self)[name] = OperatorFunction(f"{self._name}.{name}".lstrip("."))
        return member

    def __call__(self, *operands: object, **attrs: object) -> Any:
        kind = relay.find_operator(full_op_name(self._name))
        if kind is None:
            raise misuse(f"'{self._name}' is not an operator")
        if any(isinstance(it, DFPattern) for it in (*operands, *attrs.values())):
            return _pattern(kind, operands, attrs)
        return kind.make(*as_operands(operands), **attrs).result

    def __repr__(self) -> str:
        return f"ops.{self._name}".rstrip(".")


ops = OperatorFunction()


def _pattern(
    kind: type[relay.Operator], operands: Sequence[Any], attrs: dict[str, object]
) -> CallPattern:
    callee = OpPattern(kind.name)
    args = [ConstantPattern(it) if isinstance(it, int | float) else it for it in operands]
    return CallPattern(callee, args, attrs=callee.checked_attributes(attrs))


def as_operands(operands: Sequence[object]) -> list[SSAValue]:
    """Values for values, arrays and numbers. A number takes the dtype of the last tensor."""
    dtypes = [relay.tensor_parts(it.type)[1] for it in operands if isinstance(it, SSAValue)]
    values: list[SSAValue] = []
    for operand in operands:
        if isinstance(operand, np.ndarray | np.generic):
            operand = constant(operand)
        elif isinstance(operand, numbers.Real) and dtypes:
            operand = constant(operand, dtypes[-1])
        elif not isinstance(operand, SSAValue):
            raise misuse(f"{operand!r} cannot be an operand")
        values.append(operand)
    return values
