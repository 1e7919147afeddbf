"""Python values as the attributes that annotate kernels, loops and blocks."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FloatAttr,
    IntegerAttr,
    StringAttr,
    f64,
    i1,
    i64,
)
from xdsl.ir import Attribute

from ...runtime.errors import TenloomError


def to_attribute(value: Any) -> Attribute:
    """A number, a string, or a list or dictionary of them, as an attribute."""
    if isinstance(value, Attribute):
        return value
    if isinstance(value, str):
        return StringAttr(value)
    if isinstance(value, bool):
        return IntegerAttr.from_bool(value)
    if isinstance(value, Integral) and -(2**63) <= int(value) < 2**63:
        return IntegerAttr(int(value), i64)
    if isinstance(value, Real) and not isinstance(value, Integral):
        return FloatAttr(float(value), f64)
    if isinstance(value, list | tuple):
        return ArrayAttr(map(to_attribute, value))
    if isinstance(value, Mapping):
        return DictionaryAttr(to_attributes(value))
    if (literal := getattr(value, "literal", None)) is not None:
        return to_attribute(literal)
    raise TenloomError(f"an annotation is a number, a string or a list of them, not {value!r}")


def to_attributes(values: Mapping[str, Any] | None) -> dict[str, Attribute]:
    """Annotations by name, as the attributes of an op."""
    if not isinstance(values := values or {}, Mapping):
        raise TenloomError(f"expected a dictionary of annotations, not {values!r}")
    for key in values:
        if not isinstance(key, str) or not key:
            raise TenloomError(f"an annotation is named by a string, not by {key!r}")
    return {key: to_attribute(value) for key, value in values.items()}


def from_attribute(attribute: Attribute) -> Any:
    """The value that `to_attribute` would turn into `attribute`, or else the attribute itself."""
    if isinstance(attribute, StringAttr):
        return attribute.data
    if isinstance(attribute, IntegerAttr | FloatAttr) and attribute.type in (i1, i64, f64):
        return bool(attribute.value.data) if attribute.type == i1 else attribute.value.data
    if isinstance(attribute, ArrayAttr):
        return [from_attribute(each) for each in cast("ArrayAttr[Attribute]", attribute)]
    if isinstance(attribute, DictionaryAttr):
        return {key: from_attribute(each) for key, each in attribute.data.items()}
    return attribute
