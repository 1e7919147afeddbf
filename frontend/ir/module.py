"""`IRModule`: a handle on a module that may hold functions of every level."""

from __future__ import annotations

from abc import ABCMeta
from collections.abc import Iterator, Mapping
from typing import Any, Protocol, TypeVar

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation

from ...dialects import dataflow, relay, tir
from ...dialects.symbol_table import symbol_table
from ...dialects.text import print_module
from ...passes.relay.gather import gather_expression
from ...runtime.callers import misuse
from ...runtime.errors import TenloomError
from ..handles.expression import Global
from ..printers.highlight import highlighted_html
from ..printers.relay import module_text
from ..relay.expr import Expr, Function, GlobalVar

KeyT = TypeVar("KeyT", bound="str | Global")


class FunctionHandle(Protocol):
    """A function of any level."""

    def to_op(self, name: str) -> Operation:
        """A new, detached op for the function, with the symbol `name`."""
        ...


class AnyGlobalVar(metaclass=ABCMeta):  # noqa: B024
    """Makes the name of a function. Relay's names and Relax's are both instances of it."""

    def __new__(cls, name_hint: str) -> Any:
        return GlobalVar(name_hint)


AnyGlobalVar.register(Global)


class IRModule:
    """Global functions by name. `op` is the xDSL module that holds them."""

    def __init__(self, functions: Mapping[KeyT, FunctionHandle] | ModuleOp | None = None) -> None:
        """A `ModuleOp` is wrapped as it is, not copied."""
        self.op = functions if isinstance(functions, ModuleOp) else ModuleOp([])
        self._index: dict[str, Operation] = {}
        if functions is not None and not isinstance(functions, ModuleOp):
            self.update(functions)

    @staticmethod
    def from_expr(
        expr: Expr | FunctionHandle, functions: Mapping[KeyT, FunctionHandle] | None = None
    ) -> IRModule:
        """A module whose `main` is `expr`, made a function of its free variables if it is none."""
        module = IRModule(functions)
        if isinstance(expr, Expr) and not isinstance(expr, Function):
            module._add({"main": gather_expression(expr.ssa, "main")})
        else:
            module["main"] = expr
        return module

    def _functions(self) -> dict[str, Operation]:
        self._index = symbol_table(self.op)
        return self._index

    def function_op(self, key: str | Global) -> Operation:
        """The op of the function called `key`."""
        name = _name_of(key)
        op = self._index.get(name)
        # Passes edit `op` behind this handle's back, so the index is only a guess.
        symbol = op.get_attr_or_prop("sym_name") if op and op.parent_op() is self.op else None
        if not (isinstance(symbol, StringAttr) and symbol.data == name):
            op = self._functions().get(name)
        if op is None:
            notes = [f"it has {', '.join(self._index) or 'none'}"]
            raise misuse(f"the module has no function '{name}'", *notes)
        return op

    def __getitem__(self, key: str | Global) -> Any:
        op = self.function_op(key)
        if isinstance(op, relay.FuncOp):
            return Function.from_op(op)
        # A program that uses only Relay starts without these.
        from ..relax.function import Function as RelaxFunction
        from ..tir.prim_func import PrimFunc

        if isinstance(op, dataflow.FuncOp):
            return RelaxFunction.from_op(op)
        if isinstance(op, tir.FuncOp):
            return PrimFunc.from_op(op)
        note = "print it with mod.mlir()"
        raise TenloomError(f"a {op.name} has no handle in Python", notes=[note])

    def __setitem__(self, key: str | Global, function: FunctionHandle) -> None:
        self.update({key: function})

    def __delitem__(self, key: str | Global) -> None:
        self.op.body.block.erase_op(self.function_op(key))

    def __contains__(self, key: str | Global) -> bool:
        return _name_of(key) in self._functions()

    def __iter__(self) -> Iterator[GlobalVar]:
        return iter(self.get_global_vars())

    def update(self, other: IRModule | Mapping[KeyT, FunctionHandle]) -> None:
        """Add the functions of `other`, replacing those of the same name."""
        if isinstance(other, IRModule):
            new = {name: op.clone() for name, op in other._functions().items()}
        elif not isinstance(other, Mapping):
            message = f"expected functions by name, but found {type(other).__name__}"
            raise misuse(message, "IRModule.from_expr takes one function")
        else:
            new = {_name_of(key): _op_of(it, _name_of(key)) for key, it in other.items()}
        self._add(new)

    def _add(self, new: Mapping[str, Operation]) -> None:
        block = self.op.body.block
        # While functions are only being appended, the index stays complete.
        is_current = next(reversed(self._index.values()), None) is block.last_op
        existing = (
            self._index if is_current and self._index.keys().isdisjoint(new) else self._functions()
        )
        for name, op in new.items():
            if name in existing:
                block.insert_op_before(op, existing[name])
                block.erase_op(existing[name])
            else:
                block.add_op(op)
            existing[name] = op

    def update_func(self, key: str | Global, function: FunctionHandle) -> None:
        self[key] = function

    @property
    def functions(self) -> dict[GlobalVar, Any]:
        return {var: self[var] for var in self.get_global_vars()}

    def functions_items(self) -> list[tuple[GlobalVar, Any]]:
        return list(self.functions.items())

    def get_global_var(self, name: str) -> GlobalVar:
        self.function_op(name)
        return GlobalVar(name)

    def get_global_vars(self) -> list[GlobalVar]:
        """The names of the functions, in the order in which they were added."""
        return list(map(GlobalVar, self._functions()))

    def clone(self) -> IRModule:
        return IRModule(self.op.clone())

    def __deepcopy__(self, memo: object) -> IRModule:
        return self.clone()

    def mlir(self, generic: bool = False, weights: bool = False) -> str:
        """The MLIR text. Large constants are written out only with `weights`."""
        return print_module(self.op, generic=generic, weights=weights)

    def astext(self, show_meta_data: bool = True) -> str:
        """The Relay text. With `show_meta_data` it holds the weights too."""
        return module_text(self.op, weights=show_meta_data)

    def script(self, **style: object) -> str:
        """The Python script; or Relay text or MLIR, for a module that no script can spell.

        There is one style of printing, so TVM's options for it have no effect.
        """
        kinds = {op.name for op in self.op.ops}
        if kinds <= {"relay.func"} and not any("impure" in op.properties for op in self.op.ops):
            return module_text(self.op)
        if kinds <= {"dataflow.func", "tir.func"}:
            from ..printers.script import print_script

            return print_script(self.op)
        return self.mlir()

    def show(self, **style: object) -> None:
        print(self.script())

    def _repr_html_(self) -> str:
        text = self.script()
        return highlighted_html(text, is_python="@I.ir_module" in text)

    def __str__(self) -> str:
        return self.script()

    __repr__ = __str__


def _name_of(key: object) -> str:
    name = getattr(key, "name_hint", key)
    if not isinstance(name, str):
        raise TenloomError(f"a function is named by a string or a GlobalVar, not by {key!r}")
    return name


def _op_of(function: Any, name: str) -> Operation:
    if not hasattr(function, "to_op"):
        raise misuse(f"a module holds functions, but '{name}' is a {type(function).__name__}")
    return function.to_op(name)
