"""The settings that choose among optional passes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, Self

from ...runtime.callers import as_dict, as_list, require_name, unexpected
from ...runtime.errors import TenloomError

_entered: ContextVar[tuple[PassContext, ...]] = ContextVar("pass_contexts", default=())
_outermost: ContextVar[tuple[Any, ...]] = ContextVar("instruments", default=())
"""The instruments that watch passes outside any context."""

_RENAMED = {"alteroplayout": "convertlayout", "combineparalleldense": "combineparallelmatmuls"}
"""The passes that TVM knows by another name."""

PRECISIONS = ("float32", "bfloat16", "int8", "int4")
"""What weights may be narrowed to. The first leaves them as they are."""

EVENTS = ("enter_pass_ctx", "exit_pass_ctx", "should_run", "run_before_pass", "run_after_pass")
"""The methods that an instrument may have."""

_declared: set[str] = set()


def pass_key(name: str) -> str:
    """What two spellings of a pass's name share: `FoldConstant` is `fold-constant`."""
    key = name.replace("-", "").replace("_", "").lower()
    return _RENAMED.get(key, key)


def declare_pass(name: str) -> None:
    """Let contexts name a pass that is not in the compiler's pipeline."""
    _declared.add(pass_key(name))


def is_declared(name: str) -> bool:
    return pass_key(name) in _declared


def require_precision(precision: object) -> None:
    if precision not in PRECISIONS:
        raise TenloomError(
            f"unknown precision {precision!r}", notes=[f"use {', '.join(PRECISIONS)}"]
        )


class PassContext:
    """Chooses the optional passes that run inside a `with` block, in this thread.

    A pass runs if it is not in `disabled_pass`, and either is in `required_pass` or has a level of
    at most `opt_level`. Outside any block the level is 3, so every optimisation is on.
    `tuning_log` is a file that `tenloom tune` wrote; it defaults to that of the enclosing context.
    So does `precision`, to which the weights of products and embeddings are narrowed.
    `instruments` watch the passes that are called from Python, and those can read `config`.
    """

    def __init__(
        self,
        opt_level: int = 3,
        required_pass: Iterable[str] | None = None,
        disabled_pass: Iterable[str] | None = None,
        tuning_log: str | os.PathLike[str] | None = None,
        precision: str | None = None,
        *,
        instruments: Iterable[Any] | None = None,
        config: Mapping[str, Any] | None = None,
    ) -> None:
        self.instruments = _instruments(instruments or ())
        self.config = as_dict(config, "options")
        if not isinstance(opt_level, int) or opt_level < 0:
            raise TenloomError(f"opt_level must be an integer from 0 upwards, not {opt_level!r}")
        self.opt_level = opt_level
        self.required_pass = _names(required_pass)
        self.disabled_pass = _names(disabled_pass)
        if not isinstance(tuning_log, str | os.PathLike | None):
            raise TenloomError(f"tuning_log must be a path, not {type(tuning_log).__name__}")
        if precision is not None:
            require_precision(precision)
        if entered := _entered.get():
            tuning_log = entered[-1].tuning_log if tuning_log is None else tuning_log
            precision = precision or entered[-1].precision
        self.tuning_log: str | None = None if tuning_log is None else os.fspath(tuning_log)
        self.precision: str | None = precision

    def with_tuning_log(self, path: str | os.PathLike[str] | None) -> PassContext:
        """These settings, with the log at `path` if that is not None."""
        log = self.tuning_log if path is None else path
        return PassContext(
            self.opt_level, self.required_pass, self.disabled_pass, log, self.precision
        )

    def with_precision(self, precision: str | None) -> PassContext:
        """These settings, with `precision` if that is not None."""
        passes = self.required_pass, self.disabled_pass
        chosen = self.precision if precision is None else precision
        return PassContext(self.opt_level, *passes, self.tuning_log, chosen)

    @staticmethod
    def current() -> PassContext:
        """The innermost context that has been entered, or the default one."""
        entered = _entered.get()
        return entered[-1] if entered else _Outermost(instruments=_outermost.get())

    def override_instruments(self, instruments: Iterable[Any]) -> None:
        """Have the instruments leave this context, and `instruments` enter it."""
        self._notify("exit_pass_ctx")
        self.instruments = _instruments(instruments)
        self._notify("enter_pass_ctx")

    def _notify(self, event: str) -> None:
        """If an instrument fails, all are dropped, and those that have just entered leave."""
        instruments, self.instruments = self.instruments, []
        for at, instrument in enumerate(instruments):
            try:
                _call_each([instrument], event)
            except Exception:
                _call_each(instruments[:at] if event == "enter_pass_ctx" else (), "exit_pass_ctx")
                raise
        self.instruments = instruments

    def disables(self, name: str) -> bool:
        """Whether the pass `name` is in `disabled_pass`."""
        return pass_key(name) in map(pass_key, self.disabled_pass)

    def enables(self, name: str, opt_level: int) -> bool:
        """Whether the optional pass `name`, whose level is `opt_level`, should run."""
        if self.disables(name):
            return False
        return opt_level <= self.opt_level or pass_key(name) in map(pass_key, self.required_pass)

    def __enter__(self) -> Self:
        self._notify("enter_pass_ctx")
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        _entered.set(_entered.get()[:-1])
        self._notify("exit_pass_ctx")

    def __repr__(self) -> str:
        return (
            f"PassContext(opt_level={self.opt_level}, required_pass={list(self.required_pass)}, "
            f"disabled_pass={list(self.disabled_pass)}, tuning_log={self.tuning_log!r}, "
            f"precision={self.precision!r})"
        )


class _Outermost(PassContext):
    """The settings outside any `with` block. Only their instruments can be changed."""

    def override_instruments(self, instruments: Iterable[Any]) -> None:
        try:
            super().override_instruments(instruments)
        finally:
            _outermost.set(tuple(self.instruments))


def _instruments(given: Iterable[Any]) -> list[Any]:
    listed = as_list(given, "instruments")
    for it in listed:
        if isinstance(it, type) or not any(hasattr(it, event) for event in EVENTS):
            raise unexpected(
                it, "an instrument", f"it is an object with some of {', '.join(EVENTS)}"
            )
    return listed


def _call_each(instruments: Sequence[Any], event: str) -> None:
    for instrument in instruments:
        if hasattr(instrument, event):
            getattr(instrument, event)()


def _names(names: Iterable[str] | None) -> tuple[str, ...]:
    listed = [names] if isinstance(names, str) else as_list(names or (), "passes' names")
    for name in listed:
        require_name(name, "a pass")
    return tuple(listed)
