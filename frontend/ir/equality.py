"""Structural equality: the same program, whatever its variables and sizes are called."""

from __future__ import annotations

import difflib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from xdsl.dialects.builtin import ArrayAttr, FloatAttr, ModuleOp, StringAttr
from xdsl.ir import Attribute, Block, Operation, OpResult, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import dataflow, relay, symbolic, tir
from ...dialects.relay.attributes import encode, substitute_sizes
from ...dialects.relay.detached import FnExprOp, LetExprOp, VarOp, declaration_of
from ...dialects.relay.relations import bare_symbol, is_graph_type, paired_dims, substitute
from ...dialects.text import print_module
from ...dialects.tir import scope
from ...lowering import te
from ...passes.patterns.equality import same_properties
from ...passes.patterns.subjects import LITERALS, describe_subject, inside_block
from ...runtime.errors import TenloomError
from ..handles.script_function import GLOBAL_SYMBOL

T = TypeVar("T")

_NAMES = frozenset({"sym_name", "param_names", "var_name", "relay.name", "global_symbol"})


class _Difference(Exception):
    """The first place at which two things differ."""


def structural_equal(lhs: object, rhs: object, map_free_vars: bool = False) -> bool:
    """Whether two modules, functions, expressions, types, sizes or lists of those are the same.

    With `map_free_vars`, variables that neither side binds may differ too.
    """
    try:
        _Comparison(map_free_vars).objects(lhs, rhs)
    except _Difference:
        return False
    return True


def assert_structural_equal(lhs: object, rhs: object, map_free_vars: bool = False) -> None:
    """Raise an `AssertionError` that shows the difference, unless `structural_equal` holds."""
    try:
        _Comparison(map_free_vars).objects(lhs, rhs)
    except _Difference as difference:
        raise AssertionError(f"the programs differ: {difference}") from None


def _require(holds: bool, left: object, right: object) -> None:
    if not holds:
        shown = (
            describe_subject(it) if isinstance(it, Operation | SSAValue) else it
            for it in (left, right)
        )
        raise _Difference("{} differs from {}".format(*shown))


def _unwrap(item: object) -> object:
    if isinstance(item, Operation | SSAValue | Attribute):
        return item
    if isinstance(item, te.PrimExpr):
        return item.as_symbolic()
    inner = (getattr(item, name, None) for name in ("ssa", "op", "attr"))
    return next((it for it in inner if isinstance(it, Operation | SSAValue | Attribute)), item)


class _Comparison:
    def __init__(self, map_free_vars: bool) -> None:
        self._map_free_vars = map_free_vars
        self._twins: dict[SSAValue, SSAValue] = {}
        """For each bound value on the left, the one on the right."""
        self._taken: set[SSAValue] = set()
        self._sizes: dict[str, symbolic.Expr] = {}
        """For each symbol on the right, the one on the left."""

    def objects(self, lhs: object, rhs: object) -> None:
        if isinstance(lhs, list | tuple) != isinstance(rhs, list | tuple):
            lhs, rhs = getattr(lhs, "values", lhs), getattr(rhs, "values", rhs)
        left, right = _unwrap(lhs), _unwrap(rhs)
        if isinstance(left, ModuleOp) and isinstance(right, ModuleOp):
            self._mappings(_functions(left), _functions(right))
        elif isinstance(left, Operation) and isinstance(right, Operation):
            _Comparison(self._map_free_vars)._function(left, right)
        elif isinstance(left, SSAValue) and isinstance(right, SSAValue):
            self._expressions(left, right)
        elif isinstance(left, Mapping) and isinstance(right, Mapping):
            self._mappings(left, right)
        elif isinstance(left, list | tuple) and isinstance(right, list | tuple):
            for pair in _paired(left, right, left, right):
                self.objects(*pair)
        else:
            _require(_same_plain(left, right), left, right)

    def _mappings(self, left: Mapping[Any, Any], right: Mapping[Any, Any]) -> None:
        _require(left.keys() == right.keys(), list(left), list(right))
        for key in left:
            self.objects(left[key], right[key])

    def _function(self, left: Operation, right: Operation) -> None:
        if isinstance(left, tir.FuncOp) and isinstance(right, tir.FuncOp):
            lines = [print_module(_anonymous(it)).splitlines() for it in (left, right)]
            if changes := list(difflib.unified_diff(lines[0], lines[1], "lhs", "rhs", lineterm="")):
                raise _Difference("\n".join([f"in @{left.sym_name.data}", *changes]))
        else:
            self._ops(left, right)

    def _ops(self, left: Operation, right: Operation) -> None:
        """Compare two ops in blocks, whose operands have been compared already."""
        for pair in _paired(_operands(left), _operands(right), left, right):
            self._uses(*pair)
        for regions in _paired(left.regions, right.regions, left, right):
            for blocks in _paired(regions[0].blocks, regions[1].blocks, left, right):
                for pair in _paired(blocks[0].args, blocks[1].args, left, right):
                    self._bind(*pair)
                for ops in _paired(_statements(blocks[0]), _statements(blocks[1]), left, right):
                    self._ops(*ops)
        for pair in _paired(_as_defined(left.results), _as_defined(right.results), left, right):
            self._bind(*pair)
        self._heads(left, right)

    def _uses(self, left: SSAValue, right: SSAValue) -> None:
        one, other = inside_block(left).owner, inside_block(right).owner
        if isinstance(one, LITERALS) and isinstance(other, LITERALS):
            self._types(one.result.type, other.result.type)
            self._heads(one, other)
        else:
            _require(self._twins.get(left, left) is right, left, right)

    def _bind(self, left: SSAValue, right: SSAValue) -> None:
        self._twins[left] = right
        self._taken.add(right)
        if is_graph_type(left.type) and is_graph_type(right.type):
            for dims in paired_dims(left.type, right.type):
                is_free = dims[0] not in self._sizes.values()
                if bare_symbol(dims[0]) and (name := bare_symbol(dims[1])) and is_free:
                    self._sizes.setdefault(name, dims[0])
        self._types(left.type, right.type)

    def _types(self, left: Attribute, right: Attribute) -> None:
        renamed = substitute(right, self._sizes) if is_graph_type(right) else right
        _require(left == renamed, relay.describe(left), relay.describe(right))

    def _heads(self, left: Operation, right: Operation) -> None:
        """Compare what two ops are, apart from their operands and regions."""
        _require(left.name == right.name, left, right)
        if isinstance(left, relay.ConstantOp):
            _require(_same_data(left, right), "a constant", "its counterpart")
            return
        ours, theirs = _settings(left), _settings(right)
        for key in sorted(ours.keys() | theirs.keys()):
            one, other = ours.get(key), theirs.get(key)
            place = f"{key} = {one} on {left.name}"
            if isinstance(left, relay.Operator) and key in left.attribute_defs:
                default = left.attribute_defs[key].default
                if isinstance(default, float):
                    one, other = one or encode(default), other or encode(default)
            if one is None or other is None:
                _require(False, place, other)
            elif key in ("result_type", "annotation"):
                self._types(one, other)
            elif not _is_same_float(one, other):
                renamed = substitute_sizes(other, self._sizes)
                _require(substitute_sizes(one, {}) == renamed, place, other)

    def _expressions(self, left: SSAValue, right: SSAValue) -> None:
        pending, seen = [(left, right)], set()
        while pending:
            pair = left, right = pending.pop()
            if pair in seen:
                continue
            seen.add(pair)
            if _is_variable(left) or _is_variable(right):
                is_new = left not in self._twins and right not in self._taken
                are_one = (declaration_of(left) or left) is (declaration_of(right) or right)
                may_pair = self._map_free_vars or (are_one and left is not right)
                if may_pair and is_new and _is_variable(left) and _is_variable(right):
                    self._bind(left, right)
                _require(self._twins.get(left, left) is right, left, right)
                continue
            assert isinstance(left, OpResult) and isinstance(right, OpResult)
            if left.op.regions or isinstance(left.op, LITERALS):
                self._ops(left.op, right.op)
                continue
            operands = list(_paired(left.op.operands, right.op.operands, left, right))
            bound = {FnExprOp: len(operands) - 1, LetExprOp: 1}.get(type(left.op), 0)
            for variables in operands[:bound] if left.op.name == right.op.name else ():
                self._bind(*variables)
            self._heads(left.op, right.op)
            if not isinstance(left.op, relay.Operator) and left.op.dialect_name() == "dataflow":
                self._types(left.type, right.type)
            pending += reversed(operands[bound:])


def _paired(left: Sequence[T], right: Sequence[T], *owners: object) -> Iterator[tuple[T, T]]:
    yield from zip(left, right, strict=False)
    _require(len(left) == len(right), *owners)


def _is_same_float(left: Attribute, right: Attribute) -> bool:
    """Whether one number is the other as a float32 constant holds it."""
    if not (isinstance(left, FloatAttr) and isinstance(right, FloatAttr)):
        return False
    one, other = left.value.data, right.value.data
    with np.errstate(over="ignore"):
        return one != other and (float(np.float32(one)) == other or float(np.float32(other)) == one)


def _same_plain(left: Any, right: Any) -> bool:
    return bool(np.array_equal(left, right) if hasattr(left, "shape") else left == right)


def _is_variable(value: SSAValue) -> bool:
    op = value.owner
    return isinstance(op, Block | VarOp) or (op.parent is not None and not isinstance(op, LITERALS))


def _operands(op: Operation) -> Sequence[SSAValue]:
    return _as_defined(op.operands) if isinstance(op, dataflow.OutputOp) else op.operands


def _as_defined(outputs: Sequence[SSAValue]) -> Sequence[SSAValue]:
    """The outputs of a dataflow block in the order of its bindings, whatever `R.output` says."""

    def position(value: SSAValue) -> int:
        op = inside_block(value).owner
        if not isinstance(op, Operation) or isinstance(op, LITERALS) or op.parent is None:
            return -1
        return op.parent.get_operation_index(op)

    return sorted(outputs, key=position) if len(outputs) > 1 else outputs


def _statements(block: Block) -> list[Operation]:
    """The ops of a block but for literals, which are compared wherever they are used."""
    return [op for op in block.ops if not isinstance(op, LITERALS)]


def _settings(op: Operation) -> dict[str, Attribute]:
    return {key: it for key, it in (op.properties | op.attributes).items() if key not in _NAMES}


def _same_data(left: relay.ConstantOp, right: Operation) -> bool:
    try:
        return same_properties(left, right)
    except TenloomError:
        # A weight that was printed without its data is known only by its name.
        return str(left.value) == str(right.properties["value"])


def _functions(module: ModuleOp) -> dict[str, Operation]:
    return {
        str(op.get_attr_or_prop("sym_name") or index): op for index, op in enumerate(module.ops)
    }


def _anonymous(kernel: tir.FuncOp) -> tir.FuncOp:
    """A copy in which parameters, sizes and loops are numbered, and nothing else has a name.

    It drops `noalias` too, which a schedule adds of its own accord.
    """
    copy = kernel.clone(clone_name_hints=False)
    copy.sym_name, copy.restrict = StringAttr("kernel"), None
    copy.attributes.pop(GLOBAL_SYMBOL, None)
    _number_names(copy)
    _hoist_scratch(copy)
    for block in copy.walk_blocks():
        for argument in block.args:
            argument.name_hint = None
    return copy


def _hoist_scratch(func: tir.FuncOp) -> None:
    """Allocate at the top, in order of use. Where that is done changes no defined result."""
    ops = scope.walk(func.body)
    used = (value.owner for op in ops for value in op.operands)
    allocs = [op for op in dict.fromkeys([*used, *ops]) if isinstance(op, tir.AllocOp)]
    for alloc in allocs:
        alloc.detach()
    Rewriter.insert_op(allocs, InsertPoint.at_start(func.body))


def _number_names(func: tir.FuncOp) -> None:
    numbers = (f"_{number}" for number in itertools.count())
    names = {name: next(numbers) for name in [*func.params, *func.size_symbols]}
    sizes = {name: symbolic.symbol(names[name]) for name in func.symbols}
    scope.substitute(func.body, sizes)
    for buffer in func.buffers:
        shape = [extent.substitute(sizes) for extent in tir.shape_of(buffer)]
        Rewriter.replace_value_with_new_type(
            buffer, tir.buffer_type(shape, tir.buffer_dtype(buffer))
        )
    func.sync_signature()
    func.param_names = ArrayAttr(StringAttr(names[name]) for name in func.params)
    for op in func.body.walk():
        root = op.parent if isinstance(op, tir.BindOp) else op
        scope.rename(root or op, {name: next(numbers) for name in scope.definitions(op)})
        if isinstance(op, tir.BlockOp):
            op.block_name = StringAttr("")
