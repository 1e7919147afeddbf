"""The simulated library's methods as C functions, which compiled code can call."""

from __future__ import annotations

import gc
import threading
from collections.abc import Callable
from typing import Any

from ...errors import TenloomError
from ..api import FUNCTIONS, Driver, Error, Out, function_address, prototype
from .library import Library
from .objects import RejectedError


class SimulatedDriver(Driver):
    """What the simulator raises cannot pass through native code, so it waits here for `error`."""

    keeps_time = False

    def __init__(self, library: Library) -> None:
        self.library = library
        self._callbacks = {name: prototype(name)(self._entry(name)) for name in FUNCTIONS}
        self._lock = threading.RLock()
        self._raised: dict[tuple[int, str], BaseException] = {}
        super().__init__(lambda name: function_address(self._callbacks[name]))

    def _entry(self, name: str) -> Callable[..., int]:
        is_out = [isinstance(it, Out) for it in FUNCTIONS[name]]

        def entry(*args: Any) -> int:
            # A finaliser that freed memory now would do so in the middle of a kernel.
            was_collecting = gc.isenabled()
            gc.disable()
            try:
                with self._lock:
                    given = [it or 0 for it, out in zip(args, is_out, strict=True) if not out]
                    result = self.library.call(name, given)
                if any(is_out):
                    args[is_out.index(True)][0] = result
                return 0
            except BaseException as error:
                self._raised[threading.get_ident(), name] = error
                return error.code if isinstance(error, RejectedError) else Error.LAUNCH_FAILED
            finally:
                if was_collecting:
                    gc.enable()

        return entry

    def error(self, code: int, name: str) -> BaseException:
        raised = self._raised.pop((threading.get_ident(), name))
        if not isinstance(raised, RejectedError):
            return raised
        if isinstance(error := super().error(code, name), TenloomError):
            error.notes.insert(0, str(raised))
        return error
