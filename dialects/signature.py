"""The attributes that make a function an entry, or a call into Python.

They are made of builtin attributes, so MLIR's tools read them and every stage keeps them:

    func.func @main(%x: memref<?xf32>, %y: memref<?xf32>) attributes {tenloom.signature = {
      parameters = [{kind = "input", name = "x", dtype = "float32", shape = ["n"]},
                    {kind = "output", name = "y", dtype = "float32", shape = ["n"]}],
      returns = 1}}
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from xdsl.dialects.builtin import ArrayAttr, BoolAttr, DictionaryAttr, IntegerAttr, StringAttr, i1
from xdsl.ir import Attribute, Operation

from ..runtime.errors import TenloomError
from ..runtime.signature import Signature

SIGNATURE = "tenloom.signature"
WEIGHTS = "tenloom.weights"
"""On an entry: a dictionary from the name of each `weight` parameter to its data."""
RESULT_NAMES = "output_tensor_names"
"""On a graph function, as in TVM: what its signature is to call each tensor that it returns."""
CLOCK = "tenloom_clock"
"""The built-in function that gives the time in nanoseconds."""
INCREMENT = "tenloom_increment"
"""The built-in function that adds one to a `memref<i64>`, atomically, and gives what it held."""
PACKED = "tenloom.packed"
"""On a declaration with a signature: the name of the registered Python function to call."""
DISJOINT = "tenloom.disjoint"
"""On a function without a signature: what it writes must overlap no other argument."""
C_FUNCTION = "tenloom.c_function"
"""On a declaration: the C function to call. Each memref and the index after it are one pointer."""
LINKED = "tenloom.linked"
"""On a declaration: the function is a kernel that was compiled apart from its callers."""


def set_signature(
    function: Operation, signature: Signature, weights: Mapping[str, Attribute] | None = None
) -> None:
    """Attach a signature, and the data of its weights, to a function."""
    function.attributes[SIGNATURE] = to_attribute(signature.to_json())
    if weights:
        function.attributes[WEIGHTS] = DictionaryAttr(dict(weights))


def get_signature(function: Operation) -> Signature | None:
    """The signature attached to a function, if it has one."""
    attribute = function.attributes.get(SIGNATURE)
    return (
        None if attribute is None else Signature.from_json(from_attribute(attribute, "signature"))
    )


def to_attribute(data: Any) -> Attribute:
    """What JSON could hold, as builtin attributes."""
    match data:
        case bool():
            return BoolAttr.from_bool(data)
        case int():
            return IntegerAttr(data, 64)
        case str():
            return StringAttr(data)
        case dict():
            return DictionaryAttr({key: to_attribute(value) for key, value in data.items()})
    return ArrayAttr(map(to_attribute, data))


def from_attribute(attribute: Attribute, name: str) -> Any:
    """The inverse of `to_attribute`, for the attribute `name`."""
    match attribute:
        case IntegerAttr():
            return bool(attribute.value.data) if attribute.type == i1 else attribute.value.data
        case StringAttr():
            return attribute.data
        case DictionaryAttr():
            return {key: from_attribute(value, name) for key, value in attribute.data.items()}
        case ArrayAttr():
            return [from_attribute(element, name) for element in attribute.data]
    raise TenloomError(f"malformed {name}: it cannot hold {attribute}")
