"""Printing `dense<...>` so that MLIR, xDSL and tenloom all read the same numbers."""

from __future__ import annotations

import math
from typing import cast

from xdsl.dialects.builtin import AnyFloat, DenseIntOrFPElementsAttr, i1
from xdsl.printer import Printer


def print_elements(printer: Printer, literal: DenseIntOrFPElementsAttr) -> None:
    """Print a literal without its type, avoiding the forms of xDSL that would change it."""
    data, element = literal.data.data, literal.get_element_type()
    first = data[: element.compile_time_size]
    is_uniform = data == first * len(literal)
    if isinstance(element, AnyFloat) and not _is_finite(literal):
        # xDSL reads the usual 0xFF800000 as a large number, but a string of bytes as it should.
        printer.print_string(f'dense<"0x{(first if is_uniform else data).hex().upper()}">')
    elif not is_uniform and (element == i1 or literal.is_splat()):
        # It takes a mix of 0.0 and -0.0 for a splat, and its hexadecimal form of i1 is not MLIR's.
        with printer.delimited("dense<", ">"):
            literal._print_dense_list(literal.get_values(), literal.get_shape(), printer)
    else:
        literal.print_without_type(printer)


def _is_finite(literal: DenseIntOrFPElementsAttr) -> bool:
    return all(map(math.isfinite, cast(tuple[float, ...], literal.get_values())))
