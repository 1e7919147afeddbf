"""A compiled module: what `compile`, `build` and `load` return."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NoReturn, Protocol

from .archive import write_archive
from .errors import TenloomError
from .files import PathLike, as_path
from .forking import cached_property
from .function import Function
from .loader import Code, JitCode
from .program import Program, Source
from .signature import Signature
from .state import State, StatefulFunction
from .timing import BenchmarkResult

_LANGUAGES = {"llvm": ("ll", "asm"), "cuda": ("ll", "asm", "ptx", "cu"), "c": ("c", "asm")}
"""What `get_source` can give, by the kind of target."""
_SPELLINGS = {"llvm": "ll", "s": "asm", "cuda": "cu"}


class Callee(Protocol):
    """A compiled function, in this process or on a server."""

    signature: Signature

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any: ...

    def timer(
        self, number: int, repeat: int, min_repeat_ms: float
    ) -> Callable[..., BenchmarkResult]: ...


class FunctionTable:
    """Functions by name. Calling the table calls the main one."""

    def __init__(self, functions: Mapping[str, Callee], bound_params: Mapping[str, str]) -> None:
        self._functions = functions
        self.bound_params = bound_params
        """A fingerprint of each parameter that `relay.build` compiled in."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._call_main(*args, **kwargs)

    @cached_property
    def _call_main(self) -> Callable[..., Any]:
        return self[self.entry_name].__call__

    def __getitem__(self, name: str) -> Any:
        """The function of a name. `["default"](device)` is TVM's way to reach the model itself."""
        if name in self._functions:
            return self._functions[name]
        if name == "default":
            return lambda *devices: self
        raise TenloomError(
            f"the model has no function '{name}'", notes=[f"it has {', '.join(self.entries)}"]
        )

    @property
    def entries(self) -> tuple[str, ...]:
        """The names of the functions."""
        return tuple(name for name in self._functions if not name.startswith("tenloom."))

    @property
    def entry_name(self) -> str:
        """The main function: `main`, or the only one."""
        if "main" not in self.entries and len(self.entries) != 1:
            raise TenloomError(
                "the model has several functions, and none is called 'main'",
                notes=[f"choose one of {', '.join(self.entries)}"],
            )
        return "main" if "main" in self.entries else self.entries[0]

    @property
    def signature(self) -> Signature:
        """The signature of the main function."""
        return self[self.entry_name].signature

    def time_evaluator(
        self,
        func_name: str | None = None,
        dev: object = None,
        number: int = 10,
        repeat: int = 1,
        min_repeat_ms: float = 0,
    ) -> Callable[..., BenchmarkResult]:
        """A function that takes the arguments of `func_name`, and times calls with them."""
        return self[func_name or self.entry_name].timer(number, repeat, min_repeat_ms)


def _functions(program: Program, code: Code | None) -> Mapping[str, Callee]:
    if program.needs_gpu:
        from .cuda.function import cuda_loader  # Models for the CPU should not wait for it.

        load = cuda_loader(program)
    else:
        load = partial(Function, code=code or JitCode(program))
    return {
        name: StatefulFunction(name, entry, load) if entry.signature.kept else load(name, entry)
        for name, entry in program.entries.items()
    }


class DeviceModule:
    """A model's kernels for the GPU."""

    def __init__(self, listing: Callable[[str], str]) -> None:
        self._listing = listing

    def get_source(self, fmt: str = "cu") -> str:
        return self._listing(fmt or "cu")


class Model(FunctionTable):
    """Compiled functions. `model(...)` calls the main one, and `model["name"]` gives any."""

    def __init__(
        self,
        program: Program,
        source: Callable[[], Source] | None = None,
        listing: Callable[[str], str] | None = None,
        code: Code | None = None,
    ) -> None:
        self.program = program
        self.source = source
        """Gives the IR that the model was compiled from, if it was kept."""
        self.listing = listing
        super().__init__(_functions(program, code), program.bound)

    def __repr__(self) -> str:
        return f"<tenloom model for '{self.target}': {', '.join(self.entries)}>"

    def __reduce__(self) -> NoReturn:
        note = "write it with save(), and open it elsewhere with tenloom.load"
        raise TenloomError("a model cannot be pickled or copied", notes=[note])

    @property
    def target(self) -> str:
        return self.program.target

    @property
    def state(self) -> State:
        """The state that calls of the main function use."""
        return self._stateful_main().state

    def new_state(self, /, capacity: int = 0, **sizes: int) -> State:
        """Another state for the main function. Call it as you would the model.

        Its caches start with room for `capacity` rows, and grow. Symbolic `sizes` that are not
        given are taken from its first call.
        """
        return self._stateful_main().new_state(capacity, **sizes)

    def _stateful_main(self) -> StatefulFunction:
        if not isinstance(main := self[self.entry_name], StatefulFunction):
            raise TenloomError("the model keeps no state", notes=["compile it with state=..."])
        return main

    def get_source(self, fmt: str = "") -> str:
        """The code as LLVM IR (`ll`), as C (`c`) or as assembly (`asm`), by default the first that
        the target has. A GPU's kernels are `ptx`, or CUDA C (`cu`).
        """
        languages = _LANGUAGES[self.target.partition(" ")[0]]
        language = _SPELLINGS.get(fmt, fmt) or languages[0]
        if language not in languages:
            note = f"use {' or '.join(map(repr, languages))}"
            raise TenloomError(f"unknown source format '{fmt}' for '{self.target}'", notes=[note])
        if self.listing is None:
            raise TenloomError("a model that was loaded from a file has only machine code")
        return self.listing(language)

    @property
    def imported_modules(self) -> list[DeviceModule]:
        """As in TVM, the part that runs on a GPU, if there is one."""
        return [DeviceModule(self.get_source)] if self.program.needs_gpu else []

    def save(self, path: PathLike, *, source: bool = True) -> None:
        """Write one file that `tenloom.load` opens, with no need for a C compiler.

        Without its `source` it is half the size or less, but cannot be compiled again.
        """
        write_archive(path, self._with_objects(), self.source() if source and self.source else None)

    def export_library(self, file_name: PathLike, *, cc: str | None = None) -> None:
        """Write a shared library (`.so`) or an object file (`.o`), and a C header beside it.

        `cc` is the C compiler that links it. A name in `.tlm` or `.tar` saves the model instead.
        """
        from .export.library import export_library  # Loading a model should not wait for it.

        path = as_path(file_name)
        if path.suffix.lower() in (".tlm", ".tar"):
            self.save(path)
        elif self.program.needs_gpu:
            raise TenloomError("a model for a GPU cannot be a library", notes=["end it in .tlm"])
        elif path.suffix.lower() in (".so", ".o"):
            export_library(self._with_objects(), path, cc)
        else:
            raise TenloomError(f"cannot export '{path}'", notes=["end it in .so, .o or .tlm"])

    def _with_objects(self) -> Program:
        if not self.program.objects:
            raise TenloomError("a model that was loaded from a library cannot be written again")
        return self.program
