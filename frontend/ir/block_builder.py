"""`BlockBuilder`: building a module of Relax functions and kernels, one binding at a time."""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from xdsl.ir import Block, Operation, Region, SSAValue

from ...dialects import dataflow, relay
from ...dialects.relay.detached import VarOp
from ...dialects.text import locate_at_caller, verify
from ...runtime.callers import misuse, unexpected
from ...runtime.names import Names
from ..handles.expression import Global
from ..relax.emitter import Emitter, returned_type
from ..relax.expr import (
    Call,
    DataflowVar,
    Expr,
    ExprLike,
    GlobalVar,
    TypeLike,
    Var,
    as_value,
    type_attr,
    wrap,
    wrap_variable,
)
from ..relax.function import (
    Binding,
    BindingBlock,
    DataflowBlock,
    Function,
    MatchCast,
    VarBinding,
    bind_parameters,
    emit_binding,
    set_attributes,
)
from .equality import structural_equal
from .module import FunctionHandle, IRModule
from .te_calls import TeKernels

ExprT = TypeVar("ExprT")
_CURRENT: ContextVar[BlockBuilder | None] = ContextVar("block_builder", default=None)


class _OpenFunction:
    """A function whose body is being emitted."""

    def __init__(self, emitter: Emitter, params: Sequence[Var] | None) -> None:
        self.emitter = emitter
        self.block = emitter.block
        self.names = None if params is None else bind_parameters(emitter, params)
        self.is_finished = False
        self.variables = Names(separator="")
        if params is None:
            unbound = emitter.free
            emitter.free = lambda it: it if isinstance(it.owner, VarOp) else unbound(it)

    def finish(self, output: ExprLike, params: Sequence[Var] | None) -> None:
        if (params is None) == (self.names is None):
            raise misuse("give the parameters once: to function, or to emit_func_output")
        self.block.add_op(locate_at_caller(relay.ReturnOp(self.emitter.value(as_value(output)))))
        if params is not None:
            self.names = bind_parameters(self.emitter, params)
            self._use_parameters(dict(zip((it.ssa for it in params), self.block.args, strict=True)))
        self.is_finished = True

    def _use_parameters(self, arguments: Mapping[SSAValue, SSAValue]) -> None:
        for op in self.block.walk():
            for position, value in enumerate(op.operands):
                if isinstance(value.owner, VarOp):
                    if value not in arguments:
                        raise misuse(f"'{value.owner.var_name.data}' is not among the parameters")
                    op.operands[position] = arguments[value]


class BlockBuilder:
    """Builds a module, starting from a copy of `mod`.

    with bb.function("main", [x]):
        with bb.dataflow():
            y = bb.emit_output(bb.emit_te(topi.exp, x))
        bb.emit_func_output(y)
    """

    def __init__(self, mod: IRModule | None = None) -> None:
        if not isinstance(mod, IRModule | None):
            raise unexpected(mod, "an IRModule")
        self._module = IRModule() if mod is None else mod.clone()
        self._names = {var.name_hint for var in self._module.get_global_vars()}
        self._kernels = TeKernels(self._names, self._module.op.body.block.add_op)
        self._open: list[_OpenFunction | BindingBlock] = []
        self._recorded: dict[Var, Expr] = {}
        self._variables = Names(separator="")

    @staticmethod
    def current() -> BlockBuilder | None:
        """The builder that is inside `with bb.function(...)`, if any is."""
        return _CURRENT.get()

    @contextmanager
    def function(
        self,
        name: str,
        params: Var | Sequence[Var] | None = None,
        attrs: Mapping[str, object] | None = None,
        pure: bool = True,
        private: bool = False,
    ) -> Generator[None]:
        """Build the function `name`, which ends with `emit_func_output`."""
        function = _OpenFunction(Emitter(Block(), self._lookup), _listed(params))
        self._open.append(function)
        token = _CURRENT.set(self)
        try:
            yield
        finally:
            _CURRENT.reset(token)
            self._open.pop()
        if not function.is_finished or function.names is None:
            raise misuse(f"'{name}' must end with emit_func_output")
        result = returned_type(function.block, relay.UNKNOWN)
        op = dataflow.FuncOp(
            name, Region(function.block), function.names, result, private=private, impure=not pure
        )
        set_attributes(locate_at_caller(op), attrs)
        verify(op)
        self.update_func(name, Function.from_op(op))

    @contextmanager
    def dataflow(self) -> Generator[None]:
        """Emit into a dataflow block. Only what `emit_output` binds is visible after it."""
        emitter = self._function.emitter
        locate_at_caller(emitter.begin_dataflow())
        try:
            yield
        finally:
            emitter.end_dataflow()

    @property
    def _function(self) -> _OpenFunction:
        function = self._open[-1] if self._open else None
        if not isinstance(function, _OpenFunction) or function.is_finished:
            note = "emit inside `with bb.function(...)`, before emit_func_output"
            raise misuse("no function is being built", note)
        return function

    def _begin_binding_block(self) -> None:
        """Record what is emitted until `_end_block`, as TVM's mutators do under these names."""
        self._open.append(BindingBlock([]))

    def _begin_dataflow_block(self) -> None:
        self._open.append(DataflowBlock([]))

    def _end_block(self) -> BindingBlock:
        if (block := self._recording) is None:
            raise misuse("no block has been begun")
        self._open.pop()
        return block

    @property
    def _recording(self) -> BindingBlock | None:
        return self._open[-1] if self._open and isinstance(self._open[-1], BindingBlock) else None

    def _record(self, expr: ExprLike, name_hint: str, is_output: bool) -> Var:
        value = expr if isinstance(expr, Expr) else wrap(as_value(expr))
        is_local = isinstance(self._recording, DataflowBlock) and not is_output
        name = self._variables.fresh(name_hint or ("lv" if is_local else "gv"))
        var = (DataflowVar if is_local else Var)(name, value.struct_info)
        self.emit_normalized(VarBinding(var, value))
        return var

    def current_block_is_dataflow(self) -> bool:
        if self._recording is not None:
            return isinstance(self._recording, DataflowBlock)
        return self._function.emitter.in_dataflow

    def normalize(self, expr: ExprT) -> ExprT:
        """`expr` itself: its type was inferred as it was built, and emitting binds its parts."""
        return expr

    def _lookup(self, name: str) -> Operation | None:
        return self._module.function_op(name) if name in self._names else None

    def get_unique_name(self, name_prefix: str) -> str:
        """`lv`, then `lv1`, `lv2` and so on, in each function."""
        return self._function.variables.fresh(name_prefix)

    def _bind(self, expr: ExprLike, name_hint: str) -> SSAValue:
        emitter, value = self._function.emitter, as_value(expr)
        op = value.owner
        if not isinstance(op, Operation) or op.parent is not None or isinstance(op, VarOp):
            return emitter.value(value)
        default = "lv" if emitter.in_dataflow else "gv"
        return emitter.name(emitter.emit(op), self.get_unique_name(name_hint or default))

    def emit(self, expr: ExprLike, name_hint: str = "") -> Var:
        """Bind an expression, and any inside it, and give its variable."""
        if self._recording is not None:
            return self._record(expr, name_hint, is_output=False)
        return wrap_variable(self._bind(expr, name_hint))

    def emit_output(self, output: ExprLike, name_hint: str = "") -> Var:
        """Bind an expression in a dataflow block, to a variable that is visible after it."""
        if self._recording is not None:
            return self._record(output, name_hint, is_output=True)
        value = self._bind(output, name_hint or "gv")
        self._function.emitter.output(value)
        return wrap_variable(value)

    def emit_normalized(self, binding: Binding) -> None:
        """Bind an expression to a variable of the caller's."""
        if self._recording is None:
            emit_binding(self._function.emitter, binding)
            return
        self._recording.bindings.append(binding)
        if isinstance(binding, VarBinding):
            self._recorded[binding.var] = binding.value

    def match_cast(self, value: Expr, struct_info: TypeLike, name_hint: str = "") -> Var:
        """Check when the function runs that `value` has a type, and bind the new sizes in it."""
        if self._recording is not None:
            kind = DataflowVar if self.current_block_is_dataflow() else Var
            var = kind(self._variables.fresh(name_hint or "lv"), struct_info)
            self.emit_normalized(MatchCast(var, value, struct_info))
            return var
        cast = dataflow.MatchCastOp(as_value(value), type_attr(struct_info))
        return self.emit(Call.of(locate_at_caller(cast).result), name_hint)

    def emit_func_output(self, output: ExprLike, params: Var | Sequence[Var] | None = None) -> None:
        """End the function. Its parameters may be given here in place of at its start."""
        if self._function.emitter.in_dataflow:
            raise misuse("end the dataflow block before the function")
        self._function.finish(output, _listed(params))

    def lookup_binding(self, var: Var) -> Expr | None:
        """The expression that `var` is bound to, or None for a parameter."""
        if var in self._recorded:
            return self._recorded[var]
        value = wrap(as_value(var), expand=True)
        return None if isinstance(value, Var) else value

    def call_te(self, func: Callable[..., Any], *args: object, **kwargs: Any) -> Call:
        """Add the kernel that a function of TE tensors describes, and give a call of it.

        Each Relax tensor among the arguments reaches `func` as a placeholder.
        """
        return self._kernels.call(func, *args, **kwargs)

    def emit_te(self, func: Callable[..., Any], *args: object, **kwargs: Any) -> Var:
        """Bind `call_te(func, ...)`."""
        name_hint = kwargs.pop("name_hint", "")
        return self.emit(self.call_te(func, *args, **kwargs), name_hint)

    def add_func(self, func: FunctionHandle, func_name: str) -> GlobalVar:
        """Add a function or a kernel, with a number after its name if another has that."""
        name = func_name
        if name not in self._names or not structural_equal(self._lookup(name), func):
            name = Names(self._names, separator="").fresh(func_name)
            self.update_func(name, func)
        return GlobalVar(name, func.struct_info if isinstance(func, Function) else None)

    def update_func(self, gv: str | Global, updated_func: FunctionHandle) -> None:
        """Set the function of a name or of a `GlobalVar`."""
        self._module[gv] = updated_func
        self._names.add(gv if isinstance(gv, str) else gv.name_hint)

    def get(self) -> IRModule:
        """A copy of the module so far."""
        return self._module.clone()

    def finalize(self) -> IRModule:
        """The finished module, verified."""
        verify(self._module.op)
        return self.get()


def _listed(params: Var | Sequence[Var] | None) -> Sequence[Var] | None:
    return [params] if isinstance(params, Var) else params
