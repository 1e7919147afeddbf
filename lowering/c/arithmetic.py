"""`arith` and `math` as C expressions, with the meanings that `to_llvm` gives them.

C's own operator is used where it is defined for all operands. Elsewhere a routine is called.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    MemRefType,
    VectorType,
    bf16,
    f16,
    f32,
    f64,
)
from xdsl.ir import Attribute, Operation

from ...dialects.upstream.arith import CmpfOp, CmpiOp
from ...dialects.upstream.arith_flags import require_default_rounding
from ...runtime.errors import TenloomError
from ..to_llvm.types import element, lanes
from . import expressions as c
from .expressions import Expr, Range
from .languages import LIBM, container_of, width_of
from .writer import File, Printer, Value, Writer, is_integer

_FORMATS = {f16: {"fraction": 10, "bias": 15}, bf16: {"fraction": 7, "bias": 127}}


class Scalar:
    """One lane of an op, with the types of its first operand and of its result."""

    def __init__(self, file: File, op: Operation) -> None:
        self.file, self.op = file, op
        self.source, self.result = element(op.operands[0].type), element(op.results[0].type)


Rule = Callable[..., Expr]
"""Takes a `Scalar` and the operands."""


def _lanewise(rule: Rule, writer: Writer, op: Operation) -> Value:
    scalar, type_ = Scalar(writer.file, op), op.results[0].type
    if not isinstance(type_, VectorType):
        return rule(scalar, *writer.scalars(op.operands))
    operands = [writer.lanes(operand) for operand in op.operands]
    return [rule(scalar, *(it[lane % len(it)] for it in operands)) for lane in range(lanes(type_))]


def number(file: File, value: float, type_: Attribute) -> Expr:
    if not is_integer(type_):
        return narrowed(file, c.floating(value, type_ == f64), type_, f32)
    if width_of(type_) == 1:
        return Expr("true" if value else "false", constant=int(bool(value)))
    return c.integer(c.wrapped(int(value), width_of(type_)))


def numbers(file: File, data: DenseIntOrFPElementsAttr) -> list[Expr]:
    values = cast(Sequence[float], data.get_values())
    return [number(file, value, data.get_element_type()) for value in values]


def _constant(writer: Writer, op: Operation) -> Value:
    assert isinstance(op, arith.ConstantOp)
    type_ = element(op.result.type)
    writer.part_types(op.result.type)  # Refuses a type that C lacks.
    if isinstance(op.value, IntegerAttr | FloatAttr):
        return number(writer.file, op.value.value.data, type_)
    if not isinstance(op.value, DenseIntOrFPElementsAttr):
        raise TenloomError("a vector constant must be written as dense<...>")
    return numbers(writer.file, op.value)


def _signed(x: Expr, type_: Attribute) -> Expr:
    return c.prefix("-", c.cast("int8_t", x)) if width_of(type_) == 1 else x


def _unsigned(x: Expr, type_: Attribute) -> Expr:
    """The value without its sign, as far as a conversion to the unsigned C type would not do it."""
    width = width_of(type_)
    if x.constant is not None and x.constant < 0:
        return Expr(f"{x.constant % 2**width:#x}u")
    return x if width in (1, container_of(type_)) else c.infix(x, "&", c.integer(2**width - 1))


def _as_unsigned(x: Expr, type_: Attribute) -> Expr:
    if width_of(type_) != container_of(type_) or x.constant is not None:
        return _unsigned(x, type_)
    return c.cast(f"uint{container_of(type_)}_t", x)


def _fitted(file: File, x: Expr, type_: Attribute) -> Expr:
    if width_of(type_) == 1:
        return c.cast("bool", c.infix(x, "&", c.integer(1)))
    return file.fitted(x, type_)


def _routine(stem: str, view: Callable[[Expr, Attribute], Expr], op: Scalar, *args: Expr) -> Expr:
    result = op.file.apply(stem, op.source, *(view(arg, op.source) for arg in args))
    return _fitted(op.file, result, op.result)


def _index_range(op: Scalar, *args: Expr) -> Range:
    return min(arg.range for arg in args) if isinstance(op.source, IndexType) else Range.DATA


def _wrapping(stem: str, exact: Callable[[Expr, Expr], Expr], op: Scalar, a: Expr, b: Expr) -> Expr:
    return exact(a, b) if _index_range(op, a, b) else _routine(stem, _signed, op, a, b)


def _division(stem: str, operator: str, op: Scalar, a: Expr, b: Expr) -> Expr:
    """`operator` serves for a natural number over a positive one."""
    known = _index_range(op, a, b)
    if known == Range.NATURAL and b.constant:
        return c.infix(_wide(a), operator, b)._replace(range=known)
    return _keeping_range(stem, op, a, b)


def _keeping_range(stem: str, op: Scalar, a: Expr, b: Expr) -> Expr:
    """A routine whose result is an index, or a natural one, if both its operands are."""
    is_unsigned, known = stem.startswith("u"), _index_range(op, a, b)
    result = _routine(stem, _unsigned if is_unsigned else _signed, op, a, b)
    return result if is_unsigned and known < Range.NATURAL else result._replace(range=known)


def _wide(x: Expr) -> Expr:
    """An index as a 64-bit value, which a literal is not."""
    return x if x.constant is None else c.cast("int64_t", x)._replace(range=x.range)


def _shift_right(op: Scalar, a: Expr, b: Expr) -> Expr:
    if b.constant in range(1, width_of(op.source)) and a.constant is None:
        return c.infix(a, ">>", b)._replace(range=_index_range(op, a))
    return _routine("shr", _signed, op, a, b)


def _bitwise(operator: str, logical: str, op: Scalar, a: Expr, b: Expr) -> Expr:
    if width_of(op.source) > 1:
        result = c.infix(_wide(a) if b.constant is not None else a, operator, b)
        return result._replace(range=_index_range(op, a, b))
    if operator == "^" and b.constant == 1:
        return c.prefix("!", a)
    return _compare(a, logical, b) if operator == "^" else c.infix(a, logical, b)


def _compare(a: Expr, operator: str, b: Expr) -> Expr:
    """Compilers warn of an integer that is compared with itself, or of `!a == b`."""
    if a.text == b.text:
        return Expr("true" if operator in ("==", "<=", ">=") else "false")
    return c.infix(Expr(f"({a})") if a.text.startswith("!") else a, operator, b)


_OPERATORS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_OPPOSITES = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}


def _predicate(op: Operation) -> int:
    attribute = op.properties["predicate"]
    assert isinstance(attribute, IntegerAttr)
    return attribute.value.data


def _cmpi(op: Scalar, a: Expr, b: Expr) -> Expr:
    name = CmpiOp.PREDICATES[_predicate(op.op)]
    if name == "sge" and b.constant == 0 and _index_range(op, a):
        return c.is_natural(a)
    if width_of(op.source) == 1 and name[0] in "su":
        a, b = c.cast("int", a), c.cast("int", b)
    if name[0] in "su" and _index_range(op, a, b) < Range.NATURAL:
        a, b = ((_signed if name[0] == "s" else _as_unsigned)(x, op.source) for x in (a, b))
    return _compare(a, _OPERATORS[name[-2:]], b)


def _select(op: Scalar, condition: Expr, a: Expr, b: Expr) -> Expr:
    chosen = c.conditional(condition, a, b)
    if a.constant is None or b.constant is None or width_of(op.result) == 1:
        return chosen
    return c.cast(op.file.language.type_of(op.result), chosen)._replace(range=chosen.range)


def _select_any(writer: Writer, op: Operation) -> Value | None:
    if not isinstance(op.results[0].type, MemRefType):
        return _lanewise(_select, writer, op)
    condition, a, b = op.operands
    targets = writer.variables(op.results)
    for head, chosen in ((f"if ({writer.scalar(condition)})", a), ("else", b)):
        with writer.braces(head):
            writer.transfer(targets, [chosen])
    return None


def _resize(is_signed: bool, op: Scalar, x: Expr) -> Expr:
    before, after = width_of(op.source), width_of(op.result)
    if before == after:
        return x if x.constant is not None else Expr(x.text, x.binding)
    if after < before and after != container_of(op.result):
        return _fitted(op.file, x, op.result)
    if after > before:
        x = (_signed if is_signed else _as_unsigned)(x, op.source)
    return c.cast(op.file.language.type_of(op.result), x)


def _extended_product(writer: Writer, op: Operation) -> None:
    type_ = op.operands[0].type
    if width_of(type_) != container_of(type_):
        raise TenloomError(f"cannot print {op.name} of {type_}")
    factors = [writer.kept(x, type_) for x in writer.scalars(op.operands)]
    low = writer.file.apply("mul", type_, *factors)
    high = writer.file.apply("high_product", type_, *(_unsigned(x, type_) for x in factors))
    for result, half in zip(op.results, (low, high), strict=True):
        writer.values[result] = writer.kept(half, type_)


def _conversion_function(file: File, name: str, type_: Attribute) -> str:
    """C needs a routine. The functions of CUDA begin with an underscore."""
    stem, _, tag = name.partition("_")
    return file.routine(stem, tag, **_FORMATS[type_]) if stem else name


def widened(file: File, x: Expr, type_: Attribute) -> Expr:
    narrow = file.language.narrow_floats.get(type_)
    return x if narrow is None else c.call(_conversion_function(file, narrow.to_float, type_), x)


def narrowed(file: File, x: Expr, type_: Attribute, wide: Attribute) -> Expr:
    if (narrow := file.language.narrow_floats.get(type_)) is None:
        return x
    name = narrow.from_double if wide == f64 else narrow.from_float
    return c.call(_conversion_function(file, name, type_), x)


def _wide_type(type_: Attribute) -> Attribute:
    return f64 if type_ == f64 else f32


def _floating(rule: Rule) -> Rule:
    """`rule`, on narrow floats too."""

    def apply(op: Scalar, *args: Expr) -> Expr:
        result = rule(op, *(widened(op.file, x, op.source) for x in args))
        return narrowed(op.file, result, op.result, _wide_type(op.source))

    return apply


def _libm(name: str, op: Scalar, *args: Expr) -> Expr:
    return c.call(name if op.source == f64 else f"{name}f", *args)


def _float_routine(stem: str, op: Scalar, *args: Expr) -> Expr:
    return op.file.apply(stem, _wide_type(op.source), *args)


def _cmpf(op: Scalar, a: Expr, b: Expr) -> Expr:
    name = CmpfOp.PREDICATES[_predicate(op.op)]
    if name in ("true", "false"):
        return Expr(name)
    if name in ("uno", "ord"):
        tests = [c.call("isnan", x) for x in (a, b)]
        either = c.cast("bool", tests[0]) if a == b else c.infix(tests[0], "||", tests[1])
        return either if name == "uno" else c.prefix("!", either)
    if name in ("one", "ueq"):
        differ = _float_routine("differ", op, a, b)
        return differ if name == "one" else c.prefix("!", differ)
    if name[0] == "o" or name == "une":
        return c.infix(a, _OPERATORS[name[1:]], b)
    return c.prefix("!", c.infix(a, _OPERATORS[_OPPOSITES[name[1:]]], b))


def _resize_float(op: Scalar, x: Expr) -> Expr:
    require_default_rounding(op.op)
    is_cast = {op.source, op.result} == {f32, f64} or op.result == f64
    return c.cast(op.file.language.type_of(op.result), x) if is_cast else x


def _to_float(view: Callable[[Expr, Attribute], Expr], op: Scalar, x: Expr) -> Expr:
    converted = c.cast("float" if op.result == f32 else "double", view(x, op.source))
    return narrowed(op.file, converted, op.result, f64)


def _to_integer(is_signed: bool, op: Scalar, x: Expr) -> Expr:
    width, bits, wide = width_of(op.result), container_of(op.result), _wide_type(op.source)
    lowest = -(2 ** (width - 1)) if is_signed else 0
    highest = lowest + 2**width - 1
    name = op.file.routine(
        "saturate",
        f"{wide}_to_{'i' if is_signed else 'u'}{width}",
        S=op.file.language.type_of(wide),
        T=f"int{bits}_t",
        I=f"{'' if is_signed else 'u'}int{bits}_t",
        lowest=c.integer(lowest),
        highest=highest if is_signed else f"{highest}u",
        low=c.floating(float(lowest), wide == f64),
        beyond=c.floating(float(highest + 1), wide == f64),
    )
    return _fitted(op.file, c.call(name, x), op.result)


def bitcast(file: File, x: Expr, source: Attribute, result: Attribute) -> Expr:
    before, after = file.language.type_of(source), file.language.type_of(result)
    if before == after:
        return x
    return c.call(file.routine("bitcast", f"{source}_to_{result}", S=before, T=after), x)


def _operator(operator: str) -> Rule:
    return _floating(lambda op, a, b: c.infix(a, operator, b))


_LIBM_NAMES = {
    **{f"math.{name}": name for name in LIBM},
    **{"math.absf": "fabs", "math.powf": "pow", "math.roundeven": "rint", "vector.fma": "fma"},
    **{"arith.remf": "fmod", "arith.maxnumf": "fmax", "arith.minnumf": "fmin"},
}
RULES: dict[str, Rule] = {
    "arith.addi": partial(_wrapping, "add", c.index_sum),
    "arith.subi": partial(_wrapping, "sub", c.index_difference),
    "arith.muli": partial(_wrapping, "mul", c.index_product),
    "arith.divsi": partial(_division, "div", "/"),
    "arith.divui": partial(_division, "udiv", "/"),
    "arith.remsi": partial(_division, "rem", "%"),
    "arith.remui": partial(_division, "urem", "%"),
    "arith.floordivsi": partial(_division, "floordiv", "/"),
    "arith.ceildivsi": partial(_keeping_range, "ceildiv"),
    "arith.ceildivui": partial(_keeping_range, "uceildiv"),
    "arith.minsi": partial(_keeping_range, "min"),
    "arith.maxsi": partial(_keeping_range, "max"),
    "arith.minui": partial(_keeping_range, "umin"),
    "arith.maxui": partial(_keeping_range, "umax"),
    "arith.andi": partial(_bitwise, "&", "&&"),
    "arith.ori": partial(_bitwise, "|", "||"),
    "arith.xori": partial(_bitwise, "^", "!="),
    "arith.shli": partial(_routine, "shl", _unsigned),
    "arith.shrui": partial(_routine, "ushr", _unsigned),
    "arith.shrsi": _shift_right,
    "arith.cmpi": _cmpi,
    **dict.fromkeys(("arith.extsi", "arith.trunci", "arith.index_cast"), partial(_resize, True)),
    **dict.fromkeys(("arith.extui", "arith.index_castui"), partial(_resize, False)),
    "math.absi": partial(_routine, "abs", _signed),
    "math.ipowi": partial(_routine, "power", _signed),
    "math.ctpop": partial(_routine, "ones", _unsigned),
    "math.ctlz": partial(_routine, "leading_zeros", _unsigned),
    "math.cttz": partial(_routine, "trailing_zeros", _unsigned),
    "arith.addf": _operator("+"),
    "arith.subf": _operator("-"),
    "arith.mulf": _operator("*"),
    "arith.divf": _operator("/"),
    "arith.negf": _floating(lambda op, x: c.prefix("-", x)),
    "arith.maximumf": _floating(partial(_float_routine, "maximum")),
    "arith.minimumf": _floating(partial(_float_routine, "minimum")),
    "arith.cmpf": _floating(_cmpf),
    **dict.fromkeys(("arith.extf", "arith.truncf"), _floating(_resize_float)),
    "arith.sitofp": partial(_to_float, _signed),
    "arith.uitofp": partial(_to_float, _as_unsigned),
    "arith.fptosi": _floating(partial(_to_integer, True)),
    "arith.fptoui": _floating(partial(_to_integer, False)),
    "arith.bitcast": lambda op, x: bitcast(op.file, x, op.source, op.result),
    "math.rsqrt": _floating(lambda op, x: c.infix(c.integer(1), "/", _libm("sqrt", op, x))),
    "math.fpowi": lambda op, x, n: _floating(lambda op, x: _libm("pow", op, x, n))(op, x),
    **{name: _floating(partial(_libm, function)) for name, function in _LIBM_NAMES.items()},
}
PRINTERS: dict[str, Printer] = {
    **{name: partial(_lanewise, rule) for name, rule in RULES.items()},
    "arith.constant": _constant,
    "arith.select": _select_any,
    "arith.mului_extended": _extended_product,
}
