"""Loops, and the blocks whose axes they drive."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias, cast, get_args

from xdsl.dialects.builtin import ArrayAttr, StringAttr
from xdsl.ir import Block, Operation, Region
from xdsl.irdl import IRDLOperation, irdl_op_definition, prop_def, region_def, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import NoTerminator, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from ...runtime.errors import TenloomError
from ..symbolic import (
    Expr,
    ExprAttr,
    ExprLike,
    ExprListAttr,
    as_expr,
    parse_conditions,
    parse_expr,
    parse_symbol_name,
    print_conditions,
    print_expr,
    symbol,
)

BlockAxis: TypeAlias = Literal["blockIdx.x", "blockIdx.y", "blockIdx.z"]
ThreadAxis: TypeAlias = Literal["threadIdx.x", "threadIdx.y", "threadIdx.z"]
VirtualAxis: TypeAlias = Literal["vthread", "vthread.x", "vthread.y", "vthread.z"]
LoopKind: TypeAlias = Literal[
    "serial", "parallel", "vectorized", "unrolled", BlockAxis, ThreadAxis, VirtualAxis
]
AxisKind: TypeAlias = Literal["spatial", "reduce"]

BLOCK_AXES: tuple[LoopKind, ...] = get_args(BlockAxis)
THREAD_AXES: tuple[LoopKind, ...] = get_args(ThreadAxis)
VIRTUAL_AXES: tuple[LoopKind, ...] = get_args(VirtualAxis)
GPU_AXES = (*BLOCK_AXES, *THREAD_AXES, *VIRTUAL_AXES)
"""What a loop can be bound to: the blocks of a grid, the threads of a block, or virtual threads."""


def gpu_axis(name: object) -> LoopKind:
    """The kind of a loop that is bound to the axis `name`."""
    if not isinstance(name, str) or name not in GPU_AXES:
        note = f"the axes are {', '.join(GPU_AXES)}"
        raise TenloomError(f"{name!r} is not an axis of a GPU", notes=[note])
    return name


def parse_body(parser: Parser) -> Region:
    region = parser.parse_region()
    if not region.blocks:
        region.add_block(Block())
    return region


def _verify_body(region: Region) -> None:
    if len(region.blocks) > 1 or any(block.args for block in region.blocks):
        raise VerifyException("the body must be one block without arguments")


@irdl_op_definition
class ForOp(IRDLOperation):
    """Run the body with a symbol counting from zero up to an extent.

    A kind other than `serial` changes how fast the loop runs, never its result. That holds too
    for the axes of a GPU, such as `threadIdx.x`, which a CPU runs serially.

        tir.for i to n parallel {
          ...
        }
    """

    name = "tir.for"

    variable = prop_def(StringAttr)
    bound = prop_def(ExprAttr)
    mode = prop_def(StringAttr)
    region = region_def("single_block")
    traits = traits_def(NoTerminator(), RecursiveMemoryEffect())

    def __init__(
        self,
        var: str,
        extent: ExprLike,
        body: Region | Sequence[Operation] = (),
        kind: LoopKind = "serial",
    ) -> None:
        super().__init__(
            regions=[body if isinstance(body, Region) else Region(Block(body))],
            properties={
                "variable": StringAttr(var),
                "bound": ExprAttr(as_expr(extent)),
                "mode": StringAttr(kind),
            },
        )

    @property
    def var(self) -> str:
        return self.variable.data

    @property
    def extent(self) -> Expr:
        return self.bound.data

    @extent.setter
    def extent(self, extent: Expr) -> None:
        self.bound = ExprAttr(extent)

    @property
    def kind(self) -> LoopKind:
        return cast(LoopKind, self.mode.data)

    @kind.setter
    def kind(self, kind: LoopKind) -> None:
        self.mode = StringAttr(kind)

    @property
    def body(self) -> Block:
        return self.regions[0].block

    def verify_(self) -> None:
        symbol(self.var)
        _verify_body(self.region)
        if self.kind not in get_args(LoopKind):
            raise VerifyException(f"a loop is {', '.join(get_args(LoopKind))}, not '{self.kind}'")
        if self.kind in ("vectorized", "unrolled", *VIRTUAL_AXES) and self.extent.constant is None:
            raise VerifyException(
                f"loop '{self.var}' cannot be {self.kind}: its extent {self.extent} is not fixed"
            )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        var = parse_symbol_name(parser)
        parser.parse_keyword("to")
        extent = parse_expr(parser)
        kind = parser.parse_optional_keyword_in(get_args(LoopKind)) or "serial"
        attributes = parser.parse_optional_attr_dict_with_keyword()
        op = cls(var, extent, parse_body(parser), cast(LoopKind, kind))
        op.attributes |= attributes.data if attributes else {}
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.var} to ")
        print_expr(printer, self.extent)
        if self.kind != "serial":
            printer.print_string(f" {self.kind}")
        printer.print_op_attributes(self.attributes, print_keyword=True)
        printer.print_string(" ")
        printer.print_region(self.region, print_empty_block=False)


@dataclass(frozen=True)
class Axis:
    """One dimension of a block's domain, and the value that the loops outside give it."""

    name: str
    kind: AxisKind
    extent: Expr
    binding: Expr


@irdl_op_definition
class BlockOp(IRDLOperation):
    """A computation over a box of axes, stated apart from the loops that visit it.

    Each point of the spatial axes writes its own elements. The reduce axes accumulate into them,
    after `init` has run once for that point, which it does even if the reduction is empty. The
    block is skipped where its predicate fails. What it reads and writes is inferred.

        tir.block "sum"(vi: spatial 8 = i, vk: reduce 30 = a * 4 + b) where a * 4 + b < 30 init {
          ...
        } body {
          ...
        }
    """

    name = "tir.block"

    block_name = prop_def(StringAttr)
    variables = prop_def(ArrayAttr[StringAttr])
    kinds = prop_def(ArrayAttr[StringAttr])
    extents = prop_def(ExprListAttr)
    bindings = prop_def(ExprListAttr)
    conditions = prop_def(ExprListAttr)
    init_region = region_def()
    region = region_def("single_block")
    traits = traits_def(NoTerminator(), RecursiveMemoryEffect())

    def __init__(
        self,
        label: str,
        axes: Sequence[Axis],
        body: Region | Sequence[Operation] = (),
        init: Region | None = None,
        predicate: Iterable[Expr] = (),
    ) -> None:
        region = body if isinstance(body, Region) else Region(Block(body))
        super().__init__(regions=[Region() if init is None else init, region])
        self.block_name = StringAttr(label)
        self.axes = axes
        self.predicate = predicate

    @property
    def name_hint(self) -> str:
        return self.label

    @property
    def label(self) -> str:
        return self.block_name.data

    @property
    def axes(self) -> tuple[Axis, ...]:
        fields = zip(self.variables, self.kinds, self.extents.data, self.bindings.data, strict=True)
        return tuple(
            Axis(name.data, cast(AxisKind, kind.data), extent, binding)
            for name, kind, extent, binding in fields
        )

    @axes.setter
    def axes(self, axes: Sequence[Axis]) -> None:
        self.variables = ArrayAttr(StringAttr(axis.name) for axis in axes)
        self.kinds = ArrayAttr(StringAttr(axis.kind) for axis in axes)
        self.extents = ExprListAttr.of(axis.extent for axis in axes)
        self.bindings = ExprListAttr.of(axis.binding for axis in axes)

    @property
    def spatial_axes(self) -> tuple[Axis, ...]:
        return tuple(axis for axis in self.axes if axis.kind == "spatial")

    @property
    def reduce_axes(self) -> tuple[Axis, ...]:
        return tuple(axis for axis in self.axes if axis.kind == "reduce")

    @property
    def predicate(self) -> tuple[Expr, ...]:
        """Expressions over the outer loops that must each be at least zero."""
        return self.conditions.data

    @predicate.setter
    def predicate(self, conditions: Iterable[Expr]) -> None:
        self.conditions = ExprListAttr.of(dict.fromkeys(conditions))

    @property
    def init(self) -> Block | None:
        return self.regions[0].first_block

    @property
    def body(self) -> Block:
        return self.regions[1].block

    def verify_(self) -> None:
        lengths = {len(self.kinds), len(self.extents.data), len(self.bindings.data)}
        if lengths != {len(self.variables)}:
            raise VerifyException("each axis needs one kind, one extent and one binding")
        for axis in self.axes:
            symbol(axis.name)
            if axis.kind not in get_args(AxisKind):
                raise VerifyException(f"an axis is spatial or reduce, not '{axis.kind}'")
        for region in self.regions:
            _verify_body(region)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def parse_axis() -> Axis:
            name = parse_symbol_name(parser)
            parser.parse_punctuation(":")
            kind = cast(AxisKind, parser.parse_keyword_in(get_args(AxisKind)))
            extent = parse_expr(parser)
            parser.parse_punctuation("=")
            return Axis(name, kind, extent, parse_expr(parser))

        label = parser.parse_optional_str_literal() or ""
        axes = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_axis)
        predicate = parse_conditions(parser) if parser.parse_optional_keyword("where") else ()
        attributes = parser.parse_optional_attr_dict_with_keyword()
        init = None
        if parser.parse_optional_keyword("init"):
            init = parse_body(parser)
            parser.parse_keyword("body")
        op = cls(label, axes, parse_body(parser), init, predicate)
        op.attributes |= attributes.data if attributes else {}
        return op

    def print(self, printer: Printer) -> None:
        def print_axis(axis: Axis) -> None:
            printer.print_string(f"{axis.name}: {axis.kind} ")
            print_expr(printer, axis.extent)
            printer.print_string(" = ")
            print_expr(printer, axis.binding)

        if self.label:
            printer.print_string(" ")
            printer.print_string_literal(self.label)
        with printer.in_parens():
            printer.print_list(self.axes, print_axis)
        if self.predicate:
            printer.print_string(" where ")
            print_conditions(printer, self.predicate)
        printer.print_op_attributes(self.attributes, print_keyword=True)
        if self.init is not None:
            printer.print_string(" init ")
            printer.print_region(self.init_region, print_empty_block=False)
            printer.print_string(" body")
        printer.print_string(" ")
        printer.print_region(self.region, print_empty_block=False)
