"""A `tir.func` as a script that parses back to the same ops in the same order."""

from __future__ import annotations

import itertools
import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from xdsl.dialects import cf, scf
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute, Block, Operation, OpResult, SSAValue

from ...dialects import tir
from ...dialects.dtypes import dtype_of
from ...dialects.symbolic import ZERO
from ...dialects.text import print_module
from ...dialects.tir.annotations import from_attribute
from ...passes.patterns.replacement import inputs_of
from ...passes.tir.structure import loops_around
from .python import INDENT, decorator_text, identifier, tuple_text
from .tir_expressions import ExpressionPrinter
from .tir_regions import Region, outer_accesses
from .tir_spelling import (
    MAX_DEPTH,
    is_expression,
    is_expression_block,
    is_root,
    result_dtype,
    would_fold,
)

_LOOP_KINDS = {"parallel": "T.parallel", "vectorized": "T.vectorized", "unrolled": "T.unroll"}


def kernel_lines(func: tir.FuncOp) -> list[str]:
    """The kernel's script, from its decorator on."""
    return _KernelPrinter(func).lines()


def _python(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_python(k)}: {_python(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_python, value))}]"
    if isinstance(value, Attribute):
        return f"T.attribute({_python(str(value))})"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    is_plain = isinstance(value, str) and value.isprintable() and '"' not in value
    return json.dumps(value, ensure_ascii=False) if is_plain else repr(value)


def _annotations(op: Operation) -> dict[str, object]:
    return {key: from_attribute(attribute) for key, attribute in op.attributes.items()}


def _annotations_argument(op: Operation) -> str:
    return f", annotations={_python(_annotations(op))}" if op.attributes else ""


def _suite(header: str, lines: Iterable[str]) -> list[str]:
    return [header + ":", *(INDENT + line for line in list(lines) or ["pass"])]


def _is_plain_loop(op: Operation | None) -> bool:
    return isinstance(op, tir.ForOp) and op.kind == "serial" and not op.attributes


class _KernelPrinter(ExpressionPrinter):
    def lines(self) -> list[str]:
        func = self.func
        matches: list[str] = []
        params = [
            self._parameter(*each, matches)
            for each in zip(func.params.items(), func.param_types, strict=True)
        ]
        annotations = ({"tir.noalias": True} if func.noalias else {}) | _annotations(func)
        sizes = [name for name in func.size_symbols if name not in func.scalar_symbols]
        body = [f"T.func_attr({_python(annotations)})"] if annotations else []
        body += [f"{self.size(name)} = T.int64()" for name in sizes]
        body += [*matches, *self._statements(func.body)]
        if (name := identifier(func.sym_name.data)) != func.sym_name.data:
            self.renamed[name] = func.sym_name.data
        options = ["private=True"] if func.is_private else []
        if self.renamed:
            options.append(f"names={_python(self.renamed)}")
        decorator = decorator_text("T.prim_func", options)
        return [decorator, *_suite(f"def {name}({', '.join(params)})", body)]

    def _parameter(self, param: tuple[str, SSAValue], type_: Attribute, matches: list[str]) -> str:
        name, argument = param
        if name in self.func.scalar_symbols:
            dtype = "index" if isinstance(type_, IndexType) else dtype_of(type_)
            return f"{self.size(name)}: T.{dtype}"
        name = self.names[argument] = self.alias(name)
        if not tir.is_buffer(type_):
            self.dtypes[argument] = dtype_of(type_)
            return f"{name}: T.{dtype_of(type_)}"
        if not isinstance(type_, tir.BufferType):
            return f"{name}: T.Buffer({self._buffer_type(argument)})"
        handle = self.fresh(f"{name}_handle")
        matches.append(f"{name} = T.match_buffer({handle}, {self._buffer_type(argument)})")
        return f"{handle}: T.handle"

    def _buffer_type(self, buffer: SSAValue) -> str:
        sizes = [self.size(extent) for extent in tir.shape_of(buffer)]
        return f'{tuple_text(sizes)}, "{tir.buffer_dtype(buffer)}"'

    def _statements(self, body: Block) -> Iterator[str]:
        """Nest each value in its user while that keeps the order of the ops, and name the rest."""
        pending: dict[OpResult, int] = {}
        ops = [op for op in body.ops if not isinstance(op, scf.YieldOp)]
        while ops:
            stores = _parallel_stores(ops, pending)
            group = stores or ops[:1]
            op, ops = group[0], ops[len(group) :]
            operands = (each for user in group for each in user.operands)
            nested = [each for each in operands if isinstance(each, OpResult) and each in pending]
            if nested != list(pending)[len(pending) - len(nested) :]:
                nested = []
                yield from self._name_all(pending)
            depth = 1 + max([pending.pop(each) for each in nested], default=0)
            if is_expression(op) and depth < MAX_DEPTH and _can_nest(op.results[0]):
                pending[op.results[0]] = depth
            else:
                yield from self._name_all(pending)
                yield from self._stores(stores) if len(stores) > 1 else self._statement(op)

    def _name_all(self, pending: dict[OpResult, int]) -> Iterator[str]:
        yield from map(self._let, pending)
        pending.clear()

    def _let(self, value: OpResult) -> str:
        dtype = self.dtype(value)
        text = self.definition(value, dtype).text
        is_lazy = value.op.name in ("arith.constant", "tir.test")
        return f"{self.name(value, dtype)} = " + (f"T.let({text})" if is_lazy else text)

    def _statement(self, op: Operation) -> Iterable[str]:
        if is_expression(op):
            return [self._let(op.results[0])]
        if isinstance(op, tir.ForOp) and (op.extent.constant or 0) >= 0:
            return self._loops(op)
        if isinstance(op, tir.BlockOp) and not is_root(op):
            return self._block(op)
        if isinstance(op, tir.AllocOp):
            scope = "" if op.scope.data == "global" else f", scope={_python(op.scope.data)}"
            arguments = self._buffer_type(op.buffer) + scope + _annotations_argument(op)
            return [f"{self.name(op.buffer, 'buffer')} = T.alloc_buffer({arguments})"]
        is_plain = not op.attributes and not op.results
        match op:
            case tir.StoreOp() if is_plain:
                return self._stores([op])
            case tir.BindOp():
                value = self.term(op.value, result_dtype(op.value))
                return [f"{self.size(op.variable.data)} = T.bind({value.text})"]
            case cf.AssertOp() if is_plain:
                return [f"assert {self.term(op.arg, 'bool').text}, {_python(op.msg.data)}"]
            case scf.IfOp() if is_plain:
                return self._branch(op)
            case scf.WhileOp() if (
                is_plain and not op.operands and is_expression_block(op.before_region.block)
            ):
                *_, test = op.before_region.block.ops
                header = f"while {self.term(test.operands[0], 'bool').text}"
                return _suite(header, self._statements(op.after_region.block))
        return [self._verbatim(op)]

    def _stores(self, stores: Sequence[tir.StoreOp]) -> list[str]:
        values = [self.term(store.value, tir.buffer_dtype(store.buffer)).text for store in stores]
        return [f"{', '.join(map(self.element, stores))} = {', '.join(values)}"]

    def _branch(self, op: scf.IfOp) -> Iterator[str]:
        header = f"if {self.term(op.cond, 'bool').text}"
        yield from _suite(header, self._statements(op.true_region.block))
        if not op.false_region.blocks:
            return
        first, *rest = list(self._statements(op.false_region.block)) or ["pass"]
        if first.startswith("if ") and all(
            line.startswith((" ", "elif ", "else:")) for line in rest
        ):
            yield from ["el" + first, *rest]
        else:
            yield from _suite("else", [first, *rest])

    def _verbatim(self, op: Operation) -> str:
        outer = list(dict.fromkeys(inputs_of(op)))
        operands = [
            self.names[each] if each in self.names else self.term(each, self.dtype(each)).text
            for each in outer
        ]
        call = f"T.mlir({', '.join([_python(_mlir_text(op, outer)), *operands])})"
        results = [self.name(each, result_dtype(each)) for each in op.results]
        return f"{', '.join(results)} = {call}" if results else call

    def _loops(self, loop: tir.ForOp) -> list[str]:
        nest = [loop]
        while _is_plain_loop(nest[-1]) and _is_plain_loop(inner := nest[-1].body.first_op):
            assert isinstance(inner, tir.ForOp)
            is_fixed = inner.extent.symbols.isdisjoint(each.var for each in nest)
            if inner.next_op is not None or not is_fixed or (inner.extent.constant or 0) < 0:
                break
            nest.append(inner)
        serial = "T.grid" if len(nest) > 1 else "T.serial" if loop.attributes else "range"
        variables = ", ".join(self.size(each.var) for each in nest)
        maker = _LOOP_KINDS.get(loop.kind, serial)
        arguments = ", ".join(self.size(each.extent) for each in nest)
        if loop.kind in tir.GPU_AXES:
            maker, arguments = "T.thread_binding", f"{arguments}, thread={_python(loop.kind)}"
        header = f"for {variables} in {maker}({arguments}{_annotations_argument(loop)})"
        return _suite(header, self._statements(nest[-1].body))

    def _block(self, block: tir.BlockOp) -> list[str]:
        lines = list(self._axes(block))
        if block.predicate:
            lines.append(f"T.where({self.conditions(block.predicate).text})")
        for verb in ("reads", "writes"):
            regions = dict.fromkeys(region for _, region in outer_accesses(block, verb))
            lines.append(f"T.{verb}({', '.join(map(self._region, regions))})")
        if block.attributes:
            lines.append(f"T.block_attr({_python(_annotations(block))})")
        if block.init is not None:
            lines += _suite("with T.init()", self._statements(block.init))
        return _suite(
            f"with T.block({_python(block.label)})", [*lines, *self._statements(block.body)]
        )

    def _axes(self, block: tir.BlockOp) -> Iterator[str]:
        loops = {loop.var: loop.extent for loop in loops_around(block)}
        runs = itertools.groupby(
            block.axes, lambda axis: loops.get(axis.binding.name or "") is axis.extent
        )
        for follows_loop, run in runs:
            axes = list(run)
            if follows_loop and len(axes) > 1:
                names = ", ".join(self.size(axis.name) for axis in axes)
                kinds = "".join(axis.kind[0].upper() for axis in axes)
                bindings = ", ".join(self.size(axis.binding) for axis in axes)
                yield f'{names} = T.axis.remap("{kinds}", [{bindings}])'
                continue
            for axis in axes:
                name, extent, binding = map(self.size, (axis.name, axis.extent, axis.binding))
                yield f"{name} = T.axis.{axis.kind}({extent}, {binding})"

    def _region(self, region: Region) -> str:
        parts: list[str] = []
        for ends, extent in zip(region.box, tir.shape_of(region.buffer), strict=True):
            first, last = ends or (ZERO, extent - 1)
            is_point = ends is not None and first == last
            parts.append(self.size(first) + ("" if is_point else f":{self.size(last + 1)}"))
        return f"{self.names[region.buffer]}[{', '.join(parts) or '()'}]"


def _can_nest(value: OpResult) -> bool:
    user = value.get_user_of_unique_use()
    return user is not None and user.parent is value.op.parent and not would_fold(value, user)


def _parallel_stores(ops: list[Operation], pending: Mapping[OpResult, int]) -> list[tir.StoreOp]:
    """The stores that open `ops`, whose values are all computed before the first of them."""
    stores: list[tir.StoreOp] = []
    for op in ops:
        if not isinstance(op, tir.StoreOp) or op.attributes or op.value not in pending:
            break
        stores.append(op)
    return stores


def _mlir_text(op: Operation, outer: Sequence[SSAValue]) -> str:
    """The text that `T.mlir` turns into `op`, given the values that it uses from outside."""
    stand_ins = Block(arg_types=[value.type for value in outer]).args
    copy = op.clone(dict(zip(outer, stand_ins, strict=True)), clone_name_hints=False)
    for index, stand_in in enumerate(stand_ins):
        stand_in.name_hint = f"arg{index}"
    return print_module(copy).strip()
