"""The support code that compiled models call, written in LLVM IR and compiled with them.

It needs the C library and POSIX threads, and nothing else.
"""

from __future__ import annotations

from importlib import resources

from ....passes.target import Target

_PORTABLE = ("context", "memory", "jobs", "pool", "signals", "services", "printing", "half")


def support_source(target: Target) -> str:
    """The support code for a target's architecture and system, as one LLVM module."""
    parts = [*_PORTABLE, "x86_64" if target.is_x86 else "aarch64"]
    if "linux" not in target.triple:
        parts += ["darwin", "atfork_posix"]
    else:
        parts += ["linux", "atfork_posix" if "musl" in target.triple else "atfork_glibc"]
    folder = resources.files(__name__)
    # On x86 macOS the float16 routines take and give bits, in an integer register.
    half = "i16" if target.is_x86 and "linux" not in target.triple else "half"
    texts = [(folder / f"{part}.ll").read_text(encoding="utf-8") for part in parts]
    return "\n".join([f"%half = type {half}", *texts])
