"""The CPU that this process runs on, and whether it can run given code."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from pathlib import Path

from .errors import TenloomError

# Every AArch64 CPU has these, but LLVM does not report features on every system.
_AARCH64_BASELINE = frozenset({"neon", "fp-armv8"})
# LLVM overlooks these, which Linux lists under names of its own.
_LINUX_FLAGS = {"asimddp": "dotprod", "asimdhp": "fullfp16", "i8mm": "i8mm"}
_APPLE_SILICON = frozenset({"crc", "lse", "dotprod", "fullfp16"})


@functools.cache
def host_triple() -> str:
    from llvmlite import binding

    return binding.get_process_triple()


@functools.cache
def host_cpu() -> str:
    from llvmlite import binding

    return binding.get_host_cpu_name()


@functools.cache
def host_features() -> frozenset[str]:
    from llvmlite import binding

    features = frozenset(name for name, on in binding.get_host_cpu_features().items() if on)
    architecture, is_linux = _platform(host_triple())
    if architecture != "aarch64":
        return features
    return features | _AARCH64_BASELINE | (_listed_by_linux() if is_linux else _APPLE_SILICON)


def _listed_by_linux() -> frozenset[str]:
    try:
        words = Path("/proc/cpuinfo").read_text(errors="replace").split()
    except OSError:
        return frozenset()
    return frozenset(feature for flag, feature in _LINUX_FLAGS.items() if flag in words)


def require_runnable(triple: str, features: Iterable[str]) -> None:
    """Raise unless this machine has the architecture, system and features that code needs."""
    advice = "compile it for this machine with `tenloom compile FILE --target llvm`"
    if _platform(triple) != _platform(host_triple()):
        raise TenloomError(
            f"this code is compiled for {triple}, but this machine is {host_triple()}",
            notes=[advice],
        )
    if missing := sorted(set(features) - host_features()):
        raise TenloomError(
            f"this code needs CPU features that this machine lacks: {', '.join(missing)}",
            notes=[advice],
        )


def _platform(triple: str) -> tuple[str, bool]:
    return triple.partition("-")[0].replace("arm64", "aarch64"), "linux" in triple
