"""The names and types of SSA values."""

from __future__ import annotations

import re

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute, OpResult, SSAValue
from xdsl.rewriter import Rewriter

_NAME = "relay.name"


def retype(value: SSAValue, type_: Attribute) -> SSAValue:
    """Give `value` a new type. xDSL does so by making a new value, which is returned."""
    return value if value.type == type_ else Rewriter.replace_value_with_new_type(value, type_)


def suggest_name(value: SSAValue, name: str) -> None:
    """Have `value` printed under a name as close to `name` as MLIR allows."""
    if name.isascii() and name.isalnum() and name[0].isalpha():
        value.name_hint = name
        return
    hint = re.sub(r"[^\w$.-]", "_", name, flags=re.ASCII)
    hint = re.sub(r"(_\d+)+$", "", hint if re.match(r"[A-Za-z_]", hint) else "_" + hint)
    value.name_hint = hint or None


def set_name(result: OpResult, name: str) -> None:
    """Name an op's only result. A name that a hint would change is also kept in an attribute."""
    suggest_name(result, name)
    result.op.attributes.pop(_NAME, None)
    if result.name_hint != name and len(result.op.results) == 1:
        result.op.attributes[_NAME] = StringAttr(name)


def result_name(result: OpResult) -> str | None:
    """The name that `set_name` or the text gave a result."""
    name = result.op.attributes.get(_NAME)
    return name.data if isinstance(name, StringAttr) else result.name_hint
