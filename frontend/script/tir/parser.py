"""A `T.prim_func`'s statements, written into a `tir.func`."""

from __future__ import annotations

import ast
from collections import ChainMap
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, TypeVar

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Block, Operation
from xdsl.rewriter import InsertPoint, Rewriter

from ....dialects import tir
from ....dialects.symbolic import Expr, as_expr, ceildiv, dense_strides, symbol
from ....dialects.text import inherit_location, verify
from ....dialects.tir.annotations import to_attributes
from ....lowering import te
from ....lowering.te.expr import coerce
from ....lowering.te.gather import gather
from ....runtime.errors import TenloomError
from ...printers.tir_spelling import is_root
from ...tir.ir_builder import Statements
from ...tir.prim_func import PrimFunc, set_attributes
from ..module import Decorator
from ..source import Script
from . import constructs, parameters, types, verbatim
from .blocks import BlockHeader
from .expressions import ExpressionParser
from .macros import Expansion
from .regions import Alias, View, as_region

OpT = TypeVar("OpT", bound=Operation)


def parse_kernel(
    script: Script,
    *,
    private: bool = False,
    names: Mapping[str, str] | None = None,
    check_well_formed: bool = True,
) -> tir.FuncOp:
    """`names` gives the IR's name for each Python name that differs. All kernels are checked."""
    func = _KernelParser(script, names or {}).parse()
    if private:
        func.sym_visibility = StringAttr("private")
    return func


prim_func = Decorator(parse_kernel, PrimFunc.from_op)


class _Builder(te.KernelBuilder):
    """Locates each statement at the syntax that is being parsed."""

    def __init__(self, parser: _KernelParser, body: Block) -> None:
        super().__init__(body)
        self.parser = parser

    def insert(self, op: OpT) -> OpT:
        self.parser.locate(op, self.parser.statement)
        self.block.add_op(op)
        return op


class _KernelParser(ExpressionParser):
    def __init__(self, script: Script, renamed: Mapping[str, str]) -> None:
        super().__init__(script)
        self.renamed = renamed
        self.func = tir.FuncOp(self.ir_name(script.node.name), [])
        self.builder = _Builder(self, self.func.body)
        self.statement: ast.stmt = script.node
        self.loops: dict[str, Expr] = {}
        self.headers: dict[Block, BlockHeader] = {}

    def ir_name(self, name: str) -> str:
        return self.renamed.get(name, name)

    def parse(self) -> tir.FuncOp:
        node = self.script.node
        self.locate(self.func, node)
        arguments = self._parse_parameters(node.args)
        self.run(node.body)
        for position in parameters.unmatched_handles(self.func):
            name = arguments[position].arg
            raise self.error(
                arguments[position],
                f"'{name}' needs a shape",
                f"add T.match_buffer({name}, shape, dtype)",
            )
        verify(self.func)
        for header in self.headers.values():
            if not is_root(header.op):  # TVM prints empty regions for that.
                header.check()
        self._dissolve_root()
        # The expressions were copied into place, and their originals still use the buffers.
        return self.func.clone()

    def _parse_parameters(self, signature: ast.arguments) -> list[ast.arg]:
        if signature.vararg or signature.kwarg or signature.kwonlyargs or signature.defaults:
            raise self.error(self.script.node, "a kernel takes plain parameters, without defaults")
        arguments = [*signature.posonlyargs, *signature.args]
        for argument in arguments:
            with self.at(argument):
                annotation = argument.annotation and self.annotation(argument.annotation)
                value = parameters.add_parameter(self.func, self.ir_name(argument.arg), annotation)
            self.define(argument.arg, value)
        self.builder.symbols |= self.func.symbols
        return arguments

    def _dissolve_root(self) -> None:
        """The function is the root block, so one that is written out adds nothing."""
        for op in list(self.func.body.ops):
            if isinstance(op, tir.BlockOp) and op.body in self.headers and is_root(op):
                self.func.attributes |= op.attributes
                Rewriter.inline_block(op.region.detach_block(0), InsertPoint.before(op))
                Rewriter.erase_op(op)

    def run(self, statements: Iterable[ast.stmt]) -> None:
        outer = self.statement
        for self.statement in statements:
            super().run([self.statement])
        self.statement = outer

    def _run_suite(self, statements: list[ast.stmt]) -> None:
        with self.scope():
            self.run(statements)

    def _header(self, construct: str) -> BlockHeader:
        if self.builder.block not in self.headers:
            raise TenloomError(f"{construct} must stand directly in a T.block")
        return self.headers[self.builder.block]

    def visit_For(self, node: ast.For) -> None:
        loops = self.evaluate(node.iter)
        if not isinstance(loops, constructs.Range | constructs.Grid) or node.orelse:
            raise TenloomError("a loop runs over range, T.grid or a loop kind, and has no else")
        ranges = loops.ranges if isinstance(loops, constructs.Grid) else [loops]
        targets = (
            node.target.elts if isinstance(node.target, ast.Tuple | ast.List) else [node.target]
        )
        if len(targets) != len(ranges) or not all(isinstance(each, ast.Name) for each in targets):
            raise self.error(node.target, f"expected one name for each of {len(ranges)} loops")
        outer = dict(self.loops)
        with self.scope(), ExitStack() as nest:
            for target, range_ in zip(targets, ranges, strict=True):
                self._open_loop(ast.unparse(target), range_, nest)
            self.run(node.body)
        self.loops = outer

    def _open_loop(self, name: str, range_: constructs.Range, nest: ExitStack) -> None:
        start = self.builder.size(range_.start, "start")
        span = self.builder.size(range_.stop, "stop") - start
        extent = ceildiv(span if range_.step > 0 else -span, abs(range_.step))
        extent = extent * 0 if (extent.constant or 0) < 0 else extent
        counter = nest.enter_context(self.builder.loop(extent, self.ir_name(name), range_.kind))
        loop = self.builder.block.parent_op()
        assert isinstance(loop, tir.ForOp)
        loop.attributes |= range_.annotations
        self.loops[loop.var] = extent
        self.define(name, counter * range_.step + start)

    def visit_While(self, node: ast.While) -> None:
        if node.orelse:
            raise TenloomError("a while loop has no else")
        with self.builder.while_(self.evaluate(node.test)):
            self._run_suite(node.body)

    def visit_If(self, node: ast.If) -> None:
        condition = self.evaluate(node.test)
        if not isinstance(condition, te.PrimExpr):
            self.run(node.body if condition else node.orelse)
            return
        with self.builder.if_(condition):
            self._run_suite(node.body)
        if node.orelse:
            with self.builder.else_():
                self._run_suite(node.orelse)

    def visit_Assert(self, node: ast.Assert) -> None:
        message = (
            self.evaluate(node.msg) if node.msg else f"assertion failed: {ast.unparse(node.test)}"
        )
        self.builder.check(self.evaluate(node.test), str(message))

    def visit_With(self, node: ast.With) -> None:
        (item, *others) = node.items
        construct = self.evaluate(item.context_expr)
        is_storage = isinstance(construct, constructs.Allocation | types.Buffer)
        if is_storage and item.optional_vars and not others:
            with self.scope():
                self._assign(item.optional_vars, construct)
                self.run(node.body)
            return
        is_known = isinstance(construct, constructs.block | constructs.init)
        if others or item.optional_vars or not is_known:
            raise TenloomError("expected 'with T.block(name):' or 'with T.init():'")
        if isinstance(construct, constructs.block):
            block = self.builder.insert(tir.BlockOp(str(construct.name), []))
            body = block.body
            self.headers[body] = BlockHeader(block, dict(self.loops))
        elif (block := self._header("T.init").op).init is None:
            block.init_region.add_block(body := Block())
        else:
            raise TenloomError(f"block '{block.label}' has an init already")
        with self.builder.inside(body):
            self._run_suite(node.body)

    def visit_Expr(self, node: ast.Expr) -> None:
        match statement := self.evaluate(node.value):
            case constructs.where():
                self._header("T.where").add_predicate(statement.condition)
            case constructs.Regions():
                self._header(f"T.{statement.verb}").declare(statement)
            case constructs.block_attr():
                self._header("T.block_attr").op.attributes |= to_attributes(statement.values)
            case constructs.func_attr():
                set_attributes(self.func, statement.values)
            case verbatim.mlir():
                self._insert_verbatim(statement)
            case Expansion():
                self._expand(statement)
            case _ if Statements.accepts(statement):
                Statements.of(statement).append_to(self.builder.block)
            case _ if statement is not None:
                raise TenloomError(
                    "this value is not used", notes=["assign it, or store it in a buffer"]
                )

    def _expand(self, call: Expansion) -> None:
        caller = self.script, self.locals
        names = call.script.names if call.is_hygienic else {**self.script.names, **self.locals}
        self.script, self.locals = replace(call.script, names=names), ChainMap(dict(call.arguments))
        try:
            self.run(call.script.node.body)
        finally:
            self.script, self.locals = caller

    def _insert_verbatim(self, request: verbatim.mlir) -> object:
        op = self.builder.insert(request.parse(gather(request.operands, self.builder.block)))
        inherit_location(op, op)
        results = [verbatim.handle_of(result) for result in op.results]
        return results[0] if len(results) == 1 else results

    def visit_Assign(self, node: ast.Assign) -> None:
        if len(node.targets) != 1:
            raise TenloomError("assign to one target at a time")
        self._assign(node.targets[0], self.evaluate(node.value))

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        type_ = self.annotation(node.annotation)
        if node.value is None or not isinstance(type_, types.ScalarType):
            raise TenloomError("expected a scalar type and a value, as in 'x: T.float32 = ...'")
        value = self.evaluate(node.value)
        is_size = tir.values.is_integer(type_.type) and te.as_prim(value).symbolic is not None
        self._assign(node.target, value if is_size else coerce(value, type_.dtype))

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        old = self.evaluate(node.target)
        self._assign(node.target, self.operate(node.op, old, self.evaluate(node.value)))

    def evaluate_NamedExpr(self, node: ast.NamedExpr) -> object:
        self._require_rebindable(node.target.id)
        self.define(node.target.id, value := self.evaluate(node.value))
        return value

    def _assign(self, target: ast.expr, value: object) -> None:
        if isinstance(value, verbatim.mlir):
            value = self._insert_verbatim(value)
        pairs = [(target, value)]
        if isinstance(target, ast.Tuple | ast.List):
            values = list(value) if isinstance(value, tuple | list) else [value]
            if len(values) != len(target.elts):
                raise TenloomError(
                    f"cannot assign {len(values)} values to {len(target.elts)} targets"
                )
            pairs = list(zip(target.elts, values, strict=True))
        stores = [
            self._store(place, each) for place, each in pairs if not isinstance(place, ast.Name)
        ]
        for place, each in pairs:
            if isinstance(place, ast.Name):
                self.define(place.id, self._named(place.id, each))
        self.builder.store_all(stores)

    def _store(self, place: ast.expr, value: Any) -> tuple[te.Buffer, Any, Any]:
        buffer = self.evaluate(place.value) if isinstance(place, ast.Subscript) else None
        if not isinstance(place, ast.Subscript) or type(buffer) not in (te.Buffer, View, Alias):
            raise self.error(place, "expected a name, or an element of one of the kernel's buffers")
        assert buffer is not None
        is_mistyped = isinstance(value, te.PrimExpr) and value.dtype != buffer.dtype
        if is_mistyped and value.literal is not None:
            value = te.const(value.literal, buffer.dtype)
        return buffer, self.evaluate(place.slice), value

    def _named(self, python_name: str, value: object) -> object:
        """Carry out what is assigned to a name, and return what the name then means."""
        name, builder = self.ir_name(python_name), self.builder
        match value:
            case constructs.Axis():
                return self._header("T.axis").add_axis(builder.declare(name), value)
            case constructs.Allocation():
                op = builder.insert(tir.AllocOp(value.type, value.scope, name))
                op.attributes |= value.annotations
                buffer = te.Buffer(op.buffer, name)
                for position, number in enumerate(value.contents):
                    builder.store(buffer, buffer.unflatten(position), number)
                return buffer
            case types.Buffer() if value.data is not None:
                return Alias.declare(value, name)
            case constructs.Match():
                return self._match(name, value)
        self._require_rebindable(python_name)
        match value:
            case types.Declaration():
                return te.PrimExpr(symbol(name))
            case constructs.let():
                scalar = te.as_prim(value.value)
                return te.PrimExpr(gather([scalar.value], builder.block)[0], scalar.dtype)
            case constructs.bind():
                return te.PrimExpr(builder.size(value.value, name))
            case te.PrimExpr():
                return builder.let(value)
        return value

    def _require_rebindable(self, name: str) -> None:
        if name in self.locals.parents and name not in self.locals.maps[0]:
            raise TenloomError(
                f"cannot assign to '{name}' here: it is defined outside this loop, branch or block",
                notes=["keep a value that changes in a buffer, such as T.alloc_buffer((), dtype)"],
            )

    def _match(self, name: str, match: constructs.Match) -> te.Buffer:
        described = match.buffer
        if isinstance(match.source, parameters.Handle):
            buffer = parameters.match_parameter(self.func, match.source, name, described.type)
            self.builder.symbols |= self.func.symbols
            self._bind_layout(buffer, described).require_plain()
            return buffer
        own = described.stand_in(name)
        view = View(as_region(match.source), own.extents, name)
        if view.dtype != own.dtype:
            raise TenloomError(f"the region holds {view.dtype}, not {own.dtype}")
        self._bind_layout(view, described)
        return view

    def _bind_layout(self, buffer: te.Buffer, described: types.Buffer) -> types.Buffer:
        """Give their values to the sizes that stand only for strides. Returns what else is said."""
        stated, dense = list(described.strides), dense_strides(buffer.extents)
        for dim, stride in enumerate(stated):
            if (name := as_expr(stride).name) is not None and name not in self.builder.symbols:
                self.define(name, buffer.strides[dim])
                stated[dim], buffer.is_strided = dense[dim], True
        return types.Buffer(buffer.extents, strides=stated, elem_offset=described.offset)
