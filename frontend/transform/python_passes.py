"""The decorators that make a pass of a Python function or class, and those for instruments."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from xdsl.ir import Operation

from ...dialects import dataflow, relay, tir
from ...dialects.text import verify
from ...passes.manager.context import EVENTS, PassContext, declare_pass
from ...runtime.callers import misuse, require_function, unexpected
from ..ir.module import IRModule
from .passes import BasePass, Pass, PassInfo

ClassT = TypeVar("ClassT", bound=type)
Runner = Callable[[Callable[..., Any], IRModule], IRModule]
"""Applies the user's function to a copy of a module, or to its parts."""


class PythonPass(BasePass):
    """A pass that runs the user's Python. It has the attributes of the object that it wraps."""

    def __init__(self, function: Callable[..., Any], runner: Runner, info: PassInfo) -> None:
        self._function, self._runner = function, runner
        self.opt_level, self.name = info
        declare_pass(self.name)

    def _run(self, module: IRModule) -> IRModule:
        result = self._runner(self._function, module.clone())
        if isinstance(result, IRModule):
            verify(result.op)
        return result

    def __getattr__(self, name: str) -> Any:
        return getattr(getattr(vars(self).get("_function"), "__self__", None), name)


@dataclass(frozen=True)
class PassDecorator:
    """Makes a pass of a function, or a class of passes of a class that has the `method`."""

    method: str
    runner: Runner

    def __call__(
        self,
        pass_func: Callable[..., Any] | None = None,
        opt_level: int | None = None,
        name: str | None = None,
        required: Sequence[str] | None = None,
    ) -> Any:
        if not isinstance(opt_level, int):
            raise misuse("a pass needs an opt_level", "with opt_level=0 it always runs")
        if others := [it for it in required or () if it != "InferType"]:
            raise misuse(f"a pass cannot require '{others[0]}'", "put both in a Sequential")
        if pass_func is None:
            return functools.partial(self, opt_level=opt_level, name=name, required=required)
        require_function(pass_func, "the pass")
        info = PassInfo(opt_level, name or getattr(pass_func, "__name__", "pass"))
        method, runner = self.method, self.runner
        if not isinstance(pass_func, type):
            return PythonPass(pass_func, runner, info)
        if not hasattr(pass_func, method):
            raise misuse(f"the class {pass_func.__name__} must define {method}")

        class Wrapped(PythonPass):
            def __init__(self, *args: object, **kwargs: object) -> None:
                super().__init__(getattr(pass_func(*args, **kwargs), method), runner, info)

        return functools.update_wrapper(Wrapped, pass_func, updated=())


def _on_module(function: Callable[..., Any], module: IRModule) -> IRModule:
    return function(module, PassContext.current())


def on_each(kind: type[Operation]) -> Runner:
    """The runner of a pass on the functions of one level."""

    def run(function: Callable[..., Any], module: IRModule) -> IRModule:
        for name in module.get_global_vars():
            if isinstance(module.function_op(name), kind):
                old = module[name]
                new = function(old, module, PassContext.current())
                if not isinstance(new, type(old)):
                    raise unexpected(new, f"the pass to return a {type(old).__name__}")
                if new is not old:
                    module[name] = new
        return module

    return run


def _on_relay(function: Callable[..., Any], module: IRModule) -> IRModule:
    infer = Pass("infer-types")._run
    return infer(on_each(relay.FuncOp)(function, infer(module)))


module_pass = PassDecorator("transform_module", _on_module)
relay_function_pass = PassDecorator("transform_function", _on_relay)
relax_function_pass = PassDecorator("transform_function", on_each(dataflow.FuncOp))
prim_func_pass = PassDecorator("transform_function", on_each(tir.FuncOp))


def PrintIR(header: str = "") -> BasePass:
    """A pass that prints the module."""

    def show(module: IRModule, _: PassContext) -> IRModule:
        print(f"PrintIR({header}):\n{module}")
        return module

    return module_pass(show, opt_level=0, name="PrintIR")


def pass_instrument(pi_cls: ClassT) -> ClassT:
    """Mark a class whose objects watch passes, from the `instruments` of a `PassContext`."""
    if not any(hasattr(pi_cls, event) for event in EVENTS):
        raise misuse(f"an instrument defines some of {', '.join(EVENTS)}")
    return pi_cls


class PassTimingInstrument:
    """Times each pass of a context."""

    def __init__(self) -> None:
        self.enter_pass_ctx()

    def enter_pass_ctx(self) -> None:
        self._lines: list[str] = []
        self._running: list[tuple[int, float]] = []

    def run_before_pass(self, mod: IRModule, info: PassInfo) -> None:
        self._lines.append("  " * len(self._running) + info.name)
        self._running.append((len(self._lines) - 1, time.perf_counter()))

    def run_after_pass(self, mod: IRModule, info: PassInfo) -> None:
        line, start = self._running.pop()
        self._lines[line] += f": {(time.perf_counter() - start) * 1e3:.1f} ms"

    def render(self) -> str:
        """A line for each pass so far, under the pass that ran it."""
        return "\n".join(self._lines)
