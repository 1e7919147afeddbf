"""Each kernel's time on a GPU, and the rates that the device is built for."""

from __future__ import annotations

from collections import defaultdict

from .api import DeviceAttribute, Error, function_address, prototype
from .context import Context
from .function import PlacedCall
from .session import function_table

_Launch = prototype("cuLaunchKernel")
_STREAM = 8
"""Its position among the parameters of `cuLaunchKernel`."""


def launch_times(call: PlacedCall, runs: int) -> dict[str, list[float]]:
    """The seconds of each launch in `runs` runs, by the kernel's name.

    Each launch stands alone between two events, so its time includes its latency of a few µs.
    """
    session, context = call.session, call.session.context
    times: dict[str, list[float]] = defaultdict(list)

    def timed(*args: int) -> int:
        try:
            seconds = context.seconds(args[_STREAM], lambda: context.call("cuLaunchKernel", *args))
        except BaseException as error:
            session.kernels.error = error
            return Error.LAUNCH_FAILED
        times[session.kernels.names[args[0]]].append(seconds)
        return 0

    plain, launch = session.functions, _Launch(timed)
    address = function_address(launch)
    with context:
        call.run()
        session.functions = function_table(context.driver.addresses | {"cuLaunchKernel": address})
        try:
            for _ in range(runs):
                session.forget_graphs()
                call.run()
        finally:
            session.functions = plain
    return times


def nominal_rates(context: Context) -> tuple[float, float]:
    """Float32 operations and bytes a second, from the device's clocks, which are in kHz."""
    # A multiprocessor's float32 lanes doubled after sm_80.
    lanes = 64 if context.capability <= 80 else 128
    lanes *= context.attribute(DeviceAttribute.MULTIPROCESSOR_COUNT)
    bus_bytes = context.attribute(DeviceAttribute.GLOBAL_MEMORY_BUS_WIDTH) / 8
    # A multiply-add is two operations, and the bus carries data on both edges of its clock.
    flops = 2e3 * lanes * context.attribute(DeviceAttribute.CLOCK_RATE)
    return flops, 2e3 * bus_bytes * context.attribute(DeviceAttribute.MEMORY_CLOCK_RATE)
