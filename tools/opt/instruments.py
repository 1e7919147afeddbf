"""Instruments that report on each pass: its IR and its time."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TextIO

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass


@dataclass
class PrintAfter:
    """Prints the module after each pass."""

    show: Callable[[ModuleOp], str]
    stream: TextIO

    @contextmanager
    def __call__(self, module_pass: ModulePass, module: ModuleOp) -> Generator[None, None, None]:
        yield
        print(
            f"// ----- IR after {module_pass.name} ----- //\n{self.show(module)}", file=self.stream
        )


@dataclass
class Timer:
    """Records the seconds that each pass takes."""

    seconds: list[tuple[str, float]] = field(default_factory=list)

    @contextmanager
    def __call__(self, module_pass: ModulePass, module: ModuleOp) -> Generator[None, None, None]:
        start = time.perf_counter()
        yield
        self.seconds.append((module_pass.name, time.perf_counter() - start))

    def table(self) -> str:
        total = sum(seconds for _, seconds in self.seconds)
        rows = [
            f"{seconds * 1e3:10.1f} {seconds / total if total else 0:7.1%}  {name}"
            for name, seconds in [*self.seconds, ("total", total)]
        ]
        return "\n".join([f"{'ms':>10} {'share':>7}  pass", *rows])
