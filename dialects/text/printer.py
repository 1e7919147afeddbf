"""A module to MLIR text that parses back to the same module."""

from __future__ import annotations

from io import StringIO

import numpy as np
from xdsl.dialects.builtin import AffineMapAttr, DenseIntOrFPElementsAttr
from xdsl.ir import Attribute, Operation
from xdsl.printer import Printer

from ...runtime.manifest import raw_bytes
from ...runtime.names import Names
from ..upstream.affine_syntax import print_map
from ..upstream.literals import print_elements
from ..weights import Weight

_ALIGNMENT = (64).to_bytes(4, "little").hex()


def print_module(
    op: Operation, *, generic: bool = False, weights: bool = False, locations: bool = False
) -> str:
    """The text of `op`. With `weights`, the data of large constants follows it."""
    text, resources = split_weights(op, generic=generic, locations=locations)
    return text + _resource_section(resources) if weights and resources else text


def split_weights(
    op: Operation, *, generic: bool = False, locations: bool = False
) -> tuple[str, dict[str, np.ndarray]]:
    """The text of `op`, and the data of each weight by the name that it has there."""
    stream = StringIO()
    printer = _WeightPrinter(stream, generic, locations)
    printer.print_op(op)
    resources = {
        name: weight.data
        for weight, name in printer.weight_names.items()
        if isinstance(weight, Weight) and weight.data is not None
    }
    return stream.getvalue() + "\n", resources


class _WeightPrinter(Printer):
    """xDSL's printer, giving each weight a name of its own and printing literals exactly."""

    def __init__(self, stream: StringIO, generic: bool, locations: bool) -> None:
        super().__init__(stream, print_generic_format=generic, print_debuginfo=locations)
        self.weight_names: dict[str, str] = {}
        self._names = Names()
        self._is_affine = False

    def print_resource_handle(self, dialect: str, handle: str) -> None:
        if handle not in self.weight_names:
            self.weight_names[handle] = self._names.fresh(str(handle))
        self.print_string(self.weight_names[handle])

    def print_op(self, op: Operation) -> None:
        # Other dialects keep xDSL's spelling of maps, which tests written for xdsl-opt expect.
        self._is_affine = op.name.startswith("affine.")
        super().print_op(op)

    def print_attribute(self, attribute: Attribute) -> None:
        if self._is_affine and isinstance(attribute, AffineMapAttr):
            print_map(self, attribute.data)
            return
        if isinstance(attribute, DenseIntOrFPElementsAttr):
            print_elements(self, attribute)
            self.print_string(" : ")
            attribute = attribute.type
        super().print_attribute(attribute)


def _resource_section(resources: dict[str, np.ndarray]) -> str:
    entries = [
        f'      {name}: "0x{_ALIGNMENT}{raw_bytes(data).hex().upper()}"'
        for name, data in resources.items()
    ]
    lines = ["", "{-#", "  dialect_resources: {", "    builtin: {", ",\n".join(entries)]
    return "\n".join([*lines, "    }", "  }", "#-}", ""])
