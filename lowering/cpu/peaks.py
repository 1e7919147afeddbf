"""The machine's peak arithmetic and memory rates, measured with two small compiled programs."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from ...dialects.text import parse_module
from ...passes.target import Target
from ...runtime.model import Model
from ...runtime.threads import get_num_threads
from ..backend import Peaks

# More than the eight sums that keep two FMA ports busy, and few enough for 16 registers.
_ACCUMULATORS = 12
# Milliseconds of arithmetic, and a copy that outgrows the caches. The best trial counts.
_STEPS = 1_000_000
_COPY_ELEMENTS = 32 << 20
_TRIALS = 7


def measure_peaks(target: Target, compile: Callable[[ModuleOp], Model]) -> Peaks:
    """The best rates that the current number of threads reaches with `target`'s vectors."""

    def best_seconds(text: str, *arrays: np.ndarray) -> float:
        return compile(parse_module(text)).time_evaluator(number=1, repeat=_TRIALS)(*arrays).min

    threads, lanes = get_num_threads(), target.vector_bits // 32
    text, state, operations = multiply_add_loop(target)
    multiply_add = best_seconds(text, state)
    row = _COPY_ELEMENTS // threads // lanes * lanes
    source = np.ones((threads, row), "float32")
    copy = best_seconds(_copy_program(threads, row, lanes), source, source.copy())
    return Peaks(operations / multiply_add, 2 * source.nbytes / copy)


def multiply_add_loop(target: Target) -> tuple[str, np.ndarray, int]:
    """A program that runs at the peak of arithmetic, its argument, and its number of operations."""
    threads, lanes = get_num_threads(), target.vector_bits // 32
    state = np.full((threads, _ACCUMULATORS + 1, lanes), 0.5, "float32")
    operations = 2 * threads * _ACCUMULATORS * lanes * _STEPS
    return _multiply_add_program(threads, lanes), state, operations


def _multiply_add_program(threads: int, lanes: int) -> str:
    """Independent chains of FMAs, enough of them to hide the latency of each."""
    memref, vector = f"memref<{threads}x{_ACCUMULATORS + 1}x{lanes}xf32>", f"vector<{lanes}xf32>"

    def each(template: str, separator: str = "\n") -> str:
        return separator.join(template.replace("K", str(k)) for k in range(_ACCUMULATORS))

    return f"""
    func.func @main(%m: {memref}) {{
      affine.parallel (%t) = (0) to ({threads}) {{
        %x = affine.vector_load %m[%t, {_ACCUMULATORS}, 0] : {memref}, {vector}
        {each(f"%startK = affine.vector_load %m[%t, K, 0] : {memref}, {vector}")}
        {each("%endK", ", ")} = affine.for %i = 0 to {_STEPS}
            iter_args({each("%aK = %startK", ", ")}) -> ({each(vector, ", ")}) {{
          {each(f"%bK = vector.fma %aK, %x, %x : {vector}")}
          affine.yield {each("%bK", ", ")} : {each(vector, ", ")}
        }}
        {each(f"affine.vector_store %endK, %m[%t, K, 0] : {memref}, {vector}")}
      }}
      func.return
    }}"""


def _copy_program(threads: int, row: int, lanes: int) -> str:
    memref, vector = f"memref<{threads}x{row}xf32>", f"vector<{lanes}xf32>"
    return f"""
    func.func @main(%from: {memref}, %to: {memref}) {{
      affine.parallel (%t) = (0) to ({threads}) {{
        affine.for %i = 0 to {row} step {lanes} {{
          %v = affine.vector_load %from[%t, %i] : {memref}, {vector}
          affine.vector_store %v, %to[%t, %i] : {memref}, {vector}
        }}
      }}
      func.return
    }}"""
