"""The address space. Variables lie far apart, so an index that leaves one reaches no other."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from .faults import SimulationError
from .lanes import Array, selected, uniform
from .races import History

WINDOW_BITS = 60
WINDOWS = {it: n << WINDOW_BITS for n, it in enumerate(("global", "shared", "local", "param"))}
"""What `cvta` adds to an address in each space to make it generic."""
FIRST_GLOBAL = 1 << 48
"""Above every address of the host, so that the two are never confused."""
GLOBAL_SPACING = 1 << 34
PRIVATE_SPACING = 1 << 20
"""The distance between a kernel's own variables, whose addresses must fit in 32 bits."""
WIDEST_ACCESS = 16
_POISON = 0xFF
"""Makes a NaN, in case a load that goes unchecked is used after all."""


class Variable(NamedTuple):
    """A range of addresses in one space."""

    name: str
    space: str
    address: int
    size: int


def nearest_base(address: int) -> int:
    """Where the variable starts that a generic address is in, or has strayed from."""
    spacing = PRIVATE_SPACING if address >> WINDOW_BITS else GLOBAL_SPACING
    return (address + spacing // 2) // spacing * spacing


class Region:
    """The bytes of a variable: one row of them, or a row for each block or for each thread."""

    def __init__(self, variable: Variable, owners: Array | None = None) -> None:
        self.variable = variable
        self.base = WINDOWS[variable.space] + variable.address
        self.owners = uniform(0, np.intp) if owners is None else owners
        """The row of each thread."""
        padded = -(-variable.size // WIDEST_ACCESS) * WIDEST_ACCESS
        self.data = np.zeros((self.owners.size, padded), np.uint8)
        # Global memory stays zero, so that its pages cost nothing until they are used.
        poisoned_from = variable.size if owners is None else 0
        self.data[:, poisoned_from:] = _POISON
        self.written = np.zeros((1, padded), np.uint8)
        """One row serves for as long as all rows are alike."""
        self.history = History(padded, self.owners.size) if variable.space == "shared" else None

    def gather(self, plane: Array, offsets: Array, width: int) -> Array:
        """Each thread's `width` bytes of `data` or `written`, as opaque values."""
        return plane.view(f"V{width}").take(self.cells(plane, offsets, width))

    def scatter(self, plane: Array, offsets: Array, values: Array, mask: Array) -> None:
        cells, values = selected(mask, self.cells(plane, offsets, values.itemsize), values)
        plane.view(values.dtype).put(cells, values)

    def mark(self, offsets: Array, width: int, mask: Array, written: bool) -> None:
        varies = any(
            rows > 1 and max(a, b) > 1
            for rows, a, b in zip(self.owners.shape, offsets.shape, mask.shape, strict=True)
        )
        if varies and len(self.written) == 1:
            self.written = self.written.repeat(self.owners.size, axis=0)
        flags = np.full((1, width), written, np.uint8).view(f"V{width}")
        self.scatter(self.written, offsets, flags, mask)

    def cells(self, plane: Array, offsets: Array, width: int) -> Array:
        cells = offsets >> (width.bit_length() - 1)
        return cells if len(plane) == 1 else cells + self.owners * (plane.shape[1] // width)


class Memory:
    """Global memory, as the host sees it. An address is never used twice."""

    def __init__(self) -> None:
        self.regions: dict[int, Region] = {}
        self._addresses = itertools.count(FIRST_GLOBAL, GLOBAL_SPACING)

    @property
    def used(self) -> int:
        return sum(region.variable.size for region in self.regions.values())

    def allocate(self, size: int, name: str = "") -> int:
        if not 0 <= size < GLOBAL_SPACING // 2:
            raise SimulationError(f"the simulator cannot allocate {size} bytes", kind="bounds")
        address = next(self._addresses)
        self.regions[address] = Region(Variable(name, "global", address, size))
        return address

    def free(self, address: int) -> None:
        if self.regions.pop(address, None) is None:
            raise SimulationError(f"no allocation starts at {address:#x}", kind="bounds")

    def write(self, address: int, data: bytes | Array) -> None:
        source = data.tobytes() if isinstance(data, np.ndarray) else data
        target, written = self._span(address, len(source))
        target[:], written[:] = np.frombuffer(source, np.uint8), True

    def read(self, address: int, size: int) -> bytes:
        data, written = self._span(address, size)
        if not written.all():
            raise SimulationError(
                f"byte {written.argmin()} of the {size} that are copied from the device"
                " was never written",
                kind="uninitialised",
            )
        return data.tobytes()

    def fill(self, address: int, byte: int, size: int) -> None:
        data, written = self._span(address, size)
        data[:], written[:] = byte, True

    def copy(self, to: int, source: int, size: int) -> None:
        for target, origin in zip(self._span(to, size), self._span(source, size), strict=True):
            target[:] = origin

    def forget(self, address: int, size: int) -> None:
        """Make bytes uninitialised again."""
        self._span(address, size)[1][:] = False

    def _span(self, address: int, size: int) -> tuple[Array, Array]:
        region = self.regions.get(nearest_base(address))
        if region is None or not 0 <= address - region.base <= region.variable.size - size:
            message = f"the {size} bytes at {address:#x} are not within one allocation"
            raise SimulationError(message, kind="bounds")
        span = slice(address - region.base, address - region.base + size)
        return region.data[0, span], region.written[0, span]
