"""Watching the passes that run in a `PassContext`."""

from .frontend.transform.python_passes import PassTimingInstrument, pass_instrument

__all__ = ["PassTimingInstrument", "pass_instrument"]
