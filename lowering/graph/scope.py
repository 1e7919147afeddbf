"""The state of lowering one function body or branch: its code, sizes, checks and memory."""

from __future__ import annotations

import functools
from collections import ChainMap
from collections.abc import Iterable, MutableMapping
from dataclasses import dataclass, field
from typing import TypeVar

from xdsl.builder import Builder
from xdsl.dialects import arith, cf, memref
from xdsl.dialects.builtin import FloatAttr, IndexType, IntegerAttr, IntegerType, f64, i64
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint

from ...dialects.dataflow.shapes import PREDICATES
from ...dialects.relay import Requirement, Shape, Tensor
from ...dialects.symbolic import ZERO, ArithEmitter, Expr, Ranges, fresh_name, product, symbol
from ...dialects.text import location_of
from ...dialects.upstream.arith import CmpfOp, CmpiOp, IndexCastOp, SIToFPOp
from ...dialects.upstream.memref import CastOp, CopyOp
from ...runtime.errors import TenloomError
from .values import Allocation, Buffer, Owned, Storage, memref_of

OpT = TypeVar("OpT", bound=Operation)

_SIZES = Ranges(sizes=True)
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
    clock: int = 0
    sizes: dict[str, SSAValue] = field(default_factory=dict)
    read_at: dict[str, int] = field(default_factory=dict)
    from_data: set[str] = field(default_factory=set)
    """The sizes that were a tensor's contents, and so are bounded by no allocation."""

    def new_block(self, arg_types: Iterable[Attribute] = ()) -> Block:
        block = Block(arg_types=arg_types)
        self.region.add_block(block)
        return block

    def new_size(self, value: SSAValue, hint: str) -> Expr:
        name = fresh_name(
            hint if hint not in self.sizes else f"{hint}_{len(self.sizes)}", self.sizes
        )
        self.sizes[name], self.read_at[name] = value, self.clock
        return symbol(name)


class Code:
    """Emits ops at one place, sharing the index arithmetic and the checks that came before."""

    def __init__(
        self, frame: Frame, at: InsertPoint, checked: MutableMapping[object, None]
    ) -> None:
        self.frame = frame
        self.checked = checked
        self._builder = Builder(at)
        self._emitter = ArithEmitter(frame.sizes, self._builder, _SIZES)

    def continue_in(self, block: Block) -> None:
        """Go on at the end of `block`, which the code so far dominates."""
        self._builder.insertion_point = InsertPoint.at_end(block)

    def insert(self, op: OpT) -> OpT:
        op.location = self.frame.source.location
        return self._builder.insert(op)

    def value(self, op: Operation) -> SSAValue:
        return self.insert(op).results[0]

    def index(self, size: Expr) -> SSAValue:
        return self._emitter.emit(size)

    def integer(self, value: int, type_: IntegerType) -> SSAValue:
        return self.value(arith.ConstantOp(IntegerAttr(value, type_)))

    def dynamic_sizes(self, shape: Shape) -> list[SSAValue]:
        return [self.index(dim) for dim in shape if dim.constant is None]

    def require(self, requirement: Requirement) -> None:
        key = (requirement.left, requirement.relation, requirement.right)
        if key in self.checked or requirement.is_proved(_SIZES):
            return
        if requirement.decide() is False:
            raise TenloomError(requirement.failure())
        self.checked[key] = None
        left, right = self.index(requirement.left), self.index(requirement.right)
        holds = CmpiOp(left, right, PREDICATES[requirement.relation])
        self.check(self.value(holds), requirement.failure())

    def check(self, condition: SSAValue, failure: str) -> None:
        where = location_of(self.frame.source)
        self.insert(cf.AssertOp(condition, failure if where is None else f"{where}: {failure}"))

    def require_shape(self, shape: Shape) -> None:
        """Check that a tensor can have `shape`: that its size is not negative and does not wrap."""
        for dim in shape:
            if dim.constant is None:
                self.require(Requirement(dim, ">=", ZERO, "a dimension would be negative"))
        if shape in self.checked or all(
            it.symbols.isdisjoint(self.frame.from_data) for it in shape
        ):
            return
        self.checked[shape] = None
        words = [self.value(IndexCastOp(self.index(dim), i64)) for dim in shape]
        factors = [self.value(SIToFPOp(word, f64)) for word in words]
        count = functools.reduce(lambda a, b: self.value(arith.MulfOp(a, b)), factors)
        limit = self.value(arith.ConstantOp(FloatAttr(_MAX_ELEMENTS, f64)))
        fits = self.value(CmpfOp(count, limit, "olt"))
        self.check(fits, "out of memory: a tensor would be too large")

    def cast(self, value: SSAValue, type_: Attribute) -> SSAValue:
        return value if value.type == type_ else self.value(CastOp(value, type_))

    def reshaped(self, buffer: Buffer, tensor: Tensor) -> SSAValue:
        """The memory of `buffer`, seen as a `tensor` of as many elements."""
        type_ = memref_of(tensor)
        if buffer.tensor == tensor:
            return self.cast(buffer.memref, type_)

        def mixed(sizes: Iterable[Expr]) -> list[SSAValue | int]:
            return [self.index(it) if it.constant is None else it.constant for it in sizes]

        strides = mixed(product(tensor.shape[axis + 1 :]) for axis in range(tensor.ndim))
        view = memref.ReinterpretCastOp.from_dynamic
        return self.value(view(buffer.memref, [0], mixed(tensor.shape), strides, type_))

    def view(self, memory: SSAValue, offset: Expr, tensor: Tensor) -> SSAValue:
        """A `tensor` that starts `offset` bytes into `memory`."""
        type_ = memref_of(tensor)
        shift, sizes = self.index(offset), self.dynamic_sizes(tensor.shape)
        return self.value(memref.ViewOp(memory, shift, sizes, type_))

    def load_size(self, words: SSAValue, position: list[int], hint: str) -> Expr:
        """A new symbol for one element of an int64 memref."""
        indices = [self.index(ZERO + it) for it in position]
        word = self.value(memref.LoadOp.get(words, indices))
        size = self.value(IndexCastOp(word, IndexType()))
        return self.frame.new_size(size, hint)

    def store_sizes(self, words: SSAValue, sizes: Iterable[Expr]) -> None:
        for position, size in enumerate(sizes):
            word = self.value(IndexCastOp(self.index(size), i64))
            self.insert(memref.StoreOp.get(word, words, [self.index(ZERO + position)]))


class Scope(Code):
    """A function body or a branch. It releases the memory that it owns at each of its exits."""

    def __init__(self, frame: Frame, block: Block, parent: Scope | None = None) -> None:
        checked = ChainMap[object, None]({}, {} if parent is None else parent.checked)
        super().__init__(frame, InsertPoint.at_end(block), checked)
        self.parent = parent
        self.depth = 0 if parent is None else parent.depth + 1
        self.start = frame.clock
        self.symbols: dict[str, Expr] = {} if parent is None else dict(parent.symbols)
        """The value of each symbol of the source."""
        self.storages: list[Storage] = []
        self.exits: list[tuple[Operation, set[Storage]]] = []
        """Each terminator that leaves the scope, with the memory that it hands on."""

    def allocate(self, tensor: Tensor) -> Buffer:
        placeholder = self.insert(memref.AllocOp([], [], memref_of(tensor)))
        now = self.frame.clock
        storage = Allocation(self.depth, now, tensor=tensor, placeholder=placeholder, first_use=now)
        self.storages.append(storage)
        return Buffer(placeholder.memref, tensor, storage)

    def own(self, value: SSAValue, flag: SSAValue | None = None) -> Storage:
        self.storages.append(Owned(self.depth, memref=value, flag=flag))
        return self.storages[-1]

    def use(self, buffer: Buffer, like: Tensor | None = None) -> SSAValue:
        """The memref of `buffer`, which is live until now, with the type that `like` has."""
        buffer.storage.last_use = self.frame.clock
        if like is None:
            return buffer.memref
        return self.cast(buffer.memref, memref_of(like))

    def copy(self, source: Buffer, target: Buffer) -> Buffer:
        self.insert(CopyOp(self.use(source), self.use(target)))
        return target

    def leave(self, terminator: Operation, depth: int, handed_on: set[Storage]) -> None:
        """End with `terminator`, which leaves this scope and those around it, up to `depth`."""
        self.insert(terminator)
        scope: Scope | None = self
        while scope is not None and scope.depth >= depth:
            scope.exits.append((terminator, handed_on))
            scope = scope.parent
