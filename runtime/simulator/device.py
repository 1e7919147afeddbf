"""The simulated GPU: its memory, its modules and its launches."""

from __future__ import annotations

import math
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .assembler import assemble, size_of
from .counts import Counts
from .decoding import literal
from .faults import SimulationError
from .kernel import Kernel
from .lanes import WARP
from .memory import GLOBAL_SPACING, Memory, Region, Variable
from .scheduler import run
from .syntax import Declaration, Source, parse
from .threads import Dim3, Launch, Threads

# The limits of compute capability 8.0.
MAX_THREADS = 1024
MAX_BLOCK = (1024, 1024, 64)
MAX_GRID = (2**31 - 1, 65535, 65535)
MAX_SHARED_BYTES = 163 * 1024

# More threads at once spread the cost of calling NumPy, until their registers outgrow the caches.
BATCH_THREADS = 16384
BATCH_BYTES = 64 << 20

Parameter = bytes | int | np.generic


@dataclass
class Module:
    target: str
    kernels: dict[str, Kernel]
    variables: dict[str, Variable]
    """Those in global memory."""


class Simulator:
    def __init__(self, step_limit: int = 20_000_000) -> None:
        self.memory = Memory()
        self.counts: dict[str, Counts] = {}
        """By the name of the kernel."""
        self.step_limit = step_limit
        """How many instructions in a row a thread may take, before it is held to hang."""

    def load(self, ptx: str) -> Module:
        source = parse(ptx)
        module = Module(source.target, {}, {})
        try:
            with np.errstate(all="ignore"):
                for declaration in source.variables:
                    if declaration.space != "shared":
                        self._define(source, declaration, module)
                for name, function in source.functions.items():
                    if function.is_kernel:
                        module.kernels[name] = assemble(source, function, module.variables)
        except BaseException:
            self.unload(module)
            raise
        return module

    def unload(self, module: Module) -> None:
        while module.variables:
            self.memory.free(module.variables.popitem()[1].address)

    def _define(self, source: Source, declaration: Declaration, module: Module) -> None:
        name, size = declaration.name, size_of(source, declaration)
        values = [literal(item, declaration.type) for item in declaration.initial]
        data = b"".join(value.tobytes() for value in values if value is not None)
        if any(value is None for value in values) or len(data) > size:
            raise source.error(name, f"the initial value of '{name.text}' does not fit its type")
        if name.text in module.variables:
            raise source.error(name, f"'{name.text}' is declared twice")
        if size >= GLOBAL_SPACING // 2:
            raise source.error(name, f"there is no room for '{name.text}' in global memory")
        address = self.memory.allocate(size, name.text)
        module.variables[name.text] = self.memory.regions[address].variable
        self.memory.fill(address, 0, size)
        self.memory.write(address, data)

    def launch(
        self,
        kernel: Kernel,
        grid: Sequence[int],
        block: Sequence[int],
        parameters: Sequence[Parameter],
        shared_bytes: int = 0,
    ) -> Counts:
        """Run a kernel to its end, and return the counts of this launch."""
        grid = _dimensions(kernel, "grid", grid, MAX_GRID)
        block = _dimensions(kernel, "block", block, MAX_BLOCK)
        _check_resources(kernel, block, shared_bytes)
        launch = Launch(kernel.name, kernel.sites, grid, block, shared_bytes, Counts(launches=1))
        regions = ChainMap(_parameter_regions(kernel, parameters), self.memory.regions)
        variables = [*kernel.variables, kernel.dynamic_shared._replace(size=shared_bytes)]

        size, blocks = math.prod(block), math.prod(grid)
        footprint = sum(item.size * (1 if item.space == "shared" else size) for item in variables)
        batch = max(1, min(BATCH_THREADS // max(size, WARP), BATCH_BYTES // max(footprint, 1)))
        for start in range(0, blocks, batch):
            threads = Threads(launch, range(start, min(start + batch, blocks)), [*kernel.registers])
            own = [_private_region(variable, threads.shape) for variable in variables]
            threads.regions = regions.new_child({region.base: region for region in own})
            threads.histories = [region.history for region in own if region.history is not None]
            with np.errstate(all="ignore"):
                run(threads, kernel.entry, self.step_limit)
        self.counts[kernel.name] = self.counts.get(kernel.name, Counts()) + launch.counts
        return launch.counts


def _refusal(kernel: Kernel, reason: str) -> SimulationError:
    return SimulationError(f"cannot launch kernel '{kernel.name}': {reason}", kind="launch")


def _dimensions(kernel: Kernel, what: str, extents: Sequence[int], limits: Dim3) -> Dim3:
    x, y, z, *_ = (*map(int, extents), 1, 1, 1)
    fits = all(1 <= n <= most for n, most in zip((x, y, z), limits, strict=True))
    if len(extents) > 3 or not fits:
        raise _refusal(kernel, f"its {what} is {tuple(extents)}, outside (1, 1, 1) to {limits}")
    return x, y, z


def _check_resources(kernel: Kernel, block: Dim3, shared_bytes: int) -> None:
    most = min(math.prod(kernel.tuning.get("maxntid", MAX_BLOCK)), MAX_THREADS)
    if math.prod(block) > most:
        raise _refusal(kernel, f"a block has {math.prod(block)} threads, and the limit is {most}")
    required = (*kernel.tuning.get("reqntid", block), 1, 1)[:3]
    if block != required:
        raise _refusal(kernel, f"its block is {block}, but it requires {required}")
    total = kernel.shared_bytes + shared_bytes
    if shared_bytes < 0 or total > MAX_SHARED_BYTES:
        reason = f"it asks for {total} bytes of shared memory, and the limit is {MAX_SHARED_BYTES}"
        raise _refusal(kernel, reason)


def _parameter_regions(kernel: Kernel, values: Sequence[Parameter]) -> dict[int, Region]:
    if len(values) != len(kernel.parameters):
        raise _refusal(kernel, f"it takes {len(kernel.parameters)} parameters, not {len(values)}")
    regions: dict[int, Region] = {}
    for variable, value in zip(kernel.parameters, values, strict=True):
        if isinstance(value, int):
            value = (value % 256**variable.size).to_bytes(variable.size, "little")
        data = value.tobytes() if isinstance(value, np.generic) else value
        if len(data) != variable.size:
            raise _refusal(
                kernel, f"'{variable.name}' takes {variable.size} bytes, not {len(data)}"
            )
        region = Region(variable)
        region.data[0, : len(data)], region.written[:] = np.frombuffer(data, np.uint8), True
        regions[region.base] = region
    return regions


def _private_region(variable: Variable, shape: tuple[int, int]) -> Region:
    owners = (shape[0], 1) if variable.space == "shared" else shape
    return Region(variable, np.arange(math.prod(owners)).reshape(owners))
