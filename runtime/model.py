"""A compiled module: what `compile`, `build` and `load` return."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

from .errors import TenloomError
from .function import Function
from .loader import Code, JitCode
from .program import Program, Source
from .signature import Signature
from .timing import BenchmarkResult, measure

_LANGUAGES = {"": "ll", "ll": "ll", "llvm": "ll", "asm": "asm", "s": "asm"}


class Model:
    """Compiled functions. `model(...)` calls the main one, and `model["name"]` gives any."""

    def __init__(
        self,
        program: Program,
        source: Callable[[], Source] | None = None,
        listing: Callable[[str], str] | None = None,
        code: Code | None = None,
    ) -> None:
        self.program = program
        self._source = source
        self._listing = listing
        code = code or JitCode(program)
        self._functions = {name: Function(name, e, code) for name, e in program.entries.items()}

    def __repr__(self) -> str:
        return f"<tenloom model for '{self.target}': {', '.join(self.entries)}>"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._main.__call__(*args, **kwargs)

    def __getitem__(self, name: str) -> Function:
        if name not in self._functions:
            raise TenloomError(
                f"the model has no function '{name}'", notes=[f"it has {', '.join(self.entries)}"]
            )
        return self._functions[name]

    @property
    def target(self) -> str:
        return self.program.target

    @property
    def entries(self) -> tuple[str, ...]:
        """The names of the functions."""
        return tuple(self._functions)

    @property
    def entry_name(self) -> str:
        """The function that calling the model runs: `main`, or the only one."""
        if "main" not in self._functions and len(self._functions) != 1:
            raise TenloomError(
                "the model has several functions, and none is called 'main'",
                notes=[f"choose one of {', '.join(self.entries)}"],
            )
        return "main" if "main" in self._functions else self.entries[0]

    @cached_property
    def _main(self) -> Function:
        return self[self.entry_name]

    @property
    def signature(self) -> Signature:
        """The signature of the main function."""
        return self._main.signature

    def get_source(self, fmt: str = "ll") -> str:
        """The code as LLVM IR (`ll`) or as assembly (`asm`)."""
        if fmt not in _LANGUAGES:
            raise TenloomError(f"unknown source format '{fmt}'", notes=["use 'll' or 'asm'"])
        if self._listing is None:
            raise TenloomError("a model that was loaded from a file has only machine code")
        return self._listing(_LANGUAGES[fmt])

    def time_evaluator(
        self,
        func_name: str | None = None,
        dev: object = None,
        number: int = 10,
        repeat: int = 1,
        min_repeat_ms: float = 0,
    ) -> Callable[..., BenchmarkResult]:
        """A function that takes the arguments of `func_name`, and times calls with them."""
        function = self[func_name or self.entry_name]

        def evaluate(*args: Any, **kwargs: Any) -> BenchmarkResult:
            return measure(partial(function, *args, **kwargs), number, repeat, min_repeat_ms)

        return evaluate
