"""Passes as functions from one `IRModule` to another, as TVM spells them."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from xdsl.passes import ModulePass

from ..dialects.text import verify
from ..lowering.pipeline import opt_level_of
from ..lowering.registry import parse_passes
from ..passes.context import PassContext
from ..passes.runner import run_passes, verify_after
from ..runtime.errors import TenloomError
from .module import IRModule

Transform = Callable[[IRModule], IRModule]


class Pass:
    """Applies an xDSL pass, or a pipeline such as `"infer-types,cse"`, to a copy of a module.

    Called directly it always runs. In a `Sequential` it runs if the current `PassContext` enables
    its `name` and its `opt_level`, which defaults to the pass's level in the compiler's pipeline.
    """

    def __init__(
        self, passes: ModulePass | str, opt_level: int | None = None, name: str | None = None
    ) -> None:
        self.passes = parse_passes(passes) if isinstance(passes, str) else [passes]
        own_name = ",".join(module_pass.name for module_pass in self.passes)
        self.name = name or own_name
        self.opt_level = opt_level_of(own_name) if opt_level is None else opt_level

    def __call__(self, module: IRModule) -> IRModule:
        if not isinstance(module, IRModule):
            raise TenloomError(
                f"a pass takes an IRModule, not {type(module).__name__}",
                notes=["make one with IRModule.from_expr"],
            )
        result = module.clone()
        verify(result.op)
        run_passes(self.passes, result.op, [verify_after])
        return result

    def __repr__(self) -> str:
        return f"Pass({self.name!r})"


class Sequential:
    """Applies in order those of `passes` that the current `PassContext` enables.

    Each is a `Pass`, an xDSL pass, a pass's name, or any function from module to module.
    """

    def __init__(
        self,
        passes: Iterable[Transform | ModulePass | str],
        opt_level: int = 0,
        name: str = "sequential",
    ) -> None:
        if isinstance(passes, str) or not isinstance(passes, Iterable):
            raise TenloomError(f"Sequential takes a list of passes, not {passes!r}")
        self.passes = [Pass(it) if isinstance(it, ModulePass | str) else it for it in passes]
        self.opt_level = opt_level
        self.name = name

    def __call__(self, module: IRModule) -> IRModule:
        for transform in filter(_is_enabled, self.passes):
            module = transform(module)
        return module

    def __repr__(self) -> str:
        return f"Sequential({self.passes})"


def _is_enabled(transform: Transform) -> bool:
    if not isinstance(transform, Pass | Sequential):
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
