"""TVM's `Target`: a target's string, which can also be made the default with `with`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextvars import ContextVar
from typing import NamedTuple, Self

from ..passes import target as parsed
from ..runtime.callers import misuse

_ENTERED: ContextVar[tuple[Target, ...]] = ContextVar("targets", default=())
_HINTS = ("num-cores", "keys", "device", "model", "libs", "max_num_threads", "thread_warp_size")
"""Options that steer TVM's choice of schedules, and say nothing that tenloom needs."""


class TargetKind(NamedTuple):
    name: str


class Target(str):
    """A checked target string. The host of a GPU is this machine unless `host` names a triple."""

    def __new__(cls, target: object = "llvm", host: object = None) -> Self:
        words = _words(target)
        if host is None and isinstance(target, Mapping):
            host = target.get("host")
        if host is not None and words[:1] == ["cuda"]:
            words += [word for word in _words(host) if word.startswith("-mtriple=")]
        parsed.Target.parse(text := " ".join(words))
        return super().__new__(cls, text or "llvm")

    @property
    def kind(self) -> TargetKind:
        return TargetKind(parsed.Target.parse(self).kind)

    @staticmethod
    def current(allow_none: bool = True) -> Target | None:
        """The target of the innermost `with`."""
        entered = _ENTERED.get()
        if not entered and not allow_none:
            raise misuse("no target is current", "call this inside `with Target(...):`")
        return entered[-1] if entered else None

    def __enter__(self) -> Self:
        _ENTERED.set((*_ENTERED.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        _ENTERED.set(_ENTERED.get()[:-1])


def _words(target: object) -> list[str]:
    if isinstance(target, Mapping):
        options = {key: value for key, value in target.items() if key not in ("kind", "host")}
        words = [str(target.get("kind"))]
        for key, value in options.items():
            words.append(f"-{key}={','.join(value) if isinstance(value, list) else value}")
    elif isinstance(target, str | parsed.Target):
        words = re.sub(r"(?<=\w)\s+(?=\d)", "=", str(target)).split()  # As in "-num-cores 4".
    else:
        raise misuse(f"a target is a string such as 'llvm', not {type(target).__name__}")
    return [word for word in words if word.lstrip("-").partition("=")[0] not in _HINTS]


def cuda(model: str = "", arch: str | None = None, options: str = "") -> Target:
    """The target `cuda`. Only `arch`, such as "sm_90", chooses among GPUs."""
    return Target(f"cuda {options} -arch={arch}" if arch else f"cuda {options}")
