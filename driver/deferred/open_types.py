"""Functions whose parameters get their types from the arrays that Python calls them with."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp, StringAttr, UnitAttr
from xdsl.ir import Attribute, Operation

from ...dialects import relay
from ...dialects.relay.relations import conflict, is_complete, parts, refine
from ...dialects.state import STATE
from ...dialects.symbolic import fresh_name
from ...dialects.text import error_at
from ...frontend.ir.module import IRModule
from ...frontend.relay.construction import constant_array
from ...frontend.relay.expr import Call, Expr, Function, GlobalVar, Tuple, Var
from ...frontend.relay.ty import wrap_type
from ...passes.relay.bind import bind_params, type_of_array
from ...passes.relay.call_graph import functions_by_name
from ...passes.relay.infer_types import infer_types
from ...runtime import ndarray
from ...runtime.errors import TenloomError
from ...runtime.model import Callee, Model
from .first_call import DeferredFunction, DeferredModel

Prepare = Callable[[IRModule, str], Any]
"""Makes something to call from a module and the name of its entry."""


class Specialiser(DeferredFunction[Callable[..., Any]]):
    """Calls `callee`, which it prepares once for each set of argument types that is left open."""

    def __init__(
        self,
        module: IRModule,
        callee: Expr,
        params: Mapping[str, Attribute],
        prepare: Prepare,
        bound: Mapping[str, Any],
    ) -> None:
        """`bound` gives the values of some of `params` once and for all."""
        if unknown := [name for name in bound if name not in params]:
            note = f"its parameters are {', '.join(params) or 'none'}"
            raise TenloomError(f"the function has no parameter '{unknown[0]}'", notes=[note])
        self._module, self._callee, self._params = module, callee, params
        self._prepare, self._bound = prepare, bound
        self._names = [name for name in params if name not in bound]
        super().__init__()

    @staticmethod
    def of_global(
        module: IRModule, name: str, prepare: Prepare, bound: Mapping[str, Any]
    ) -> Specialiser:
        function = module.function_op(name)
        if not isinstance(function, relay.FunctionOp):
            raise TenloomError(f"@{name} is not a graph function")
        types = (param.type for param in function.params)
        params = dict(zip(function.distinct_names, types, strict=True))
        return Specialiser(module, GlobalVar(name), params, prepare, bound)

    def resolve(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Any, list[Any]]:
        given = _by_name(self._names, args, kwargs)
        types = tuple(
            type_ if is_complete(type_) else _narrowed(name, type_, {**self._bound, **given})
            for name, type_ in self._params.items()
        )
        variant = self.variant(types, lambda: self._specialise(types))
        return variant, [_data(given[name]) for name in self._names]

    def _specialise(self, types: Sequence[Attribute]) -> Any:
        params = [Var(name, wrap_type(it)) for name, it in zip(self._params, types, strict=True)]
        module, entry = with_entry(self._module, Function(params, Call(self._callee, params)))
        if self._bound:
            bind_params(module.op, self._bound, entry)
        return self._prepare(module, entry)


def deferred_model(
    module: ModuleOp, target: str, compile_module: Callable[[ModuleOp], Model]
) -> Model:
    """A model whose types its calls decide. In all else it stands for what was compiled last."""
    latest: Model | None = None
    for function in functions_by_name(module).values():
        if STATE in function.attributes:
            raise error_at(function, "to keep state, each parameter needs a rank and a dtype")

    def prepare(specialised: IRModule, entry: str) -> Callee:
        nonlocal latest
        latest = compile_module(specialised.op)
        return latest[entry]

    def compiled() -> Model:
        if latest is None:
            note = "call it first, or state the rank and dtype of each parameter"
            raise TenloomError("the model has not been compiled: its types are open", notes=[note])
        return latest

    functions = {
        name: Specialiser.of_global(IRModule(module), name, prepare, {})
        for name, function in functions_by_name(module).items()
        if not function.is_private
    }
    return DeferredModel(functions, target, compiled)


def awaits_first_call(module: ModuleOp) -> bool:
    """Whether `main`, or else every public function, has a parameter that inference leaves open."""

    def is_open(module: ModuleOp) -> bool:
        public = {name: it for name, it in functions_by_name(module).items() if not it.is_private}
        entries = [public["main"]] if "main" in public else list(public.values())
        typed = (all(is_complete(param.type) for param in it.params) for it in entries)
        return bool(entries) and not any(typed)

    if not is_open(module):
        return False
    inferred = module.clone()
    infer_types(inferred)
    return is_open(inferred)


def with_entry(module: IRModule, function: Function) -> tuple[IRModule, str]:
    """A copy of `module` whose only public graph function is `function`, and that one's name."""
    module = module.clone()
    functions = functions_by_name(module.op)
    for other in functions.values():
        other.sym_visibility = StringAttr("private")
    name = fresh_name("evaluate", functions)
    module[name] = function
    if any(other.impure for other in functions.values()):
        _mark_impure(module.function_op(name))
    return module, name


def _mark_impure(function: Operation) -> None:
    for op in function.walk():
        if isinstance(op, relay.FunctionOp | relay.CallOp | relay.ApplyOp):
            op.impure = UnitAttr()


def _by_name(
    names: Sequence[str], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> dict[str, Any]:
    given = {**dict(zip(names, args, strict=False)), **kwargs}
    if len(args) + len(kwargs) != len(names) or given.keys() != set(names):
        found = f"{len(args)} by position" + "".join(f", '{name}'" for name in kwargs)
        raise TenloomError(f"the function takes ({', '.join(names)}), but is given {found}")
    return given


def _narrowed(name: str, stated: Attribute, values: Mapping[str, Any]) -> Attribute:
    found = _type_of(_data(values[name]), stated)
    if conflict(stated, found):
        raise TenloomError(
            f"argument '{name}' must be {relay.describe(stated)}, not {relay.describe(found)}"
        )
    return refine(stated, found)


def _type_of(value: Any, stated: Attribute) -> Attribute:
    """Python's numbers have no dtype, so they take the one that is stated."""
    if isinstance(value, tuple):
        fields = iter(parts(stated))
        return relay.tuple_type(_type_of(item, next(fields, relay.UNKNOWN)) for item in value)
    if isinstance(value, np.ndarray | np.generic | ndarray.NDArray):
        return type_of_array(np.asarray(value))
    return type_of_array(constant_array(value, relay.tensor_parts(stated)[1]))


def _data(value: Any) -> Any:
    """An argument may also be given as a Relay constant or tuple."""
    if isinstance(value, Expr) and isinstance(op := value.ssa.owner, relay.ConstantOp):
        return op.array
    if isinstance(value, Tuple):
        value = tuple(value.fields)
    return tuple(map(_data, value)) if type(value) is tuple else value
