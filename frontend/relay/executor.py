"""Runs a Relay expression, compiling an untyped function once for each set of argument types."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from xdsl.dialects.builtin import FunctionType, StringAttr
from xdsl.ir import Attribute

from ...dialects import relay
from ...dialects.relay.relations import conflict, is_complete, refine
from ...dialects.symbolic import fresh_name
from ...dialects.text import verify
from ...passes.relay.bind import bind_params, type_of_array
from ...passes.relay.call_graph import functions_by_name
from ...passes.relay.infer_types import infer_types
from ...passes.relay.interpreter import interpret
from ...passes.target import Target
from ...runtime import ndarray
from ...runtime.errors import TenloomError
from ..compile import compile
from ..module import IRModule
from .expr import Call, Expr, Function, GlobalVar, Var, const, unwrap, wrap
from .ty import wrap_type

_KINDS = ("graph", "vm", "aot", "debug")


class Executor:
    """Evaluates expressions that may use the functions of a module."""

    def __init__(self, kind: str, mod: IRModule, target: Target, params: Mapping[str, Any]) -> None:
        self._kind, self._mod, self._target, self._params = kind, mod.clone(), target, params

    def evaluate(self, expr: Expr | None = None) -> Any:
        """The value of `expr`, or of `main`: an NDArray, a tuple, or a function to call."""
        expr = GlobalVar("main") if expr is None else wrap(unwrap(expr))
        module = self._mod.clone()
        if isinstance(expr, Function):
            name = fresh_name("function", functions_by_name(module.op))
            module[name], expr = expr, GlobalVar(name)
        if isinstance(expr, GlobalVar):
            function = module.function_op(expr)
            if not isinstance(function, relay.FunctionOp):
                raise TenloomError(f"@{expr.name_hint} is not a graph function")
            types = [param.type for param in function.params]
            return self._callable(module, expr, function.names, types)
        probe, entry = _with_entry(module, Function([], expr))
        infer_types(probe.op)
        result = functions_by_name(probe.op)[entry].result_type
        if isinstance(result, FunctionType):
            names = [f"arg{position}" for position in range(len(result.inputs))]
            return self._callable(module, expr, names, result.inputs.data)
        return _wrapped(self._prepare(probe, entry)())

    def _callable(
        self, module: IRModule, callee: Expr, names: Sequence[str], types: Sequence[Attribute]
    ) -> Callable[..., Any]:
        prepared: dict[tuple[Attribute, ...], Callable[..., Any]] = {}
        open_names = [name for name in names if name not in self._params]

        def call(*args: Any, **kwargs: Any) -> Any:
            given = _by_name(open_names, args, kwargs)
            key = tuple(
                type_ if is_complete(type_) else _narrowed(name, type_, {**self._params, **given})
                for name, type_ in zip(names, types, strict=True)
            )
            if key not in prepared:
                params = [Var(name, wrap_type(it)) for name, it in zip(names, key, strict=True)]
                program, entry = _with_entry(module, Function(params, Call(callee, params)))
                if self._params:
                    bind_params(program.op, self._params, entry)
                prepared[key] = self._prepare(program, entry)
            return _wrapped(prepared[key](*(_data(given[name]) for name in open_names)))

        return call

    def _prepare(self, module: IRModule, entry: str) -> Callable[..., Any]:
        if self._kind != "debug":
            return compile(module, self._target)[entry]
        verify(module.op)
        infer_types(module.op)
        return lambda *args: interpret(module.op, args, entry)


def create_executor(
    kind: str = "graph",
    mod: IRModule | None = None,
    device: object = None,
    target: str | Target = "llvm",
    params: Mapping[str, Any] | None = None,
) -> Executor:
    """An executor. `graph`, `vm` and `aot` all compile; `debug` interprets with NumPy."""
    if kind not in _KINDS:
        raise TenloomError(f"unknown kind of executor {kind!r}", notes=[f"use {', '.join(_KINDS)}"])
    if not isinstance(mod, IRModule | None):
        raise TenloomError(f"mod must be an IRModule, not {type(mod).__name__}")
    return Executor(kind, IRModule() if mod is None else mod, Target.parse(target), params or {})


def _with_entry(module: IRModule, function: Function) -> tuple[IRModule, str]:
    """A copy of `module` whose only public graph function is `function`, and that one's name."""
    module = module.clone()
    functions = functions_by_name(module.op)
    for other in functions.values():
        other.sym_visibility = StringAttr("private")
    name = fresh_name("evaluate", functions)
    module[name] = function
    return module, name


def _by_name(
    names: Sequence[str], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> dict[str, Any]:
    given = {**dict(zip(names, args, strict=False)), **kwargs}
    if len(args) + len(kwargs) != len(names) or given.keys() != set(names):
        found = f"{len(args)} by position" + "".join(f", '{name}'" for name in kwargs)
        raise TenloomError(f"the function takes ({', '.join(names)}), but is given {found}")
    return given


def _narrowed(name: str, stated: Attribute, values: Mapping[str, Any]) -> Attribute:
    found = _type_of(_data(values[name]))
    if conflict(stated, found):
        raise TenloomError(
            f"argument '{name}' must be {relay.describe(stated)}, not {relay.describe(found)}"
        )
    return refine(stated, found)


def _type_of(value: Any) -> Attribute:
    if isinstance(value, tuple):
        return relay.tuple_type(map(_type_of, value))
    is_array = isinstance(value, np.ndarray | ndarray.NDArray)
    return type_of_array(np.asarray(value)) if is_array else const(value).ssa.type


def _data(value: Any) -> Any:
    """An argument may also be given as a Relay constant or tuple."""
    if isinstance(value, Expr) and isinstance(op := value.ssa.owner, relay.ConstantOp):
        return op.array
    fields = getattr(value, "fields", value) if isinstance(value, Expr) else value
    return tuple(map(_data, fields)) if fields is not value or type(value) is tuple else value


def _wrapped(result: Any) -> Any:
    return tuple(map(_wrapped, result)) if isinstance(result, tuple) else ndarray.NDArray(result)
