"""The state of lowering one function body or branch: its code, sizes, checks and memory."""

from __future__ import annotations

import functools
from collections import ChainMap
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from xdsl.builder import Builder
from xdsl.dialects import arith, cf, memref
from xdsl.dialects.builtin import FloatAttr, IndexType, IntegerAttr, IntegerType, f64, i64
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint

from ....dialects.dataflow.shapes import PREDICATES
from ....dialects.relay import Requirement, Shape, Tensor
from ....dialects.symbolic import ZERO, ArithEmitter, Expr, as_expr, fresh_name, product, symbol
from ....dialects.text import location_of
from ....dialects.upstream.arith import CmpfOp, CmpiOp, IndexCastOp, SIToFPOp
from ....dialects.upstream.memref import CastOp, CopyOp
from ....runtime.errors import TenloomError
from .values import SIZES, Allocation, Buffer, Owned, Storage, alloc_op, memref_of

OpT = TypeVar("OpT", bound=Operation)

# At eight bytes an element, a tensor's size in bytes then fits an `index` with room to spare.
_MAX_ELEMENTS = 2.0**56


@dataclass
class Frame:
    """What the scopes of one lowered function share.

    A symbol of the source may take a new value in each branch and each iteration. So each value
    that is read gets a symbol of its own here, and lowered shapes are in terms of those.
    """

    region: Region
    source: Operation
    """The op that is being lowered."""
    sizes: dict[str, SSAValue] = field(default_factory=dict)
    from_data: set[str] = field(default_factory=set)
    """The sizes that were a tensor's contents, and so are bounded by no allocation."""

    def new_block(self, arg_types: Iterable[Attribute] = ()) -> Block:
        block = Block(arg_types=arg_types)
        self.region.add_block(block)
        return block


class Scope:
    """A function body or a branch. It releases the memory that it owns, or hands it on."""

    def __init__(self, frame: Frame, at: InsertPoint, parent: Scope | None = None) -> None:
        self.frame, self.parent = frame, parent
        self.depth: int = 0 if parent is None else parent.depth + 1
        self.symbols: dict[str, Expr] = {} if parent is None else dict(parent.symbols)
        """The value of each symbol of the source."""
        self.storages: list[Owned] = []
        self.taken_over: set[Storage] = set() if parent is None else set(parent.taken_over)
        """Memory that has a new owner on this path, so that its old one must not release it."""
        self.exits: list[tuple[Operation, set[Storage]]] = []
        """Each terminator that leaves the scope, with the memory that it hands on."""
        self._checked: ChainMap[object, None] = (
            parent._checked.new_child() if parent else ChainMap()
        )
        # Arithmetic and checks on sizes go to `_early`, which `allocate` holds back.
        self._builder, self._early = Builder(at), Builder(at)
        self._emitter = ArithEmitter(frame.sizes, self._early, SIZES)
        self._reshapes: dict[Tensor, Operation] = {}

    def barrier(self) -> None:
        """Keep later arithmetic and checks below the code so far."""
        self._early.insertion_point = self._builder.insertion_point

    def new_size(self, value: SSAValue, hint: str) -> Expr:
        sizes = self.frame.sizes
        name = fresh_name(hint if hint not in sizes else f"{hint}_{len(sizes)}", sizes)
        sizes[name] = value
        self.barrier()
        return symbol(name)

    def insert(self, op: OpT) -> OpT:
        op.location = self.frame.source.location
        return self._builder.insert(op)

    def value(self, op: Operation) -> SSAValue:
        return self.insert(op).results[0]

    def index(self, size: Expr) -> SSAValue:
        return self._emitter.emit(size)

    def integer(self, value: int, type_: IntegerType) -> SSAValue:
        return self.value(arith.ConstantOp(IntegerAttr(value, type_)))

    def require(self, requirement: Requirement) -> None:
        key = (requirement.left, requirement.relation, requirement.right)
        if key in self._checked:
            return
        self._checked[key] = None
        if requirement.is_proved(SIZES):
            return
        if requirement.decide() is False:
            raise TenloomError(requirement.failure())
        left, right = self.index(requirement.left), self.index(requirement.right)
        self.check(CmpiOp(left, right, PREDICATES[requirement.relation]), requirement.failure())

    def check(self, test: Operation, failure: str) -> None:
        """Insert `test`, which compares sizes, and assert that it holds."""
        where = location_of(self.frame.source)
        message = failure if where is None else f"{where}: {failure}"
        assertion = cf.AssertOp(self._emitter.insert(test), message)
        self._early.insert(assertion).location = self.frame.source.location

    def require_shape(self, shape: Shape) -> None:
        """Check that a tensor can have `shape`: that its size is not negative and does not wrap."""
        if shape in self._checked:
            return
        self._checked[shape] = None
        for dim in shape:
            if dim.constant is None:
                self.require(Requirement(dim, ">=", ZERO, "a dimension would be negative"))
        if all(dim.symbols.isdisjoint(self.frame.from_data) for dim in shape):
            return
        # The product is taken in floats, which cannot wrap.
        emit = self._emitter.insert
        factors = [emit(SIToFPOp(emit(IndexCastOp(self.index(dim), i64)), f64)) for dim in shape]
        count = functools.reduce(lambda a, b: emit(arith.MulfOp(a, b)), factors)
        limit = emit(arith.ConstantOp(FloatAttr(_MAX_ELEMENTS, f64)))
        self.check(CmpfOp(count, limit, "olt"), "out of memory: a tensor would be too large")

    def cast(self, buffer: Buffer, like: Tensor) -> SSAValue:
        """The memref of `buffer`, with the same sizes static as in `like`."""
        type_ = memref_of(like)
        if buffer.memref.type == type_:
            return buffer.memref
        return self.value(CastOp(buffer.memref, type_))

    def reshaped(self, buffer: Buffer, tensor: Tensor) -> SSAValue:
        """The memory of `buffer`, seen as a `tensor` of as many elements."""
        if buffer.tensor == tensor:
            return self.cast(buffer, tensor)
        type_ = memref_of(tensor)

        def mixed(sizes: Iterable[Expr]) -> list[SSAValue | int]:
            return [self.index(it) if it.constant is None else it.constant for it in sizes]

        if (like := self._reshapes.get(tensor)) is not None:
            # Models repeat their shapes, and xDSL is slow to make this op's attributes.
            operands = [buffer.memref, *like.operands[1:]]
            return self.value(
                like.create(operands=operands, result_types=[type_], properties=like.properties)
            )
        strides = mixed(product(tensor.shape[axis + 1 :]) for axis in range(tensor.ndim))
        view = memref.ReinterpretCastOp.from_dynamic
        self._reshapes[tensor] = view(buffer.memref, [0], mixed(tensor.shape), strides, type_)
        return self.value(self._reshapes[tensor])

    def view(self, memory: SSAValue, offset: Expr, tensor: Tensor) -> SSAValue:
        """A `tensor` that starts `offset` bytes into `memory`."""
        sizes = [self.index(dim) for dim in tensor.shape if dim.constant is None]
        return self.value(memref.ViewOp(memory, self.index(offset), sizes, memref_of(tensor)))

    def load_size(self, words: SSAValue, position: list[int], hint: str) -> Expr:
        """A new symbol for one element of an int64 memref."""
        indices = [self.index(as_expr(it)) for it in position]
        word = self.value(memref.LoadOp.get(words, indices))
        return self.new_size(self.value(IndexCastOp(word, IndexType())), hint)

    def store_sizes(self, words: SSAValue, sizes: Iterable[Expr]) -> None:
        for position, size in enumerate(sizes):
            word = self.value(IndexCastOp(self.index(size), i64))
            self.insert(memref.StoreOp.get(word, words, [self.index(as_expr(position))]))

    def continue_in(self, block: Block) -> None:
        """Go on at the end of `block`, which the code so far dominates."""
        self._builder.insertion_point = InsertPoint.at_end(block)
        self.barrier()

    def allocate(self, tensor: Tensor) -> Buffer:
        """Allocate here. Until the next barrier, sizes are computed and checked above this op.

        That lets `plan-memory` give all the allocations between two barriers one arena.
        """
        self.require_shape(tensor.shape)
        op = self.insert(alloc_op(tensor, self.index))
        if self._early.insertion_point.insert_before is None:
            self._early.insertion_point = InsertPoint.before(op)
        self.storages.append(Allocation(self.depth, memref=op.memref, tensor=tensor, op=op))
        return Buffer(op.memref, tensor, self.storages[-1])

    def own(self, value: SSAValue, flag: SSAValue | None = None) -> Storage:
        self.storages.append(Owned(self.depth, memref=value, flag=flag))
        return self.storages[-1]

    def copy(self, source: Buffer, target: Buffer) -> Buffer:
        self.insert(CopyOp(source.memref, target.memref))
        return target

    def leave(self, terminator: Operation, depth: int, handed_on: set[Storage]) -> None:
        """End with `terminator`, which leaves this scope and those around it, up to `depth`."""
        self.insert(terminator)
        scope: Scope | None = self
        while scope is not None and scope.depth >= depth:
            scope.exits.append((terminator, handed_on | self.taken_over))
            scope = scope.parent
