"""Passes as functions from one `IRModule` to another, as TVM spells them."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from typing import NamedTuple

from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import RewritePattern

from ...dialects.text import verify
from ...lowering.pipeline import opt_level_of, require_optional
from ...lowering.registry import parse_passes
from ...passes.manager.context import PassContext, declare_pass
from ...passes.manager.runner import run_passes, verify_after
from ...runtime.callers import as_list, misuse, unexpected
from ...runtime.errors import TenloomError
from ..ir.module import IRModule

Transform = Callable[[IRModule], IRModule]
PassLike = ModulePass | type[ModulePass] | str


class PassInfo(NamedTuple):
    """What a `PassContext` and its instruments know a pass by."""

    opt_level: int
    name: str


class BasePass:
    """A function from a module to a new one, which the current context's instruments watch."""

    name: str
    opt_level: int

    @property
    def info(self) -> PassInfo:
        return PassInfo(self.opt_level, self.name)

    def __call__(self, module: IRModule) -> IRModule:
        if not isinstance(module, IRModule):
            raise TenloomError(
                f"a pass takes an IRModule, not {type(module).__name__}",
                notes=["make one with IRModule.from_expr"],
            )
        context = PassContext.current()
        if self.name not in context.required_pass and not all(self._ask("should_run", module)):
            return module
        self._ask("run_before_pass", module)
        result = self._run(module)
        if not isinstance(result, IRModule):
            raise unexpected(result, f"{self.name} to return an IRModule")
        self._ask("run_after_pass", result)
        return result

    def _ask(self, event: str, module: IRModule) -> list[object]:
        instruments = PassContext.current().instruments
        return [getattr(it, event)(module, self.info) for it in instruments if hasattr(it, event)]

    def _run(self, module: IRModule) -> IRModule:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"Pass({self.name!r})"


class Pass(BasePass):
    """Applies an xDSL pass, or a pipeline such as `"infer-types,cse"`, to a copy of a module.

    Called directly it always runs. In a `Sequential` it runs if the current `PassContext` enables
    its `name` and its `opt_level`, which defaults to the pass's level in the compiler's pipeline.
    """

    def __init__(
        self, passes: PassLike, opt_level: int | None = None, name: str | None = None
    ) -> None:
        self.passes = parse_passes(passes) if isinstance(passes, str) else [_instance(passes)]
        own_name = ",".join(module_pass.name for module_pass in self.passes)
        self.name = name or own_name
        self.opt_level = opt_level_of(own_name) if opt_level is None else opt_level
        for known in (self.name, *(it.name for it in self.passes)):
            declare_pass(known)

    def _run(self, module: IRModule) -> IRModule:
        result = module.clone()
        verify(result.op)
        run_passes(self.passes, result.op, [verify_after])
        return result


def _instance(given: object) -> ModulePass:
    if isinstance(given, ModulePass):
        return given
    if isinstance(given, type) and issubclass(given, ModulePass):
        if not _accepts(given):
            raise unexpected(given, "a pass", "give it its options")
        return given()
    is_rules = isinstance(given, RewritePattern)
    notes = ["a RuleSet becomes one with as_pass(name)"] if is_rules else []
    raise unexpected(given, "a pass", *notes)


def _accepts(function: Callable[..., object], *args: object) -> bool:
    try:
        inspect.signature(function).bind(*args)
    except TypeError:
        return False
    return True


class Sequential(BasePass):
    """Applies in order those of `passes` that the current `PassContext` enables.

    Each is a `Pass`, an xDSL pass, a pass's name, or any function from module to module.
    """

    def __init__(
        self,
        passes: Iterable[Transform | PassLike],
        opt_level: int = 0,
        name: str = "sequential",
    ) -> None:
        self.passes = list(map(_transform, as_list(passes, "passes")))
        self.opt_level = opt_level
        self.name = name
        declare_pass(name)

    def _run(self, module: IRModule) -> IRModule:
        context = PassContext.current()
        require_optional([*context.required_pass, *context.disabled_pass])
        for transform in filter(_is_enabled, self.passes):
            module = transform(module)
            if not isinstance(module, IRModule):
                name = getattr(transform, "__name__", "a pass")
                raise unexpected(module, f"{name} to return an IRModule")
        return module

    def __repr__(self) -> str:
        return f"Sequential({self.passes})"


def _transform(given: Transform | PassLike) -> Transform:
    if isinstance(given, type) or not isinstance(given, Callable):
        return Pass(given)
    makes_pass = inspect.signature(given).return_annotation in (Pass, "Pass", "BasePass")
    if makes_pass or not _accepts(given, None):
        name = getattr(given, "__name__", "it")
        message = f"{name} is not a function from a module to a module"
        raise misuse(message, f"if it makes a pass, call it: {name}()")
    return given


def _is_enabled(transform: Transform) -> bool:
    if not isinstance(transform, BasePass):
        return True
    context = PassContext.current()
    if isinstance(transform, Pass) and any(context.disables(it.name) for it in transform.passes):
        return False
    return context.enables(transform.name, transform.opt_level)


def build_config(
    opt_level: int = 2,
    fallback_device: object = None,
    required_pass: Iterable[str] | None = None,
    disabled_pass: Iterable[str] | None = None,
) -> PassContext:
    """A `PassContext`, under its older name. All code runs on the CPU: there is no fallback."""
    return PassContext(opt_level, required_pass, disabled_pass)
