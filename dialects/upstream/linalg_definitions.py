"""What each named op of `linalg` computes: its subscripts, and its body over scalars."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import AnyFloat, FloatAttr, IndexType, IntegerType, i1
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap


class Scalars:
    """Appends arithmetic to a body. Operands are first cast to the type of its last argument."""

    def __init__(self, block: Block, is_unsigned: bool) -> None:
        self.block, self.is_unsigned = block, is_unsigned
        self.type: Any = block.args[-1].type

    def add(self, op: Operation) -> SSAValue:
        self.block.add_op(op)
        return op.results[0]

    def cast(self, value: SSAValue) -> SSAValue:
        if value.type == self.type:
            return value
        return self.add(self._conversion(value.type)(value, self.type))

    def _conversion(self, source: Attribute) -> Any:
        if IndexType() in (source, self.type):
            return arith.IndexCastOp
        assert isinstance(source, AnyFloat | IntegerType)
        widens = self.type.bitwidth > source.bitwidth
        if isinstance(source, AnyFloat) and isinstance(self.type, AnyFloat):
            return arith.ExtFOp if widens else arith.TruncFOp
        if isinstance(source, AnyFloat):
            return arith.FPToUIOp if self.is_unsigned else arith.FPToSIOp
        if isinstance(self.type, AnyFloat):
            return arith.UIToFPOp if self.is_unsigned else arith.SIToFPOp
        if not widens:
            return arith.TruncIOp
        return arith.ExtUIOp if self.is_unsigned else arith.ExtSIOp

    def binary(self, name: str, lhs: SSAValue, rhs: SSAValue) -> SSAValue:
        on_floats, on_integers, on_bits = _BINARY[name]
        on_integers = on_bits if self.type == i1 else on_integers
        kind = on_floats if isinstance(self.type, AnyFloat) else on_integers
        return self.add(kind(self.cast(lhs), self.cast(rhs)))


_BINARY: dict[str, tuple[Any, Any, Any]] = {
    "add": (arith.AddfOp, arith.AddiOp, arith.OrIOp),
    "sub": (arith.SubfOp, arith.SubiOp, arith.SubiOp),
    "mul": (arith.MulfOp, arith.MuliOp, arith.AndIOp),
    "div": (arith.DivfOp, arith.DivSIOp, arith.DivSIOp),
    "div_unsigned": (arith.DivUIOp, arith.DivUIOp, arith.DivUIOp),
    "max": (arith.MaximumfOp, arith.MaxSIOp, arith.MaxSIOp),
    "min": (arith.MinimumfOp, arith.MinSIOp, arith.MinSIOp),
    "max_unsigned": (arith.MaximumfOp, arith.MaxUIOp, arith.MaxUIOp),
    "min_unsigned": (arith.MinimumfOp, arith.MinUIOp, arith.MinUIOp),
    "powf": (math.PowFOp, math.PowFOp, math.PowFOp),
}
"""For floats, for integers, and for `i1`. An op that does not fit the type fails to verify."""

_UNARY: dict[str, Any] = {
    "abs": math.AbsFOp,
    "ceil": math.CeilOp,
    "erf": math.ErfOp,
    "exp": math.ExpOp,
    "floor": math.FloorOp,
    "log": math.LogOp,
    "negf": arith.NegfOp,
    "round": math.RoundOp,
    "rsqrt": math.RsqrtOp,
    "sqrt": math.SqrtOp,
    "tanh": math.TanhOp,
}


@dataclass(frozen=True)
class Definition:
    """`body` takes a `Scalars` and an element of each operand, and gives the output's new value.

    `subscripts` has a letter for each axis of each operand, and is empty for an elementwise op. In
    the first operand, a letter `h` of `windows` stands for `h * stride + H * dilation`.
    """

    inputs: int
    body: Callable[..., SSAValue]
    subscripts: Sequence[str] = ()
    windows: str = ""
    outermost: str = ""
    """Loops that come before the output's."""

    def maps(self, strides: Sequence[int], dilations: Sequence[int]) -> list[AffineMap]:
        """The loops are the output's letters, then the others in the second operand's order."""
        first, second, *_, output = self.subscripts
        loops = list(dict.fromkeys(self.outermost + output + second + first))
        index = {letter: AffineExpr.dimension(position) for position, letter in enumerate(loops)}
        sliding = dict(index)
        for letter, stride, dilation in zip(self.windows, strides, dilations, strict=True):
            sliding[letter] = index[letter] * stride + index[letter.upper()] * dilation
        results = [[sliding[letter] for letter in first]]
        results += [[index[letter] for letter in letters] for letters in self.subscripts[1:]]
        return [AffineMap(len(loops), 0, tuple(exprs)) for exprs in results]


def _unary(name: str, build: Scalars, x: SSAValue, _: SSAValue) -> SSAValue:
    return build.add(_UNARY[name](x))


def _binary(name: str, build: Scalars, lhs: SSAValue, rhs: SSAValue, _: SSAValue) -> SSAValue:
    return build.binary(name, lhs, rhs)


def _reciprocal(build: Scalars, x: SSAValue, _: SSAValue) -> SSAValue:
    return build.binary("div", build.add(arith.ConstantOp(FloatAttr(1, build.type))), x)


def _pool(name: str, build: Scalars, x: SSAValue, _: SSAValue, total: SSAValue) -> SSAValue:
    build.is_unsigned = name.endswith("unsigned")
    return build.binary(name, x, total)


def _product(build: Scalars, lhs: SSAValue, rhs: SSAValue, total: SSAValue) -> SSAValue:
    return build.binary("add", build.binary("mul", lhs, rhs), total)


def _quantized_product(build: Scalars, *elements: SSAValue) -> SSAValue:
    lhs, rhs, lhs_zero, rhs_zero, total = elements
    lhs, rhs = build.binary("sub", lhs, lhs_zero), build.binary("sub", rhs, rhs_zero)
    return build.binary("add", total, build.binary("mul", lhs, rhs))


def _contraction(equation: str, windows: str = "", is_quantized: bool = False) -> Definition:
    lhs, rhs, output = equation.replace("->", ",").split(",")
    if is_quantized:
        return Definition(4, _quantized_product, (lhs, rhs, "", "", output), windows)
    return Definition(2, _product, (lhs, rhs, output), windows)


def _as_taps(layout: str) -> str:
    return layout.translate(str.maketrans("dhw", "DHW"))


def _windows(layout: str) -> str:
    return "".join(letter for letter in layout if letter in "dhw")


def _convolution(name: str) -> Definition:
    """A name such as `conv_2d_nhwc_hwcf_q` spells the layouts of the data and of the filter."""
    data, weight = name.removesuffix("_q").split("_")[-2:]
    multiplier = "m" if "m" in weight else ""
    output = data.replace("c", "f") if "f" in weight else data + multiplier
    return _contraction(f"{data},{_as_taps(weight)}->{output}", _windows(data), name.endswith("_q"))


def _pooling(layout: str, combiner: str) -> Definition:
    body = partial(_pool, "add" if combiner == "sum" else combiner)
    return Definition(2, body, (layout, _as_taps(_windows(layout)), layout), _windows(layout))


_PRODUCTS = {
    "dot": "k,k->",
    "matvec": "mk,k->m",
    "vecmat": "k,kn->n",
    "matmul": "mk,kn->mn",
    "batch_matvec": "bmk,bk->bm",
    "batch_vecmat": "bk,bkn->bn",
    "batch_matmul": "bmk,bkn->bmn",
    "mmt4d": "mkil,nkjl->mnij",
    "batch_mmt4d": "bmkil,bnkjl->bmnij",
}
_CONVOLUTIONS = (
    *("conv_1d_nwc_wcf", "conv_1d_ncw_fcw", "conv_2d_ngchw_fgchw", "conv_3d_ncdhw_fcdhw"),
    *("depthwise_conv_1d_nwc_wc", "depthwise_conv_1d_ncw_cw", "depthwise_conv_1d_nwc_wcm"),
    *("depthwise_conv_2d_nchw_chw", "depthwise_conv_3d_ndhwc_dhwc"),
    *("depthwise_conv_3d_ncdhw_cdhw", "depthwise_conv_3d_ndhwc_dhwcm"),
)
_QUANTIZABLE_CONVOLUTIONS = (
    *("conv_2d_nhwc_hwcf", "conv_2d_nhwc_fhwc", "conv_2d_nchw_fchw", "conv_3d_ndhwc_dhwcf"),
    *("conv_2d_ngchw_gfchw", "conv_2d_nhwgc_gfhwc"),
    *("depthwise_conv_2d_nhwc_hwc", "depthwise_conv_2d_nhwc_hwcm"),
)
_POOLS = {
    **dict.fromkeys(["nwc", "nhwc"], ("sum", "max", "min", "max_unsigned", "min_unsigned")),
    **dict.fromkeys(["ncw", "nchw"], ("sum", "max")),
    "ndhwc": ("sum", "max", "min"),
}

ELEMENTWISE: dict[str, Definition] = {
    **{name: Definition(1, partial(_unary, name)) for name in _UNARY},
    **{name: Definition(2, partial(_binary, name)) for name in _BINARY},
    "reciprocal": Definition(1, _reciprocal),
    "square": Definition(1, lambda build, x, _: build.binary("mul", x, x)),
    "select": Definition(3, lambda build, *args: build.add(arith.SelectOp(*args[:3]))),
}

DEFINITIONS: dict[str, Definition] = {
    **{
        name: it for name, it in ELEMENTWISE.items() if name not in ("max_unsigned", "min_unsigned")
    },
    **dict.fromkeys(["copy", "fill"], Definition(1, lambda build, x, _: build.cast(x))),
    **{name: _contraction(equation) for name, equation in _PRODUCTS.items()},
    "batch_reduce_matmul": Definition(2, _product, ("bmk", "bkn", "mn"), outermost="b"),
    "contract": Definition(2, _product),
    "quantized_matmul": _contraction(_PRODUCTS["matmul"], is_quantized=True),
    "quantized_batch_matmul": _contraction(_PRODUCTS["batch_matmul"], is_quantized=True),
    **{
        f"conv_{len(it)}d": _contraction(f"{it},{it.upper()}->{it}", it)
        for it in ("w", "hw", "dhw")
    },
    **{name: _convolution(name) for name in (*_CONVOLUTIONS, *_QUANTIZABLE_CONVOLUTIONS)},
    **{f"{name}_q": _convolution(f"{name}_q") for name in _QUANTIZABLE_CONVOLUTIONS},
    **{
        f"pooling_{layout}_{combiner}": _pooling(layout, combiner)
        for layout, combiners in _POOLS.items()
        for combiner in combiners
    },
}
"""By the op's name without `linalg.`."""
