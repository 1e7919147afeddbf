"""The decorators that turn functions and classes into IR, and the same for text."""

from __future__ import annotations

import ast
import builtins
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ...dialects.text import verify
from ...runtime.callers import misuse
from ...runtime.forking import cached_property
from .evaluator import Evaluator
from .source import Script, SourceText, capture, text_of


@dataclass(frozen=True)
class Decorator:
    """Marks a function as written in one of the script languages. It may be given options."""

    parse: Callable[..., Operation]
    handle: Callable[..., object]
    options: Mapping[str, object] = field(default_factory=dict)

    def __call__(self, function: Callable[..., object] | None = None, /, **options: object) -> Any:
        known = list(inspect.signature(self.parse).parameters)[1:]
        if unknown := [name for name in options if name not in known]:
            note = f"the options are {', '.join(known)}"
            raise misuse(f"there is no option '{unknown[0]}'", note)
        decorator = replace(self, options={**self.options, **options})
        if function is None:
            return decorator
        definition = _Definition(decorator, capture(function))
        owner = function.__qualname__.rpartition(".")[0]
        # In a class, parsing waits until the functions that this one may call are known.
        return definition if owner and not owner.endswith("<locals>") else definition.handle


@dataclass
class _Definition:
    """A function that has not been parsed yet."""

    decorator: Decorator
    script: Script

    def parse(self, script: Script) -> Operation:
        with Evaluator(script).at(script.node):
            return self.decorator.parse(script, **self.decorator.options)

    @cached_property
    def handle(self) -> object:
        return self.decorator.handle(self.parse(self.script))

    def __get__(self, instance: object, owner: type) -> object:
        return self.handle


class ModuleScope:
    """What a module's name means inside its own functions."""

    def __init__(self, name: str, definitions: Mapping[str, _Definition]) -> None:
        self.name = name
        self.definitions = definitions
        self.parsed: dict[str, Operation | None] = {}
        self.module_op = ModuleOp([])
        self.te_kernels: Any = None
        """What puts the kernels of `R.emit_te` in the module, once there is one."""

    def __getattr__(self, name: str) -> GlobalName:
        if name not in self.definitions:
            raise AttributeError(name)
        return GlobalName(name, self)

    def build(self) -> object:
        from ..ir.module import IRModule  # A lone kernel starts without Relay.

        functions = [GlobalName(name, self).function() for name in self.definitions]
        self.module_op.body.block.add_ops(
            function for function in functions if function is not None
        )
        verify(self.module_op)
        return IRModule(self.module_op)


@dataclass(frozen=True)
class GlobalName:
    """A function of the module that is being parsed."""

    name: str
    module: ModuleScope

    @property
    def script(self) -> Script:
        script = self.module.definitions[self.name].script
        names = {**script.names, self.module.name: self.module}
        return replace(script, names=names, in_module=True)

    def function(self) -> Operation | None:
        """The function's op, or None while it is itself being parsed."""
        parsed = self.module.parsed
        if self.name not in parsed:
            parsed[self.name] = None
            parsed[self.name] = self.module.definitions[self.name].parse(self.script)
        return parsed[self.name]


def ir_module(cls: object = None, /) -> Any:
    """Turn a class of `T.prim_func` and `R.function` methods into an `IRModule`."""
    if cls is None:
        return ir_module
    if not isinstance(cls, type):
        raise misuse(f"ir_module decorates a class, not {cls!r}")
    members = {name: each for name, each in vars(cls).items() if not name.startswith("__")}
    for name, member in members.items():
        if not isinstance(member, _Definition) and (callable(member) or hasattr(member, "op")):
            raise misuse(f"'{name}' must be defined in the class with @T.prim_func or @R.function")
    definitions = {name: each for name, each in members.items() if isinstance(each, _Definition)}
    return ModuleScope(cls.__name__, definitions).build()


def read_script(source: str, names: Mapping[str, object], file: str) -> Any:
    """The module or function that a script defines last, where it can see `names`."""
    text = text_of(source.removeprefix("\ufeff"), file)
    reader = _FileReader(text, {**builtins.__dict__, **names})
    reader.run(text.parse())
    if reader.result is None:
        raise text.error(ast.Pass(), "the script defines no function or module")
    return reader.result


class _FileReader(Evaluator):
    """Reads the top level of a script: imports, constants, functions and modules."""

    def __init__(self, text: SourceText, names: Mapping[str, object]) -> None:
        super().__init__(Script(text, ast.FunctionDef.__new__(ast.FunctionDef), names))
        self.result: object = None

    def _execute(self, node: ast.stmt) -> None:
        code = compile(ast.Module([node], []), self.script.text.file, "exec")
        exec(code, {**self.script.names, **self.locals}, self.locals)

    visit_Import = visit_ImportFrom = visit_Assign = _execute

    def _definition(self, node: ast.FunctionDef) -> _Definition:
        decorators = [self.evaluate(each) for each in node.decorator_list]
        if len(decorators) != 1 or not isinstance(decorators[0], Decorator):
            raise self.error(node, f"decorate '{node.name}' with @T.prim_func or @R.function")
        names = {**self.script.names, **self.locals}
        return _Definition(decorators[0], Script(self.script.text, node, names))

    def visit_FunctionDef(self, node: ast.FunctionDef) -> None:
        self.result = self._definition(node).handle

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        if [self.evaluate(each) for each in node.decorator_list] != [ir_module]:
            raise self.error(node, f"decorate '{node.name}' with @I.ir_module")
        definitions: dict[str, _Definition] = {}
        with self.scope():
            for member in node.body:
                if not isinstance(member, ast.FunctionDef):
                    self.run([member])
                elif member.name in definitions:
                    raise self.error(member, f"'{member.name}' is defined twice")
                else:
                    definitions[member.name] = self._definition(member)
        self.result = ModuleScope(node.name, definitions).build()
