"""The closing race of the whole model. Kernels that won alone can still lose together."""

from __future__ import annotations

import statistics
import warnings
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from ...driver.compile import compile
from ...passes.tuning.keys import target_key
from ...passes.tuning.log import Record, append_record
from ...runtime.errors import TenloomError
from ...runtime.model import FunctionTable
from ...runtime.rpc.client import connect
from ...runtime.shapes import Shapes
from ..cli.inputs import Inputs, nest_arguments
from .session import Settings, is_clear_win
from .tasks import Task
from .worker import upload

_TURNS = 21
_TURN_MILLISECONDS = 40


def settle(
    source: Any,
    shapes: Shapes | None,
    sizes: Mapping[str, int],
    tasks: Sequence[Task],
    settings: Settings,
) -> float | None:
    """Withdraw the kept schedules unless the model is faster with them. Gives its speed-up."""
    tuned = [task for task in tasks if task.ratio < 1]
    if not tuned or sum(task.calls for task in tasks) == 1:
        return None
    try:
        ratios = race(source, shapes, sizes, settings)
    except TenloomError as error:
        message = f"the schedules are kept, but the whole model was not timed: {error.message}"
        warnings.warn(message, stacklevel=3)
        return None
    ratio = statistics.median(ratios)
    if not is_clear_win(ratios, 1.0):
        message = f"with the kept schedules, the model took {ratio:.3f} of its time"
        for task in tuned:
            names = task.kernel.key, target_key(settings.target), task.name
            default = Record(*names, "kept", settings.threads, {}, "", None, 1.0, message)
            append_record(settings.log, default)
            task.ratio = 1.0
    return 1 / ratio


def race(
    source: Any, shapes: Shapes | None, sizes: Mapping[str, int], settings: Settings
) -> list[float]:
    """For each turn, the tuned model's time over the default's."""
    models = [compile(source, settings.target, shapes, log) for log in (settings.log, None)]
    with ExitStack() as stack:
        tables: Sequence[FunctionTable] = models
        if settings.remote is not None:
            session = stack.enter_context(connect(*settings.remote))
            tables = [upload(model, session) for model in models]
        tuned, default = (table[table.entry_name] for table in tables)
        known = {name: size for name, size in sizes.items() if name in default.signature.symbols}
        arrays, _ = Inputs(sizes=known).call(default)
        arguments = nest_arguments(default.signature.arguments, arrays)
        time_tuned, time_default = (
            partial(it.timer(1, 1, _TURN_MILLISECONDS), *arguments) for it in (tuned, default)
        )
        return [time_tuned().mean / time_default().mean for _ in range(_TURNS)]
