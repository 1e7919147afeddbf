"""What `T.grid`, `T.block` and their kin give: requests that the parser carries out."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from xdsl.ir import Attribute

from ....dialects import tir
from ....dialects.tir.annotations import to_attributes
from ....lowering.te import Operand
from ....runtime.errors import TenloomError
from ...tir.ir_builder import Statements
from .types import Buffer, Shape

__all__ = [
    "alloc_buffer",
    "allocate",
    "allocate_const",
    "axis",
    "bind",
    "block",
    "block_attr",
    "decl_buffer",
    "evaluate",
    "func_attr",
    "grid",
    "init",
    "let",
    "likely",
    "match_buffer",
    "parallel",
    "reads",
    "serial",
    "thread_binding",
    "unroll",
    "vectorized",
    "where",
    "writes",
]


@dataclass(frozen=True)
class Range:
    start: Operand
    stop: Operand
    step: int = 1
    kind: tir.LoopKind = "serial"
    annotations: Mapping[str, Attribute] = field(default_factory=dict)


@dataclass(frozen=True)
class Grid:
    ranges: Sequence[Range]


@dataclass(frozen=True)
class LoopMaker:
    """A loop of one kind, up to `stop` or from `start` to `stop`."""

    kind: tir.LoopKind

    def __call__(
        self,
        start: Operand,
        stop: Operand | None = None,
        step: int = 1,
        *,
        annotations: Mapping[str, object] | None = None,
    ) -> Range:
        if not isinstance(step, int) or step == 0:
            raise TenloomError(f"a loop's step must be a fixed integer other than 0, not {step!r}")
        ends = (0, start) if stop is None else (start, stop)
        return Range(*ends, step, self.kind, to_attributes(annotations))


serial = LoopMaker("serial")
parallel = LoopMaker("parallel")
vectorized = LoopMaker("vectorized")
unroll = LoopMaker("unrolled")


def thread_binding(
    start: Operand,
    stop: Operand | str | None = None,
    thread: str | None = None,
    *,
    annotations: Mapping[str, object] | None = None,
) -> Range:
    """A loop that runs along an axis of a GPU: `T.thread_binding(32, thread="threadIdx.x")`."""
    if isinstance(stop, str):
        stop, thread = None, stop
    return LoopMaker(tir.gpu_axis(thread))(start, stop, annotations=annotations)


def grid(*extents: Operand) -> Grid:
    """Nested loops, one for each extent."""
    return Grid([Range(0, extent) for extent in extents])


@dataclass(frozen=True)
class block:
    """A computation over some axes: `with T.block("name"):`."""

    name: str = ""


class init:
    """What a reduction starts from: `with T.init():`."""


Domain: TypeAlias = "Operand | Range | Sequence[Operand]"


@dataclass(frozen=True)
class Axis:
    kind: tir.AxisKind
    domain: Domain | None
    """An extent, a range, a pair of bounds, or None for the range of the loop that is bound."""
    binding: Operand


class axis:
    """The axes of a block."""

    @staticmethod
    def spatial(dom: Domain, binding: Operand, dtype: str = "int32") -> Axis:
        """An axis whose points each write their own elements."""
        return Axis("spatial", dom, binding)

    @staticmethod
    def reduce(dom: Domain, binding: Operand, dtype: str = "int32") -> Axis:
        """An axis whose points accumulate into the same elements."""
        return Axis("reduce", dom, binding)

    S, R = spatial, reduce

    @staticmethod
    def opaque(dom: Domain, binding: Operand, dtype: str = "int32") -> Operand:
        """The binding itself. It makes no axis, since it promises nothing about its points."""
        return binding

    scan = opaque

    @staticmethod
    def remap(kinds: str, bindings: Sequence[Operand], dtype: str = "int32") -> Axis | list[Axis]:
        """One axis for each loop, of the kind that its letter names: S or R."""
        if set(kinds) - {"S", "R"} or len(kinds) != len(bindings):
            raise TenloomError(f"expected S or R for each of {len(bindings)} loops, not '{kinds}'")
        axes = [
            Axis("spatial" if kind == "S" else "reduce", None, binding)
            for kind, binding in zip(kinds, bindings, strict=True)
        ]
        return axes[0] if len(axes) == 1 else axes


@dataclass(frozen=True)
class where:
    """The block runs only where this condition on its loops holds."""

    condition: Operand


@dataclass(frozen=True)
class Regions:
    verb: Literal["reads", "writes"]
    regions: Sequence[object]


def _flatten(regions: Iterable[object]) -> list[object]:
    return [
        each for part in regions for each in (part if isinstance(part, list | tuple) else [part])
    ]


def reads(*regions: object) -> Regions:
    """What the block reads. It is checked against the block's loads."""
    return Regions("reads", _flatten(regions))


def writes(*regions: object) -> Regions:
    """What the block writes. It is checked against the block's stores."""
    return Regions("writes", _flatten(regions))


@dataclass(frozen=True)
class block_attr:
    """Annotations on the block."""

    values: Mapping[str, object]


@dataclass(frozen=True)
class func_attr:
    """Annotations on the kernel. `tir.noalias` and `global_symbol` have a meaning."""

    values: Mapping[str, object]


@dataclass(frozen=True)
class Allocation:
    type: Attribute
    scope: str
    annotations: Mapping[str, Attribute]
    contents: Sequence[float] = ()
    """The elements that it starts with, if it is a constant."""


def alloc_buffer(
    shape: Shape,
    dtype: DTypeLike = "float32",
    *,
    scope: str = "global",
    annotations: Mapping[str, object] | None = None,
    **hints: Any,
) -> Allocation:
    """Uninitialised scratch that lives until the end of the enclosing suite."""
    type_ = Buffer(shape, dtype, **hints).require_plain()
    return Allocation(type_, str(scope) or "global", to_attributes(annotations))


def allocate(
    extents: Shape,
    dtype: DTypeLike,
    scope: str = "global",
    annotations: Mapping[str, object] | None = None,
) -> Allocation:
    """Scratch to give to `decl_buffer` as its `data`."""
    return alloc_buffer(extents, dtype, scope=scope, annotations=annotations)


def allocate_const(data: ArrayLike, dtype: DTypeLike, extents: Sequence[int]) -> Allocation:
    """Scratch that starts with the elements of `data`. It is meant for small tables."""
    contents = np.reshape(data, extents).ravel().tolist()
    return replace(alloc_buffer(extents, dtype), contents=contents)


def decl_buffer(shape: Shape, dtype: DTypeLike = "float32", **options: Any) -> Allocation | Buffer:
    """A view of the elements of `data`, or without that, scratch."""
    if options.get("data") is None:
        return alloc_buffer(shape, dtype, **options)
    return Buffer(shape, dtype, **options)


@dataclass(frozen=True)
class Match:
    source: object
    buffer: Buffer


def match_buffer(source: object, shape: Shape, dtype: DTypeLike = "float32", **hints: Any) -> Match:
    """The buffer behind a `T.handle` parameter, or a view of a region of another buffer."""
    return Match(source, Buffer(shape, dtype, **hints))


@dataclass(frozen=True)
class let:
    """Compute a constant or a comparison here, rather than at each use."""

    value: Operand


@dataclass(frozen=True)
class bind:
    """Name an integer that depends on data as a symbolic size."""

    value: Operand


def likely(condition: Operand, dtype: str = "bool") -> Operand:
    """The condition itself."""
    return condition


def evaluate(value: object) -> object:
    """A statement that makes the calls in `value`, or else does nothing."""
    return value if Statements.accepts(value) else None
