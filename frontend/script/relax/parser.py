"""Reading an `R.function` into a `dataflow.func`."""

from __future__ import annotations

import ast
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from typing import Any

from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ....dialects import dataflow, relay
from ....dialects.relay.detached import VarOp
from ....dialects.relay.relations import dims_of, is_complete
from ....dialects.text import caller_location, set_location, verify
from ....lowering import te
from ....runtime.errors import TenloomError
from ...ir.te_calls import TeKernels
from ...relax.emitter import Emitter, add_parameter, check_annotation, make_if, returned_type
from ...relax.expr import Expr, GlobalVar, Tuple, Var, as_value, type_attr, wrap
from ...relax.function import Function, set_attributes
from ..evaluator import Evaluator
from ..module import Decorator, GlobalName, ModuleScope
from ..source import Script
from ..tir.types import Declaration
from .constructs import Dataflow, FunctionAttributes, Output, TeCall


def parse_function(script: Script, pure: bool = True, private: bool = False) -> dataflow.FuncOp:
    """The function that a script defines."""
    parser = RelaxParser(script)
    body = parser.body(script.node, parser.emitter.block)
    op = dataflow.FuncOp(script.node.name, *body.parts, private=private, impure=not pure)
    parser.finish(op, script.node, body)
    if not script.in_module:
        verify(op)
    return op


function = Decorator(parse_function, Function.from_op)


class _Body:
    """The parts of a function that its statements supply."""

    def __init__(self, block: Block, names: list[str], result: Attribute) -> None:
        self.block, self.names, self.result = block, names, result
        self.attrs: dict[str, object] = {}
        self.end: ast.Return | None = None
        self.output: SSAValue | None = None
        """The result, if `end` stands in a dataflow block and has been read."""

    @property
    def parts(self) -> tuple[Region, list[str], Attribute]:
        return self.block.parent or Region(self.block), self.names, self.result


class RelaxParser(Evaluator):
    """Evaluates each statement to detached ops, and binds those."""

    def __init__(self, script: Script) -> None:
        super().__init__(script)
        self.emitter = Emitter(Block())
        self._bodies: list[_Body] = []

    @contextmanager
    def at(self, node: ast.AST) -> Generator[None]:
        with super().at(node):
            try:
                yield
            except TenloomError as error:
                # The constructors point at the user's Python, which here is only the decorator.
                if error.location == caller_location():
                    error.location = None
                raise

    def evaluated(self, value: object, node: ast.expr) -> None:
        op = value.ssa.owner if isinstance(value, Expr) else value
        if isinstance(op, Operation) and op.parent is None:
            set_location(op, self.script.text.location(node))

    def evaluate_Attribute(self, node: ast.Attribute) -> object:
        value = super().evaluate_Attribute(node)
        return _global_var(value) if isinstance(value, GlobalName) else value

    def call(self, function: Any, arguments: list[object], keywords: dict[str, object]) -> object:
        value = super().call(function, arguments, keywords)
        if not isinstance(value, TeCall):
            return value
        scopes = (it for it in self.script.names.values() if isinstance(it, ModuleScope))
        if (module := next(scopes, None)) is None:
            raise TenloomError("R.emit_te needs a module to put its kernel in")
        if module.te_kernels is None:
            module.te_kernels = TeKernels(
                set(module.definitions), module.module_op.body.block.add_op
            )
        return module.te_kernels.call(*value.args, **value.kwargs)

    def signature(self, node: ast.FunctionDef) -> tuple[dict[str, Attribute], Attribute]:
        """The type of each parameter, and the stated type of the result."""
        given = node.args
        if given.vararg or given.kwarg or given.kwonlyargs or given.defaults:
            raise self.error(node, "a Relax function has only plain parameters, without defaults")
        params: dict[str, Attribute] = {}
        for param in [*given.posonlyargs, *given.args]:
            if param.arg in params:
                raise self.error(param, f"'{param.arg}' is a parameter twice")
            params[param.arg] = self._type(param.annotation)
        return params, self._type(node.returns)

    def _type(self, node: ast.expr | None) -> Attribute:
        if node is None:
            return relay.UNKNOWN
        with self.at(node):
            return type_attr(self.annotation(node))

    def body(self, node: ast.FunctionDef, block: Block, recursive: bool = False) -> _Body:
        """Emit the parameters and statements of a function into `block`."""
        params, stated = self.signature(node)
        body = _Body(block, list(params), stated)
        *statements, last = node.body
        block_end = last.body[-1] if isinstance(last, ast.With) else None
        if isinstance(block_end, ast.Return):
            statements, last = node.body, block_end
        if not isinstance(last, ast.Return) or last.value is None:
            raise self.error(last, "a Relax function must end by returning a value")
        if recursive:
            params[node.name] = relay.function_type(params.values(), stated)
        arguments = {name: add_parameter(block, name, type_) for name, type_ in params.items()}
        body.end = last
        self._bodies.append(body)
        with self.scope(), self.emitter.nested(block):
            for name, argument in arguments.items():
                self.define(name, Var.of(argument))
            self.run(statements)
            self._end_block(relay.ReturnOp(self._returned(body, last.value)), last)
        self._bodies.pop()
        body.result = returned_type(block, stated)
        return body

    def finish(self, op: relay.FunctionOp, node: ast.FunctionDef, body: _Body) -> None:
        set_location(op, self.script.text.location(node))
        set_attributes(op, body.attrs)

    def _value(self, node: ast.expr) -> SSAValue:
        with self.at(node):
            return self.emitter.value(as_value(self.evaluate(node)))

    def _end_block(self, terminator: Operation, node: ast.AST) -> None:
        set_location(terminator, self.script.text.location(node))
        self.emitter.append(terminator)

    def visit_Return(self, node: ast.Return) -> None:
        body = self._bodies[-1]
        if node is not body.end or node.value is None:
            raise TenloomError("return must be the last statement of the function")
        body.output = self._value(node.value)
        self.emitter.output(body.output)

    def _returned(self, body: _Body, node: ast.expr) -> SSAValue:
        return self._value(node) if body.output is None else self.emitter.value(body.output)

    def visit_Assign(self, node: ast.Assign) -> None:
        if len(node.targets) != 1:
            raise TenloomError("assign to one name at a time")
        self._assign(node.targets[0], self.evaluate(node.value))

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value is None:
            raise TenloomError("a variable needs a value")
        self._assign(node.target, self.evaluate(node.value), self._type(node.annotation))

    def _assign(self, target: ast.expr, value: Any, stated: Attribute = relay.UNKNOWN) -> None:
        if isinstance(target, ast.Tuple | ast.List):
            is_computed = isinstance(value, Expr) and not isinstance(value, Tuple)
            items = list(Var.of(self.emitter.value(value.ssa)) if is_computed else value)
            if len(items) != len(target.elts):
                raise TenloomError(
                    f"cannot unpack {len(items)} values into {len(target.elts)} names"
                )
            for element, item in zip(target.elts, items, strict=True):
                self._assign(element, item)
        elif not isinstance(target, ast.Name):
            raise self.error(target, "only a name can be assigned to")
        elif isinstance(value, Declaration):
            self.define(target.id, te.var(target.id))
        elif _is_expression(value):
            self.define(target.id, self._bind(target, as_value(value), stated))
        else:
            self.define(target.id, value)

    def _bind(self, target: ast.Name, value: SSAValue, stated: Attribute) -> Expr:
        op = value.owner
        if not isinstance(op, Operation) or op.parent is not None or isinstance(op, VarOp):
            check_annotation(target.id, stated, value.type)
            return Var.of(self.emitter.value(value))
        if isinstance(op, relay.TupleOp | relay.ItemOp):
            set_location(op, self.script.text.location(target))
        bound = self.emitter.name(self.emitter.emit(op), target.id, stated)
        return wrap(bound)

    def visit_Expr(self, node: ast.Expr) -> None:
        value = self.evaluate(node.value)
        if isinstance(value, FunctionAttributes):
            self._bodies[-1].attrs.update(value.values)
        elif isinstance(value, Output):
            for item in value.values:
                self.emitter.output(self.emitter.value(as_value(item)))
        elif isinstance(value, dataflow.AssertOp):
            self.emitter.append_copy(value)
        else:
            self.emitter.value(as_value(value))

    def visit_With(self, node: ast.With) -> None:
        item, *others = node.items
        construct = self.evaluate(item.context_expr)
        if others or item.optional_vars or not isinstance(construct, Dataflow):
            raise TenloomError("the only with statement here is `with R.dataflow():`")
        set_location(self.emitter.begin_dataflow(), self.script.text.location(node))
        self.run(node.body)
        self.emitter.end_dataflow()

    def visit_If(self, node: ast.If) -> None:
        if not node.orelse:
            raise TenloomError("an if needs an else, and both must end by assigning to one name")
        condition = self._value(node.test)
        (name, then), (other, otherwise) = self._branch(node.body), self._branch(node.orelse)
        if name != other:
            raise self.error(node.orelse[-1], f"the other branch ends in '{name}', not '{other}'")
        op = make_if(condition, then, otherwise)
        set_location(op, self.script.text.location(node))
        self.emitter.append(op)
        if name:
            self.define(name, Var.of(self.emitter.name(op.result, name)))

    def _branch(self, statements: Sequence[ast.stmt]) -> tuple[str, Block]:
        name, block = self._assigned_name(statements[-1]), Block()
        with self.scope(), self.emitter.nested(block):
            self.run(statements)
            value = self.emitter.value(as_value(self.lookup(name) if name else ()))
            self._end_block(relay.YieldOp(value), statements[-1])
        return name, block

    def _assigned_name(self, last: ast.stmt) -> str:
        """The name of a branch's result. It is empty if the branch is there for its effects."""
        while isinstance(last, ast.If | ast.With):
            last = last.body[-1]
        match last:
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                return name
            case ast.Expr(
                value=ast.Call(func=ast.Attribute(attr="output"), args=[ast.Name(id=name)])
            ):
                return name
            case ast.Expr(value=ast.Call()):
                return ""
        raise self.error(last, "a branch must end by assigning its result to a name")

    def visit_FunctionDef(self, node: ast.FunctionDef) -> None:
        decorators = [self.evaluate(each) for each in node.decorator_list]
        if len(decorators) != 1 or getattr(decorators[0], "parse", None) is not parse_function:
            raise TenloomError("decorate a local function with @R.function")
        names = {it.id for it in ast.walk(node) if isinstance(it, ast.Name)}
        recursive = node.name in names and all(it.arg != node.name for it in node.args.args)
        impure = not decorators[0].options.get("pure", True)
        body = self.body(node, Block(), recursive)
        op = relay.FnOp(*body.parts, impure=impure)
        op.set_result_type(body.result)
        for use in op.itself.uses if op.itself is not None else ():
            if isinstance(use.operation, relay.ApplyOp) and use.index == 0:
                use.operation.impure = op.impure
        self.finish(op, node, body)
        self.emitter.append(op)
        self.define(node.name, Var.of(self.emitter.name(op.result, node.name)))


def _is_expression(value: object) -> bool:
    if isinstance(value, tuple | list):
        return any(map(_is_expression, value))
    return isinstance(getattr(value, "ssa", None), SSAValue)


def _global_var(name: GlobalName) -> GlobalVar:
    """The handle on a function of the module. Its body is read only if its signature is vague."""
    decorator = name.module.definitions[name.name].decorator
    if decorator.parse is not parse_function:
        return GlobalVar(name.name)
    params, result = RelaxParser(name.script).signature(name.script.node)
    is_vague = not is_complete(result) or relay.ANY in dims_of(result)
    if is_vague and isinstance(op := name.function(), relay.FunctionOp):
        result = op.result_type
    handle = GlobalVar(name.name, relay.function_type(params.values(), result))
    handle.is_impure = not decorator.options.get("pure", True)
    return handle
