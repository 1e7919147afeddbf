"""Python operators that emit `arith` on scalars and vectors: floats, or integers of their width."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from xdsl.dialects import arith, math, scf
from xdsl.dialects.builtin import (
    AnyFloat,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    VectorType,
    f32,
    f64,
    i32,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.utils.type import get_element_type_or_self

from ...dialects.upstream.arith import CmpfOp, CmpiOp, FPToSIOp, SelectOp, SIToFPOp, with_element
from .editing import insert_before

_SAME_WIDTH: dict[Attribute, Attribute] = {f32: i32, i32: f32, f64: i64, i64: f64}


@dataclass
class Site:
    """Where ops go: before `anchor`. Constants are shared by all that is emitted in its block."""

    anchor: Operation
    has_fma: bool
    constants: dict[tuple[str, Attribute], SSAValue] = field(default_factory=dict)


@dataclass(frozen=True)
class Lanes:
    """A value. No op gets a fast-math flag, so every lane count gives the same bits."""

    site: Site
    value: SSAValue

    def _emit(self, op: Operation) -> Lanes:
        return Lanes(self.site, insert_before(self.site.anchor, op).results[0])

    def apply(self, kind: type[Operation], *others: Lanes | float) -> Lanes:
        operands = [self.value, *(self.like(other).value for other in others)]
        return self._emit(kind.create(operands=operands, result_types=[self.value.type]))

    @property
    def _element(self) -> Attribute:
        return get_element_type_or_self(self.value.type)

    def _converted(self, kind: type[Operation], element: Attribute) -> Lanes:
        type_ = with_element(self.value.type, element)
        return self._emit(kind.create(operands=[self.value], result_types=[type_]))

    @property
    def _is_float(self) -> bool:
        return isinstance(self._element, AnyFloat)

    def like(self, number: Lanes | float) -> Lanes:
        """A constant of this value's type."""
        if isinstance(number, Lanes):
            return Lanes(self.site, number.value)
        key = (repr(number), self.value.type)
        if key not in self.site.constants:
            constant = arith.ConstantOp.create(
                result_types=[self.value.type],
                properties={"value": _attribute(number, *key)},
            )
            self.site.constants[key] = self._emit(constant).value
        return Lanes(self.site, self.site.constants[key])

    def __add__(self, other: Lanes | float) -> Lanes:
        return self.apply(arith.AddfOp if self._is_float else arith.AddiOp, other)

    def __sub__(self, other: Lanes | float) -> Lanes:
        return self.apply(arith.SubfOp if self._is_float else arith.SubiOp, other)

    def __mul__(self, other: Lanes | float) -> Lanes:
        return self.apply(arith.MulfOp if self._is_float else arith.MuliOp, other)

    def __truediv__(self, other: Lanes | float) -> Lanes:
        return self.apply(arith.DivfOp, other)

    def __and__(self, mask: Lanes | int) -> Lanes:
        return self.apply(arith.AndIOp, mask)

    def __or__(self, bits: Lanes | int) -> Lanes:
        return self.apply(arith.OrIOp, bits)

    def __lshift__(self, bits: Lanes | int) -> Lanes:
        return self.apply(arith.ShLIOp, bits)

    def __rshift__(self, bits: int) -> Lanes:
        return self.apply(arith.ShRSIOp, bits)

    def __neg__(self) -> Lanes:
        return self.apply(arith.NegfOp)

    def __abs__(self) -> Lanes:
        return self.apply(math.AbsFOp)

    def with_sign_of(self, other: Lanes) -> Lanes:
        return self.apply(math.CopySignOp, other)

    def fma(self, factor: Lanes | float, addend: Lanes | float) -> Lanes:
        """`self * factor + addend`, rounded once if the target can."""
        if self.site.has_fma:
            return self.apply(math.FmaOp, factor, addend)
        return self * factor + addend

    def polynomial(self, coefficients: Sequence[float]) -> Lanes:
        """Horner's rule, for coefficients from the lowest power up."""
        total = self.like(coefficients[-1])
        for coefficient in reversed(coefficients[:-1]):
            total = total.fma(self, coefficient)
        return total

    def compare(self, predicate: str, other: Lanes | float) -> Lanes:
        kind = CmpfOp if self._is_float else CmpiOp
        return self._emit(kind(self.value, self.like(other).value, predicate))

    def select(self, then: Lanes, otherwise: Lanes) -> Lanes:
        return self._emit(SelectOp(self.value, then.value, otherwise.value))

    def at_most(self, bound: Lanes | float) -> Lanes:
        """The minimum, which keeps NaN."""
        return self.apply(arith.MinimumfOp, bound)

    def at_least(self, bound: Lanes | float) -> Lanes:
        return self.apply(arith.MaximumfOp, bound)

    def high_product(self, other: Lanes) -> Lanes:
        """The upper half of the product of two unsigned integers."""
        product = insert_before(self.site.anchor, arith.MulUIExtendedOp(self.value, other.value))
        return Lanes(self.site, product.results[1])

    def bitcast(self) -> Lanes:
        """The bits of a float as an integer, or the reverse."""
        return self._converted(arith.BitcastOp, _SAME_WIDTH[self._element])

    def to_float(self) -> Lanes:
        return self._converted(SIToFPOp, _SAME_WIDTH[self._element])

    def to_integer(self) -> Lanes:
        return self._converted(FPToSIOp, _SAME_WIDTH[self._element])

    def as_float(self, element: Attribute) -> Lanes:
        """A float as a wider or a narrower one."""
        own = self._element
        assert isinstance(own, AnyFloat) and isinstance(element, AnyFloat)
        kind = arith.ExtFOp if element.bitwidth > own.bitwidth else arith.TruncFOp
        return self if element == own else self._converted(kind, element)

    def repeat(self, count: int, step: Callable[[Lanes], Lanes]) -> Lanes:
        """Apply `step` to this value `count` times, in a loop."""
        bounds = [self._emit(arith.ConstantOp(IntegerAttr(n, i32))).value for n in (0, count, 1)]
        body = Block([last := scf.YieldOp()], arg_types=[i32, self.value.type])
        last.location = self.site.anchor.location
        last.operands = [step(Lanes(Site(last, self.site.has_fma), body.args[1])).value]
        return self._emit(scf.ForOp(bounds[0], bounds[1], bounds[2], [self.value], body))


@functools.lru_cache(maxsize=1024)
def _attribute(number: float, text: str, type_: Attribute) -> Attribute:
    """`text` keeps the cache from taking -0.0 for 0.0."""
    if isinstance(type_, VectorType):
        return DenseIntOrFPElementsAttr.from_list(type_, [number])
    if isinstance(type_, AnyFloat):
        return FloatAttr(number, type_)
    assert isinstance(type_, IntegerType)
    return IntegerAttr(int(number), type_)
