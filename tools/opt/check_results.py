"""`--check-results`: finding the first pass that changes what a program computes."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ...dialects import relay
from ...dialects.text import print_module
from ...driver.compiler import compile_module
from ...lowering.extensions import awaits_lowering
from ...passes.manager.context import PassContext
from ...passes.relay.interpreter import interpret
from ...passes.target.attribute import target_of
from ...runtime.dtypes import DTYPES, is_float
from ...runtime.errors import TenloomError
from ...runtime.model import Model
from ...runtime.signature import Signature
from ..cli.inputs import Inputs, call_with, nest_arguments
from ..cli.results import Results, named_results
from .printed import capture, compare_text


class _Call(NamedTuple):
    """The arguments with which one function is checked."""

    signature: Signature
    arrays: list[np.ndarray]

    def interpret(self, module: ModuleOp, name: str) -> Results:
        arguments = nest_arguments(self.signature.arguments, self.arrays)
        return named_results(self.signature, interpret(module, arguments, name))


class ResultChecker:
    """An instrument that runs the module's functions before and after each pass.

    A graph is run by the reference interpreter. Once there are kernels, a module runs by going
    through the rest of the pipeline with every optimisation off.
    """

    def __init__(self, inputs: Inputs, entry: str | None, tolerance: float | None) -> None:
        self._inputs = inputs
        self._entry = entry
        self._tolerance = tolerance
        self._calls: dict[str, _Call] = {}
        self._expected: dict[str, tuple[Results, str]] = {}

    @contextmanager
    def __call__(self, module_pass: ModulePass, module: ModuleOp) -> Generator[None, None, None]:
        before, fingerprint = print_module(module), _fingerprint(module)
        if not self._calls:
            self._record(module)
        yield
        if _fingerprint(module) != fingerprint and (change := self._change(module)):
            raise TenloomError(
                f"pass '{module_pass.name}' {change}",
                notes=[f"the IR before it:\n{before}", f"the IR after it:\n{print_module(module)}"],
            )

    def _record(self, module: ModuleOp) -> None:
        try:
            model = _unoptimised(module)
            for name in [self._entry] if self._entry else model.entries:
                (arrays, _), _ = capture(partial(self._inputs.call, model[name]))
                self._calls[name] = _Call(model[name].signature, arrays)
            self._expected = self._run(module, model)
        except TenloomError as error:
            error.notes.append("--check-results must be able to run the input")
            raise

    def _run(self, module: ModuleOp, model: Model | None = None) -> dict[str, tuple[Results, str]]:
        """Each function's results, and what it prints."""
        calls = self._calls.items()
        is_graph = all(isinstance(op, relay.GlobalFunctionOp) for op in module.ops)
        if is_graph and not awaits_lowering(module):
            return {name: (call.interpret(module, name), "") for name, call in calls}
        model = model or _unoptimised(module)
        return {name: capture(partial(call_with, model[name], call.arrays)) for name, call in calls}

    def _change(self, module: ModuleOp) -> str | None:
        """How the module's results differ from those of the input, if they do."""
        try:
            for name, (results, text) in self._run(module).items():
                old_results, old_text = self._expected[name]
                difference = compare(old_results, results, self._tolerance)
                if difference := difference or compare_text(old_text, text, self._tolerance):
                    return f"changes the results of @{name}: {difference}"
        except TenloomError as error:
            return f"leaves a program that fails: {error.message}"
        return None


def _fingerprint(module: ModuleOp) -> tuple[str, list[object]]:
    """The text, and the attributes themselves, since the text does not show a weight's data."""
    attributes: list[object] = [(dict(op.properties), dict(op.attributes)) for op in module.walk()]
    return print_module(module), attributes


def _unoptimised(module: ModuleOp) -> Model:
    with PassContext(
        opt_level=0, disabled_pass=["auto-schedule"], tuning_log="", precision="float32"
    ):
        # Code for another CPU may not run here.
        return compile_module(module.clone(), None if target_of(module).device else "llvm")


def compare(expected: Results, actual: Results, tolerance: float | None = None) -> str | None:
    """The first difference. Floats may differ by `tolerance` times the largest finite result."""
    if len(expected) != len(actual):
        return f"there were {len(expected)} and are now {len(actual)}"
    for (name, old), (_, new) in zip(expected, actual, strict=True):
        if (old.dtype, old.shape) != (new.dtype, new.shape):
            return f"{name} was {old.dtype}{list(old.shape)}, and is {new.dtype}{list(new.shape)}"
        wrong = old != new
        if is_float(old.dtype.name):
            share = DTYPES[old.dtype.name].tolerance if tolerance is None else tolerance
            margin = share * float(np.abs(old[np.isfinite(old)]).max(initial=0))
            wrong = ~np.isclose(new, old, rtol=0, atol=margin, equal_nan=True)
        if wrong.any():
            index = tuple(int(it) for it in np.unravel_index(np.argmax(wrong), old.shape))
            return (
                f"{name}{list(index) or ''} was {old[index]!s}, and is {new[index]!s} "
                f"({np.count_nonzero(wrong)} of {old.size} elements differ)"
            )
    return None
