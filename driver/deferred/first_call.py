"""Compiling at the first call, and again whenever the arguments ask for other code."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from ...passes.manager.context import PassContext
from ...runtime.forking import new_lock
from ...runtime.model import FunctionTable, Model
from ...runtime.signature import Signature
from ...runtime.timing import BenchmarkResult

Variant = TypeVar("Variant", bound=Callable[..., Any])

MAX_VARIANTS = 64
"""Each holds its own code and packed weights, so the least recently used is dropped."""


class DeferredFunction(Generic[Variant]):
    """A function that has a compiled variant for each kind of arguments that it has seen lately.

    Each is compiled under the `PassContext` in which the function was made.
    """

    def __init__(self) -> None:
        self.context = PassContext.current()
        self._variants: dict[Hashable, Variant] = {}
        self._lock = new_lock()

    def resolve(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Variant, list[Any]]:
        """The variant for a call, which `variant` gives, and the arguments to pass to it."""
        raise NotImplementedError

    def variant(self, key: Hashable, compile: Callable[[], Variant]) -> Variant:
        with self._lock:
            if key not in self._variants:
                with self.context:
                    self._variants[key] = compile()
            self._variants[key] = self._variants.pop(key)  # The most recently used comes last.
            if len(self._variants) > MAX_VARIANTS:
                del self._variants[next(iter(self._variants))]
            return self._variants[key]

    def forget(self, key: Hashable) -> None:
        """Drop a variant that is out of date."""
        with self._lock:
            self._variants.pop(key, None)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        variant, arguments = self.resolve(args, kwargs)
        return variant(*arguments)

    def timer(self, *settings: Any) -> Callable[..., BenchmarkResult]:
        """A function that takes this one's arguments, and times the variant for them."""

        def evaluate(*args: Any, **kwargs: Any) -> BenchmarkResult:
            variant: Any
            variant, arguments = self.resolve(args, kwargs)
            return variant.timer(*settings)(*arguments)

        return evaluate


class DeferredModel(Model):
    """A model of deferred functions.

    To be saved or shown it stands for the model that `compiled` gives, which may raise.
    """

    def __init__(
        self, functions: Mapping[str, Any], target: str, compiled: Callable[[], Model]
    ) -> None:
        FunctionTable.__init__(self, functions, {})
        self._target, self._compiled = target, compiled

    @property
    def target(self) -> str:
        return self._target

    @property
    def signature(self) -> Signature:
        return getattr(self[self.entry_name], "signature", None) or self._compiled().signature

    def __getattr__(self, name: str) -> Any:
        if name not in ("program", "source", "listing"):
            raise AttributeError(name)
        return getattr(self._compiled(), name)
