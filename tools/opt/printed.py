"""What compiled code writes to standard output: catching it, and comparing it."""

from __future__ import annotations

import ctypes
import math
import os
import re
import sys
import tempfile
from collections.abc import Callable
from itertools import zip_longest
from typing import TypeVar

T = TypeVar("T")

_ADDRESS = re.compile(r"base@ = 0x[0-9a-f]+")
_NUMBER = re.compile(r"(-?\d+(?:\.\d*)?(?:e[-+]\d+)?|-?inf|-?nan)")
# One unit in the last of the six digits that a float prints with.
_PRINTED_PRECISION = 1e-5


def capture(call: Callable[[], T]) -> tuple[T, str]:
    """The result of `call`, and its output. Native code writes to the descriptor itself."""
    sys.stdout.flush()
    with tempfile.TemporaryFile() as file:
        saved = os.dup(1)
        os.dup2(file.fileno(), 1)
        try:
            result = call()
        finally:
            ctypes.CDLL(None).fflush(None)
            os.dup2(saved, 1)
            os.close(saved)
        file.seek(0)
        return result, file.read().decode(errors="replace")


def compare_text(expected: str, actual: str, tolerance: float | None = None) -> str | None:
    """The first line that differs, other than in an address or in the rounding of a float."""
    share = max(tolerance or 0, _PRINTED_PRECISION)
    lines = (_ADDRESS.sub("base@", text).splitlines() for text in (expected, actual))
    for number, (old, new) in enumerate(zip_longest(*lines), 1):
        if old is None or new is None or not _lines_agree(old, new, share):
            was, now = ("missing" if line is None else repr(line) for line in (old, new))
            return f"line {number} of what it prints was {was}, and is {now}"
    return None


def _lines_agree(old: str, new: str, share: float) -> bool:
    before, after = _NUMBER.split(old), _NUMBER.split(new)
    if before[::2] != after[::2]:
        return False
    margin = share * max(filter(math.isfinite, (abs(float(it)) for it in before[1::2])), default=0)
    for a, b in zip(before[1::2], after[1::2], strict=True):
        are_integers = a.lstrip("-").isdigit() and b.lstrip("-").isdigit()
        if a == b or (a.endswith("nan") and b.endswith("nan")):
            continue
        if not abs(float(a) - float(b)) <= margin or (are_integers and int(a) != int(b)):
            return False
    return True
