"""A dialect of polynomials, from its own syntax to fast code.

    %y = poly.eval %x, [1.0, 0.0, -2.0] : tensor<1024xf32>

That is `1 - 2x²` for each element. The lowering gives `relay` operators, which the rest of the
pipeline fuses into one vectorised loop.
"""

import numpy as np
from xdsl.dialects.builtin import ArrayAttr, FloatAttr
from xdsl.ir import Dialect
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriteWalker, RewritePattern, op_type_rewrite_pattern
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from tenloom.dialects import relay
from tenloom.dialects.relay.operators.arithmetic import AddOp, MultiplyOp
from tenloom.dialects.text import KeepLocations
from tenloom.lowering.pipeline import register_lowering


@irdl_op_definition
class EvalOp(IRDLOperation):
    """A polynomial of each element. The coefficients start with the constant term."""

    name = "poly.eval"
    x = operand_def()
    coefficients = prop_def(ArrayAttr[FloatAttr])
    result = result_def()
    traits = traits_def(Pure())

    @classmethod
    def parse(cls, parser):
        name = parser.parse_unresolved_operand()
        parser.parse_punctuation(",")
        numbers = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_number)
        parser.parse_punctuation(":")
        x = parser.resolve_operand(name, parser.parse_type())
        properties = {"coefficients": ArrayAttr(FloatAttr(float(it), 64) for it in numbers)}
        return cls(operands=[x], result_types=[x.type], properties=properties)

    def print(self, printer):
        printer.print_string(" ")
        printer.print_operand(self.x)
        numbers = (np.format_float_positional(it.value.data, trim="0") for it in self.coefficients)
        printer.print_string(f", [{', '.join(numbers)}] : {self.x.type}")

    def verify_(self):
        tensor = relay.known_tensor(self.x)
        if tensor is None or "float" not in tensor.dtype or self.result.type != self.x.type:
            raise VerifyException("the operand and the result must be one type of float tensor")
        if len(self.coefficients) < 2:
            raise VerifyException("expected at least two coefficients")


Poly = Dialect("poly", [EvalOp])


class Horner(RewritePattern):
    """c0 + c1 x + c2 x² is c0 + x (c1 + x c2)."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: EvalOp, rewriter):
        dtype = relay.tensor_of(op.x).dtype
        total, *lower_terms = [
            rewriter.insert(relay.ConstantOp(np.array(it.value.data, dtype)))
            for it in reversed(op.coefficients.data)
        ]
        for coefficient in lower_terms:
            total = rewriter.insert(AddOp(rewriter.insert(MultiplyOp(total, op.x)), coefficient))
        rewriter.replace(op, [], total.results)


@register_lowering(Poly)
class LowerPoly(ModulePass):
    """Spell each polynomial as products and sums, by Horner's rule."""

    name = "lower-poly"

    def apply(self, ctx, op):
        PatternRewriteWalker(KeepLocations(Horner())).rewrite_module(op)
