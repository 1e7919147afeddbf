"""Lowers one graph function to a `func.func`.

An `if` becomes branches between blocks. Functions that call each other in tail position are
lowered together, a block for each, so that such a call is a branch too.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from xdsl.dialects import cf, func, memref
from xdsl.dialects.builtin import UnitAttr, i1, i8
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint

from ....dialects import dataflow, relay
from ....dialects.dataflow.closures import CapturedOp, ClosureOp, TagBelowOp
from ....dialects.relay import ANY, Requirement, Tensor, tensor_of
from ....dialects.relay.values import suggest_name
from ....dialects.signature import set_signature
from ....dialects.symbolic import Expr
from ....dialects.text import located
from ....dialects.upstream.arith import CmpiOp
from ....runtime.errors import TenloomError
from . import closures
from .boundary import (
    Exit,
    Handover,
    conform,
    in_memory,
    read_size,
    receive,
    receive_arguments,
    resolve,
    resolve_type,
)
from .convention import Convention, memref_types
from .deallocation import release_memory
from .external_calls import ExternalCalls
from .in_place import tail_op, writable
from .scope import Frame, Scope
from .values import (
    UNPLANNED,
    Buffer,
    KeptStorage,
    Leaf,
    Sizes,
    Storage,
    Value,
    flatten,
    leaf_types,
    nest,
    stored_as,
)

# The scope of a loop's body lies directly inside that of its function, whose depth is 0.
_LOOP_DEPTH = 1


class FunctionLowering:
    """Lowers the function `name`. `loop` names those whose tail calls lead back to it."""

    def __init__(
        self,
        name: str,
        loop: Sequence[str],
        conventions: Mapping[str, Convention],
        external: ExternalCalls,
    ) -> None:
        self._convention = conventions[name]
        self._conventions, self._external = conventions, external
        self._frame = Frame(Region(), self._convention.function)
        self._entry = self._frame.new_block(memref_types(self._convention.parameters))
        self._headers = {member: self._new_header(conventions[member]) for member in loop}
        self._values: dict[SSAValue, Value] = {}
        self._weights: dict[Attribute, Buffer] = {}

    def lower(self) -> func.FuncOp:
        source, types = self._convention.function, self._convention.inputs
        scope = Scope(self._frame, InsertPoint.at_end(self._entry))
        with located(source):
            borrowed = self._convention.storages()
            inputs = receive_arguments(scope, self._entry.args[: len(types)], types, borrowed)
            exit_ = self._return(scope, borrowed)
        if self._headers:
            self._jump(scope, source.sym_name.data, inputs)
            release_memory(scope)
            for name, header in self._headers.items():
                self._loop_member(self._conventions[name], header, scope, exit_)
        else:
            self._bind_params(source, inputs)
            self._block(source.block, scope, exit_)
        return self._finish()

    def _finish(self) -> func.FuncOp:
        convention, source = self._convention, self._convention.function
        types = self._entry.arg_types, memref_types(convention.returned)
        visibility = "private" if source.is_private else None
        lowered = func.FuncOp(source.sym_name.data, types, self._frame.region, visibility)
        lowered.location, lowered.attributes[UNPLANNED] = source.location, UnitAttr()
        if not source.is_private:
            with located(source):
                signature, weights = convention.signature()
            set_signature(lowered, signature, weights)
            for argument, parameter in zip(self._entry.args, signature.parameters, strict=False):
                suggest_name(argument, parameter.name)
        return lowered

    def _return(self, scope: Scope, inputs: Sequence[Storage]) -> Exit:
        """The function's exit. Its destinations and then its weights follow its `inputs`."""
        convention, memrefs = self._convention, iter(self._entry.args[len(inputs) :])
        type_ = resolve_type(convention.function.result_type, scope.symbols)
        tensors = map(stored_as, leaf_types(type_))
        destinations = [
            Buffer(next(memrefs), tensor, Storage()) if has_destination else None
            for has_destination, tensor in zip(convention.has_destination, tensors, strict=False)
        ]
        destinations += [
            Buffer(memory, next(tensors), storage)
            for memory, storage in zip(self._entry.args, inputs, strict=False)
            if isinstance(storage, KeptStorage)
        ]
        for weight, memory in zip(convention.weights, memrefs, strict=True):
            self._weights[weight] = Buffer(memory, tensor_of(weight.type), Storage())
        return Exit(type_, destinations, 0, func.ReturnOp, convention.returned)

    def _bind_params(self, function: relay.FunctionOp, leaves: Sequence[Leaf]) -> None:
        remaining = iter(leaves)
        self._values.update({param: nest(param.type, remaining) for param in function.params})

    def _new_header(self, member: Convention) -> Block:
        """A block that takes the inputs of `member`, and for each whether to release it."""
        types = memref_types([stored_as(leaf) for leaf in member.inputs])
        return self._frame.new_block([*types, *(i1 for _ in types)])

    def _loop_member(self, member: Convention, header: Block, outer: Scope, exit_: Exit) -> None:
        scope, count = Scope(self._frame, InsertPoint.at_end(header), outer), len(member.inputs)
        memrefs, flags = header.args[:count], header.args[count:]
        self._frame.source = member.function
        storages = list(map(scope.own, memrefs, flags))
        inputs = receive_arguments(scope, memrefs, member.inputs, storages)
        self._bind_params(member.function, inputs)
        self._block(member.function.block, scope, exit_)

    def _jump(self, scope: Scope, name: str, arguments: Sequence[Leaf]) -> None:
        inputs = self._conventions[name].inputs
        arguments = conform(scope, arguments, inputs, {}, f"an argument of @{name}")
        handover = Handover(scope, min(scope.depth, _LOOP_DEPTH))
        carried = [handover.carried(in_memory(scope, leaf)) for leaf in arguments]
        memrefs = [
            scope.cast(it, stored_as(leaf)) for (it, _), leaf in zip(carried, inputs, strict=True)
        ]
        handover.leave(cf.BranchOp(self._headers[name], *memrefs, *(flag for _, flag in carried)))

    def _block(self, block: Block, scope: Scope, exit_: Exit) -> None:
        tail = tail_op(block)
        for op in block.ops:
            self._frame.source = op
            with located(op):
                if op is block.last_op:
                    exit_.take(scope, self._leaves(op.operands))
                elif op is tail and isinstance(op, relay.IfOp):
                    self._branch(op, scope, exit_)
                    break
                elif op is tail and isinstance(op, relay.CallOp) and self._is_jump(op, exit_):
                    self._jump(scope, op.callee_name, self._leaves(op.args))
                    break
                else:
                    self._op(op, scope)
        release_memory(scope)

    def _is_jump(self, op: relay.CallOp, exit_: Exit) -> bool:
        """Whether a call that ends its block also ends the function, and stays within the loop."""
        return op.callee_name in self._headers and exit_.depth == 0

    def _leaves(self, values: Sequence[SSAValue]) -> list[Leaf]:
        return [leaf for value in values for leaf in flatten(self._values[value])]

    def _buffer(self, value: SSAValue) -> Buffer:
        if not isinstance(buffer := self._values[value], Buffer):
            raise TenloomError(f"expected a tensor or a closure, not {relay.describe(value.type)}")
        return buffer

    def _op(self, op: Operation, scope: Scope) -> None:
        match op:
            case dataflow.AssertOp(requirement=it):
                left, right = resolve(it.left, scope.symbols), resolve(it.right, scope.symbols)
                scope.require(replace(it, left=left, right=right))
            case relay.TupleOp():
                self._values[op.result] = tuple(self._values[field] for field in op.fields)
            case relay.ItemOp():
                fields = self._values[op.source]
                assert isinstance(fields, tuple)
                self._values[op.result] = fields[op.index]
            case _:
                leaves = self._result_leaves(op, scope)
                # A Python function whose result is ignored gives no leaf, whatever its type.
                if leaves or op.results[0].first_use is not None:
                    self._values[op.results[0]] = nest(op.results[0].type, iter(leaves))

    def _result_leaves(self, op: Operation, scope: Scope) -> Sequence[Leaf]:
        match op:
            case dataflow.CallTirOp():
                args = self._leaves(op.args)
                for at in (it for it in op.updated if it >= 0):
                    args[at] = writable(scope, op, at, self._buffer(op.args[at]), self._values)
                return self._external.call_tir(scope, op, args)
            case dataflow.CallDpsPackedOp():
                return self._external.call_dps_packed(scope, op, self._leaves(op.args))
            case dataflow.CallPackedOp():
                leaves = self._external.call_packed(scope, op, self._leaves(op.args))
                subject = f"what '{op.callee_name}' returns"
                return _cast(scope, leaves, op.result.type, subject) if leaves else []
            case dataflow.MatchCastOp():
                return _cast(
                    scope, self._leaves([op.value]), op.result.type, "the value of a match_cast"
                )
            case relay.ConstantOp():
                return [self._weights[op.value]]
            case relay.Operator() if op.is_view:
                return [_view(scope, self._buffer(op.operands[0]), op.output)]
            case relay.CallOp():
                return self._call(op, scope)
            case relay.IfOp():
                return self._if(op, scope)
            case dataflow.ShapeOp():
                return [Sizes(tuple(resolve(dim, scope.symbols) for dim in op.dims))]
            case dataflow.ShapeOfOp():
                return [Sizes(self._buffer(op.source).tensor.shape)]
            case dataflow.ToShapeOp():
                return [_read_shape(scope, self._buffer(op.source))]
            case ClosureOp():
                return [closures.pack(scope, op, self._leaves(op.captured))]
            case TagBelowOp():
                return [closures.tag_is_below(scope, op, self._buffer(op.closure))]
            case CapturedOp():
                return closures.unpack(scope, op, self._buffer(op.closure))
        notes = ["run legalize-ops first"] if isinstance(op, relay.Operator) else []
        if isinstance(op, relay.FnOp | relay.GlobalOp | relay.ApplyOp | dataflow.ExternOp):
            notes = ["run lower-closures first"]
        raise TenloomError(f"{op.name} cannot be lowered to memrefs", notes=notes)

    def _call(self, op: relay.CallOp, scope: Scope) -> list[Leaf]:
        callee, symbols = self._conventions[op.callee_name], dict[str, Expr]()
        if callee.kept:
            raise TenloomError(f"{op.callee} keeps state, so no function may call it")
        subject = f"an argument of {op.callee}"
        inputs = conform(scope, self._leaves(op.args), callee.inputs, symbols, subject)
        types = leaf_types(resolve_type(callee.function.result_type, symbols))
        destinations = _destinations(scope, types, callee.has_destination)
        buffers = [in_memory(scope, leaf) for leaf in inputs]
        buffers += [it for it in destinations if it is not None]
        buffers += [self._weights[weight] for weight in callee.weights]
        args = list(map(scope.cast, buffers, callee.parameters))
        call = scope.insert(func.CallOp(op.callee_name, args, memref_types(callee.returned)))
        if op.impure:
            scope.barrier()
        return _results(scope, types, destinations, call.results)

    def _if(self, op: relay.IfOp, scope: Scope) -> list[Leaf]:
        type_ = resolve_type(op.result.type, scope.symbols)
        types = leaf_types(type_)
        destinations = _destinations(scope, types, [ANY not in stored_as(it).shape for it in types])
        returned = [stored_as(it) for it, to in zip(types, destinations, strict=True) if to is None]
        join = Block(arg_types=memref_types(returned))
        leave = partial(cf.BranchOp, join)
        self._branch(op, scope, Exit(type_, destinations, scope.depth + 1, leave, returned))
        self._frame.region.add_block(join)
        self._frame.source = op
        scope.continue_in(join)
        return _results(scope, types, destinations, join.args)

    def _branch(self, op: relay.IfOp, scope: Scope, exit_: Exit) -> None:
        byte = scope.value(memref.LoadOp.get(self._buffer(op.condition).memref, []))
        condition = scope.value(CmpiOp(byte, scope.integer(0, i8), "ne"))
        then, otherwise = Block(), Block()
        scope.insert(cf.ConditionalBranchOp(condition, then, [], otherwise, []))
        for block, region in zip((then, otherwise), op.regions, strict=True):
            self._frame.region.add_block(block)
            self._block(region.block, Scope(self._frame, InsertPoint.at_end(block), scope), exit_)


def _cast(scope: Scope, leaves: Sequence[Leaf], type_: Attribute, subject: str) -> list[Leaf]:
    return conform(scope, leaves, leaf_types(type_), scope.symbols, subject)


def _destinations(
    scope: Scope, types: Sequence[Attribute], needed: Sequence[bool]
) -> list[Buffer | None]:
    pairs = zip(types, needed, strict=True)
    return [scope.allocate(stored_as(type_)) if is_needed else None for type_, is_needed in pairs]


def _results(
    scope: Scope,
    types: Sequence[Attribute],
    destinations: Sequence[Buffer | None],
    returned: Sequence[SSAValue],
) -> list[Leaf]:
    """The leaves of a result: each is in its destination, or is the next one `returned`."""
    leaves: list[Leaf] = []
    remaining = iter(returned)
    for type_, destination in zip(types, destinations, strict=True):
        memory = next(remaining) if destination is None else destination.memref
        storage = scope.own(memory) if destination is None else destination.storage
        leaves.append(receive(scope, memory, type_, storage))
    return leaves


def _view(scope: Scope, source: Buffer, result: Tensor) -> Buffer:
    tensor = Tensor([resolve(dim, scope.symbols) for dim in result.shape], result.dtype)
    scope.require_shape(tensor.shape)
    scope.require(Requirement(tensor.size, "==", source.tensor.size, "a view must keep the size"))
    return replace(source, memref=scope.reshaped(source, tensor), tensor=tensor)


def _read_shape(scope: Scope, sizes: Buffer) -> Sizes:
    shape = sizes.tensor.static_shape
    if shape is None:
        raise TenloomError("dataflow.to_shape needs a vector of fixed length")
    positions = [[at] for at in range(shape[0])] if shape else [[]]
    return Sizes(tuple(read_size(scope, sizes.memref, it) for it in positions))
