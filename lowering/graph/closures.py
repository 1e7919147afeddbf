"""Defunctionalisation: a function value becomes bytes, and applying one a choice among calls.

A closure holds its function's tag and a copy of all that it captured, other closures included. So
it is passed, returned and released like any tensor whose size is known only at run time.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import IntAttr, ModuleOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    var_operand_def,
)
from xdsl.rewriter import Rewriter

from ...dialects import dataflow, relay
from ...dialects.dtypes import itemsize
from ...dialects.relay import ANY, UNKNOWN, ShapeType, Tensor, tuple_type
from ...dialects.relay.relations import forget_symbols
from ...dialects.symbolic import ZERO, Expr, as_expr, ceildiv
from ...dialects.text import error_at, inherit_location
from ...dialects.upstream.arith import CmpiOp
from ...dialects.upstream.memref import CopyOp
from ...passes.relay.function_flow import Target, apply_targets
from ...passes.relay.lift_lambdas import Lifter, local_functions
from .boundary import in_memory, receive
from .scope import Scope
from .values import Buffer, Leaf, leaf_types, stored_as

_WORD = 8


@irdl_op_definition
class PackOp(IRDLOperation):
    """Makes a closure. Like the next two ops, it exists only within `dataflow-to-memref`."""

    name = "closure.pack"
    tag = prop_def(IntAttr)
    layout = prop_def(Attribute)
    captured = var_operand_def()
    result = result_def()


@irdl_op_definition
class TagBelowOp(IRDLOperation):
    """Whether the tag of a closure is less than a given one."""

    name = "closure.tag_below"
    tag = prop_def(IntAttr)
    closure = operand_def()
    result = result_def()


@irdl_op_definition
class UnpackOp(IRDLOperation):
    """The tuple of values that a closure has captured."""

    name = "closure.unpack"
    closure = operand_def()
    result = result_def()


@dataclass(frozen=True)
class _Code:
    """What a tag stands for: a function, and the types of the values that it is given first."""

    tag: IntAttr
    function: relay.GlobalFunctionOp | dataflow.ExternOp
    captured: Sequence[Attribute] = ()


def defunctionalise(module: ModuleOp) -> None:
    """Replace every function value and application. Lambdas must have been lifted."""
    targets = apply_targets(module)
    functions = {function.sym_name.data: function for function in relay.graph_functions(module)}
    lifter = Lifter(module)
    codes: dict[Target, _Code] = {}
    for function in functions.values():
        for local, scope in local_functions(function):
            lifted, captured = lifter.lift(local, scope)
            types = [forget_symbols(value.type, lambda _: False) for value in captured]
            codes[local] = _Code(IntAttr(len(codes)), lifted, types)
            _pack(local, codes[local], captured)
    for op in [op for function in relay.graph_functions(module) for op in function.walk()]:
        if isinstance(op, relay.GlobalOp | dataflow.ExternOp):
            target = functions[op.symbol_name] if isinstance(op, relay.GlobalOp) else op
            _pack(op, codes.setdefault(target, _Code(IntAttr(len(codes)), target)), ())
        elif isinstance(op, relay.ApplyOp) and op not in targets:
            raise error_at(op, "no function can reach this call, so it cannot be compiled")
    for op, callees in targets.items():
        dispatch = _dispatch(op, [codes[callee] for callee in callees])
        inherit_location(op, *dispatch)
        Rewriter.replace_op(op, dispatch)


def _pack(op: Operation, code: _Code, captured: Sequence[SSAValue]) -> None:
    properties = {"tag": code.tag, "layout": tuple_type(code.captured)}
    new = PackOp.build(operands=[captured], result_types=op.result_types, properties=properties)
    new.location = op.location
    Rewriter.replace_op(op, new)


def _dispatch(op: relay.ApplyOp, codes: Sequence[_Code]) -> list[Operation]:
    """Ops whose last result is that of `op`. The choices form a balanced tree."""
    if len(codes) == 1:
        return _call(op, codes[0])
    ordered = sorted(codes, key=lambda code: code.tag.data)
    halves = ordered[: len(codes) // 2], ordered[len(codes) // 2 :]
    branches = [_dispatch(op, half) for half in halves]
    regions = [Region(Block([*ops, relay.YieldOp(ops[-1].results[0])])) for ops in branches]
    test = TagBelowOp.build(
        operands=[op.function], result_types=[UNKNOWN], properties={"tag": halves[1][0].tag}
    )
    return [test, relay.IfOp(test.result, regions[0], regions[1], op.result.type)]


def _call(op: relay.ApplyOp, code: _Code) -> list[Operation]:
    if isinstance(code.function, dataflow.ExternOp):
        return [dataflow.CallPackedOp(code.function.symbol.data, op.args, op.result.type)]
    unpack = UnpackOp.build(operands=[op.function], result_types=[tuple_type(code.captured)])
    items = [relay.ItemOp(unpack.result, index) for index in range(len(code.captured))]
    args = [*(item.result for item in items), *op.args]
    return [unpack, *items, relay.CallOp(code.function.sym_name.data, args, op.result.type)]


def pack(scope: Scope, op: PackOp, leaves: Sequence[Leaf]) -> Buffer:
    """The layout is the tag, the value of each `?` in the captured types, and then the data."""
    types = leaf_types(op.layout)
    buffers = [in_memory(scope, leaf) for leaf in leaves]
    header = [as_expr(op.tag.data)]
    for buffer, type_ in zip(buffers, types, strict=True):
        dims = zip(buffer.tensor.shape, stored_as(type_).shape, strict=True)
        header += [size for size, stated in dims if stated == ANY]
    *offsets, size = _offsets(len(header), [buffer.tensor for buffer in buffers])
    closure = scope.allocate(Tensor([size], "uint8"))
    scope.store_sizes(_header(scope, closure, len(header)), header)
    for buffer, offset in zip(buffers, offsets, strict=True):
        scope.insert(CopyOp(scope.use(buffer), scope.view(closure.memref, offset, buffer.tensor)))
    return closure


def unpack(scope: Scope, op: UnpackOp, closure: Buffer) -> list[Leaf]:
    types = leaf_types(op.result.type)
    stated = [stored_as(type_) for type_ in types]
    words = 1 + sum(tensor.shape.count(ANY) for tensor in stated)
    header = _header(scope, closure, words)
    sizes = iter([scope.load_size(header, [position], "size") for position in range(1, words)])
    tensors = [
        Tensor([next(sizes) if dim == ANY else dim for dim in it.shape], it.dtype) for it in stated
    ]
    leaves: list[Leaf] = []
    for type_, tensor, offset in zip(types, tensors, _offsets(words, tensors), strict=False):
        memory = scope.view(closure.memref, offset, tensor)
        if isinstance(type_, ShapeType):
            leaves.append(receive(scope, memory, type_, closure.storage))
        else:
            leaves.append(Buffer(memory, tensor, closure.storage, is_whole=False))
    return leaves


def tag_is_below(scope: Scope, op: TagBelowOp, closure: Buffer) -> SSAValue:
    tag = scope.load_size(_header(scope, closure, 1), [0], "tag")
    return scope.value(CmpiOp(scope.index(tag), scope.index(as_expr(op.tag.data)), "slt"))


def _header(scope: Scope, closure: Buffer, words: int) -> SSAValue:
    return scope.view(scope.use(closure), ZERO, Tensor([words], "int64"))


def _offsets(words: int, tensors: Sequence[Tensor]) -> Iterator[Expr]:
    """Where each tensor starts, and where the last one ends."""
    offset = as_expr(words * _WORD)
    for tensor in tensors:
        yield offset
        offset += ceildiv(tensor.size * itemsize(tensor.dtype), _WORD) * _WORD
    yield offset
