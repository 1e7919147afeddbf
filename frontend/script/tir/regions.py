"""Regions of buffers as a script writes them, and the check of those that a block declares."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.ir import SSAValue

from ....dialects import tir
from ....dialects.symbolic import ZERO, Expr, Ranges, as_expr, dense_strides
from ....dialects.text import error_at
from ....lowering import te
from ....passes.tir.access import Access, buffers_written
from ....passes.tir.structure import ancestors, find_all, ranges_in
from ....runtime.errors import TenloomError
from ...printers.tir_regions import Region, outer_accesses
from . import types


class View(te.Buffer):
    """A region of another buffer, under a name and indices of its own."""

    def __init__(self, region: Region, extents: Sequence[Expr], name: str) -> None:
        super().__init__(region.buffer, name)
        self._extents = tuple(extents)
        self._origin = [ends[0] for ends in region.box if ends is not None]
        sizes = [ends[1] - ends[0] + 1 for ends in region.box if ends is not None]
        if len(sizes) != len(region.box):
            raise TenloomError(
                f"the region of '{name}' is not known to be a box of its buffer",
                notes=["take it from the buffer itself, at indices that do not depend on data"],
            )
        if sizes != [1] * (len(sizes) - len(extents)) + [*extents]:
            raise TenloomError(
                f"a region of shape {sizes} does not match the shape {list(extents)}"
            )

    @property
    def extents(self) -> tuple[Expr, ...]:
        return self._extents

    @property
    def data(self) -> Any:
        """As in TVM, it is the whole of what the view is a region of."""
        return te.Buffer(self.value, self.name)

    def indices(self, subscript: te.Subscript) -> list[tir.Index]:
        own = [ZERO] * (len(self._origin) - self.ndim) + super().indices(subscript)
        return [
            start + index
            if isinstance(index, Expr)
            else (te.PrimExpr(start) + _scalar(index)).value
            for start, index in zip(self._origin, own, strict=True)
        ]


class Alias(te.Buffer):
    """The elements of another buffer in their order, under another shape and strides."""

    def __init__(self, source: te.Buffer, described: types.Buffer, name: str) -> None:
        super().__init__(source.value, name)
        self._source, self._own = source, described.stand_in(name)
        if self._own.dtype != source.dtype:
            message = f"'{source.name}' holds {source.dtype}, not {self._own.dtype}"
            raise TenloomError(message, notes=["convert the bits of an element with T.reinterpret"])
        self._offset = as_expr(described.offset)
        self._strides = list(map(as_expr, described.strides or dense_strides(self.extents)))

    @staticmethod
    def declare(described: types.Buffer, name: str) -> te.Buffer:
        """An alias of `described.data`, or that buffer itself if their layouts are the same."""
        if not isinstance(source := described.data, te.Buffer):
            raise TenloomError(f"the data of '{name}' must be another buffer's, as A.data is")
        alias = Alias(source, described, name)
        is_dense = alias._offset == 0 and alias._strides == dense_strides(alias.extents)
        return source if is_dense and alias.extents == source.extents else alias

    @property
    def extents(self) -> tuple[Expr, ...]:
        return self._own.extents

    @property
    def data(self) -> Any:
        return self._source

    @property
    def strides(self) -> list[te.PrimExpr]:
        return list(map(te.PrimExpr, self._strides))

    def access_ptr(self, *args: Any, **options: Any) -> te.Pointer:
        pointer = self._source.access_ptr(*args, **options)
        return pointer._replace(offset=te.PrimExpr(self._offset) + pointer.offset)

    def indices(self, subscript: te.Subscript) -> list[tir.Index]:
        own = self._own.indices(subscript)
        parts = [te.PrimExpr(it) if isinstance(it, Expr) else _scalar(it) for it in own]
        terms = (part * stride for part, stride in zip(parts, self._strides, strict=True))
        return self._source.indices(self._source.unflatten(sum(terms, te.PrimExpr(self._offset))))


def _scalar(index: SSAValue) -> te.PrimExpr:
    return te.PrimExpr(index, f"int{str(index.type)[1:]}").astype("int64")


def slice_region(buffer: te.Buffer, subscript: Sequence[Any]) -> Region:
    """The region `buffer[a:b, c]`."""
    if len(subscript) != buffer.ndim:
        raise TenloomError(f"'{buffer.name}' has {buffer.ndim} dimensions, not {len(subscript)}")
    firsts, lasts = [], []
    for part, extent in zip(subscript, buffer.extents, strict=True):
        if isinstance(part, slice) and part.step is not None:
            raise TenloomError("a region has no step")
        is_slice = isinstance(part, slice)
        firsts.append((0 if part.start is None else part.start) if is_slice else part)
        lasts.append((extent if part.stop is None else part.stop) - 1 if is_slice else part)
    if isinstance(buffer, Alias):  # Its corners do not say which elements lie between them.
        return Region(buffer.value, (None,) * len(tir.shape_of(buffer.value)))
    return _region(buffer.value, buffer.indices(firsts), buffer.indices(lasts))


def as_region(value: object) -> Region:
    """A region, or the region of the one element that an expression loads."""
    if isinstance(value, Region):
        return value
    load = getattr(getattr(value, "content", None), "owner", None)
    if not isinstance(load, tir.LoadOp):
        raise TenloomError("expected a region of a buffer, such as A[i, 0:4]")
    return _region(load.buffer, load.indices, load.indices)


def _region(buffer: SSAValue, firsts: Sequence[tir.Index], lasts: Sequence[tir.Index]) -> Region:
    box = [
        (first, last) if isinstance(first, Expr) and isinstance(last, Expr) else None
        for first, last in zip(firsts, lasts, strict=True)
    ]
    return Region(buffer, tuple(box))


def check_regions(block: tir.BlockOp, verb: str, declared: Sequence[Region]) -> None:
    """Report an access that the declared regions leave out."""
    ranges = ranges_in(block)
    # A reduction's own result counts only as written, also where an inner block holds its init.
    inits = [each.init for each in find_all(block, tir.BlockOp) if each.init and verb == "reads"]
    results = {buffer for init in inits for buffer in buffers_written(init)}
    for access, actual in outer_accesses(block, verb):
        is_passed = any(
            isinstance(op, tir.CallOp | tir.PlaceOp) for op in (*ancestors(access.op), access.op)
        )
        if actual.buffer in results or is_passed:
            continue
        listed = [region for region in declared if region.buffer is actual.buffer]
        if not listed or (
            _is_exact(access) and not any(_covers(r, actual, ranges) for r in listed)
        ):
            indices = ", ".join("..." if index is None else str(index) for index in access.indices)
            raise error_at(
                access.op,
                f"block '{block.label}' {verb} {access.buffer.name_hint or 'a buffer'}[{indices}], "
                f"which its T.{verb} leaves out",
                f"add the region, or delete T.{verb} to have it inferred",
            )


def _is_exact(access: Access) -> bool:
    """Whether the bounds of an access are reached, so that a failed proof means a mistake."""
    atoms = (atom for index in access.indices for atom in (index or ZERO).atoms())
    return not access.path.conditions and not any(atom.args for atom in atoms)


def _covers(declared: Region, actual: Region, ranges: Ranges) -> bool:
    extents = tir.shape_of(actual.buffer)
    for given, ends, extent in zip(declared.box, actual.box, extents, strict=True):
        if given is None or ends is None or given == (as_expr(0), extent - 1):
            continue
        if not (ranges.proves(ends[0] - given[0]) and ranges.proves(given[1] - ends[1])):
            return False
    return True
