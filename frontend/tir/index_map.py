"""`tir.IndexMap`: a function from indices to indices that can be inspected."""

from __future__ import annotations

import inspect
from collections.abc import Sequence

from ...dialects.symbolic import Expr, Ranges
from ...lowering import te
from ...passes import schedule
from ...passes.schedule import ScheduleError
from ...passes.schedule.index_map import IndexFunction
from ...passes.schedule.region import exact_image
from ...passes.tir.dependence import is_one_to_one
from ...runtime.callers import require_function
from ..te.scalars import get_const_tuple

Sizes = Sequence[int | te.PrimExpr]


class IndexMap(schedule.IndexMap):
    """What `transform_layout` and its kin take in place of a function."""

    @staticmethod
    def from_func(mapping_function: IndexFunction, ndim: int | None = None) -> IndexMap:
        """`ndim` is needed only if the function takes any number of indices."""
        require_function(mapping_function, "an index map")
        parameters = inspect.signature(mapping_function).parameters.values()
        if ndim is None and any(each.kind is each.VAR_POSITIONAL for each in parameters):
            raise ScheduleError("an index map of *args needs ndim")
        mapping = schedule.IndexMap.of(mapping_function, len(parameters) if ndim is None else ndim)
        return IndexMap(mapping.rank, mapping.results)

    def map_indices(self, indices: Sizes) -> Sizes:
        return list(get_const_tuple(self(*self._extents(indices).values())))

    def map_shape(self, shape: Sizes) -> Sizes:
        """The least shape that holds the image of `shape`."""
        extents = self._extents(shape)
        bounds = [Ranges().with_extents(extents).bounds(it, extents) for it in self.results]
        if None in bounds:
            raise ScheduleError(f"cannot bound {self} over the shape {list(shape)}")
        return list(get_const_tuple([ends[1] + 1 for ends in bounds if ends is not None]))

    def inverse(self, shape: Sizes) -> IndexMap:
        """The way back, for a map that fills its new shape exactly."""
        extents = self._extents(shape)
        image = exact_image(self.results, extents, Ranges())
        ranges = Ranges().with_extents(extents)
        if image is None or not is_one_to_one(self.results, extents, ranges):
            raise ScheduleError(f"{self} is not provably one to one from {list(shape)} onto a box")
        pairs = enumerate(zip(image.offsets, image.box, strict=True))
        offsets = {str(offset): self.argument(dim) - span.start for dim, (offset, span) in pairs}
        results = (image.inverse[name].substitute(offsets) for name in self.names)
        return IndexMap(len(self.results), tuple(results))

    def is_equivalent_to(self, other_map: IndexMap) -> bool:
        return (self.rank, self.results) == (other_map.rank, other_map.results)

    def _extents(self, sizes: Sizes) -> dict[str, Expr]:
        if len(sizes) != self.rank:
            raise ScheduleError(f"the index map takes {self.rank} indices, not {len(sizes)}")
        return dict(zip(self.names, te.as_shape(sizes), strict=True))
