"""Lowering the statements of a kernel one iteration at a time."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

from xdsl.dialects import affine, arith, cf, memref, scf
from xdsl.dialects.builtin import AffineMapAttr, IndexType, IntegerAttr, i8, i64
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineMap

from ...dialects import tir
from ...dialects.dtypes import bit_width, is_sub_byte, itemsize, scalar_type
from ...dialects.symbolic import ONE, ZERO, Expr, Ranges, product, symbol
from ...dialects.text import error_at
from ...dialects.upstream import affine as upstream_affine
from ...dialects.upstream import arith as upstream_arith
from ...dialects.upstream import llvm
from ...dialects.upstream import memref as upstream_memref
from ...dialects.upstream import scf as upstream_scf
from ...passes.tir.structure import enter
from ..loops.editing import locate_new_ops
from ..loops.outline_parallel import GRAIN
from .calls import lower_call, stride_of
from .indices import Indices
from .instructions import can_run, inline_implementation
from .memory import Memory, allocate
from .prefetch import prefetches

_CONTRACTIBLE = (arith.AddfOp, arith.SubfOp, arith.MulfOp)
_CONTRACT = arith.FastMathFlagsAttr([FastMathFlag.ALLOW_CONTRACT])
# Compile time grows with the copies of a body, so past this estimate unrolling is an error.
_MAX_UNROLLED = 4096


@dataclass
class Kernel:
    """What is shared by all the scopes of one function."""

    flat: set[SSAValue]
    lower_vector_loop: Callable[[ScalarLowering, tir.ForOp], bool]
    """Returns False if the loop must run as a plain one. It is passed in, as it builds on this."""
    features: frozenset[str] = frozenset()
    """Those of the target, which decide whether a `tir.instruction` runs as it is described."""
    values: dict[SSAValue, SSAValue] = field(default_factory=dict)
    memories: dict[SSAValue, Memory] = field(default_factory=dict)
    stack_bytes: int = 64 * 1024
    """What is left for buffers on the stack: half of what `convert-to-llvm` allows a function."""
    declarations: list[Operation] | None = None
    """Those of the functions that it calls, where it can call any."""


class ScalarLowering:
    """Appends the lowered form of `tir` ops to one block."""

    def __init__(self, kernel: Kernel, block: Block, indices: Indices) -> None:
        self.kernel = kernel
        self.block = block
        self.indices = indices
        self.in_parallel = False
        self.unrolled = 1
        """How many copies the unrolled loops around make of this block."""

    @property
    def ranges(self) -> Ranges:
        return self.indices.ranges

    def nested(self, block: Block, ranges: Ranges) -> Self:
        inner = copy.copy(self)
        inner.block, inner.indices = block, Indices(block, ranges, self.indices)
        return inner

    def add(self, op: Operation) -> SSAValue:
        self.block.add_op(op)
        return op.results[0]

    def lowered(self, value: SSAValue) -> SSAValue:
        return self.kernel.values[value]

    def lower_body(self, body: Block) -> list[SSAValue]:
        """Lower all but the terminator, and return the values that it yields."""
        on_heap: list[SSAValue] = []
        yielded: list[SSAValue] = []
        for op in body.ops:
            before = self.block.last_op
            if isinstance(op, scf.YieldOp | scf.ConditionOp):
                yielded = [self.lowered(value) for value in op.operands]
            elif isinstance(op, tir.AllocOp):
                on_heap += self.lower_alloc(op)
            else:
                self.kernel.values.update(zip(op.results, self.lower(op), strict=True))
            locate_new_ops(self.block, before, op)
        self.block.add_ops(memref.DeallocOp.get(value) for value in on_heap)
        return yielded

    def lower(self, op: Operation) -> Sequence[SSAValue]:
        match op:
            case tir.LoadOp():
                return [self.lower_load(op)]
            case tir.StoreOp():
                self.lower_store(op)
            case tir.ForOp():
                self.lower_loop(op)
            case tir.ValueOp():
                return [self.lower_value(op)]
            case tir.TestOp():
                return [self.lower_test(op)]
            case tir.BindOp():
                self.indices.define(
                    op.variable.data, self.as_index(self.lowered(op.value)), "other"
                )
            case tir.InstructionOp():
                self.lower_instruction(op)
            case tir.PlaceOp():
                # The call lowers an address itself, and drops the value that this gives for one.
                stride = stride_of(op, self.kernel.memories[op.buffer])
                return [self.add(upstream_arith.IndexCastOp(self.indices.emit(stride), i64))]
            case tir.CallOp():
                return self.lower_call(op)
            case scf.IfOp():
                return self.lower_if(op)
            case scf.WhileOp():
                return self.lower_while(op)
            case tir.BlockOp():
                raise error_at(op, "a block is left in this kernel", "run tir-lower-blocks first")
            case _:
                return self.lower_arithmetic(op)
        return []

    def lower_arithmetic(self, op: Operation) -> Sequence[SSAValue]:
        return self.clone(op, [self.lowered(value) for value in op.operands], op.result_types)

    def clone(
        self,
        op: Operation,
        operands: Sequence[SSAValue],
        types: Sequence[Attribute],
        cls: type[Operation] | None = None,
    ) -> Sequence[SSAValue]:
        properties = dict(op.properties)
        if isinstance(op, _CONTRACTIBLE) and not op.fastmath.data:
            properties["fastmath"] = _CONTRACT
        lowered = (cls or type(op)).create(
            operands=operands, result_types=types, properties=properties, location=op.location
        )
        self.block.add_op(lowered)
        return lowered.results

    def lower_instruction(self, op: tir.InstructionOp) -> None:
        if can_run(op, self.kernel.features):
            memrefs = {each: self.kernel.memories[each].memref for each in op.registers}
            inline_implementation(op, memrefs, self.indices.emit(ZERO), self.block)
        else:
            self.lower_body(op.description.block)

    def lower_call(self, op: tir.CallOp) -> Sequence[SSAValue]:
        kernel = self.kernel
        if kernel.declarations is None:
            raise error_at(op, f"a GPU's kernel cannot call '{op.callee.data}'")
        number = len(kernel.declarations)
        declaration, call = lower_call(op, kernel.values, kernel.memories, self.indices, number)
        kernel.declarations.append(declaration)
        self.block.add_op(call)
        return call.results

    def lower_value(self, op: tir.ValueOp) -> SSAValue:
        value, type_ = self.indices.emit(op.expr.data), op.result.type
        return value if value.type == type_ else self.add(upstream_arith.IndexCastOp(value, type_))

    def lower_test(self, op: tir.TestOp) -> SSAValue:
        return self.indices.holds(op.conditions.data)

    def as_index(self, value: SSAValue) -> SSAValue:
        if isinstance(value.type, IndexType):
            return value
        return self.add(upstream_arith.IndexCastOp(value, IndexType()))

    def lower_alloc(self, op: tir.AllocOp) -> list[SSAValue]:
        """Allocate, and return what must be freed."""
        memory = allocate(op, op.buffer in self.kernel.flat, self.kernel.stack_bytes, self.indices)
        self.kernel.memories[op.buffer] = memory
        if memory.on_stack:
            self.kernel.stack_bytes -= int(product(memory.shape)) * itemsize(memory.dtype)
        return [] if memory.on_heap is None else [memory.on_heap]

    def locate(self, op: tir.AccessOp) -> tuple[Memory, list[Expr]]:
        """The memref and indices of an access, after checking any that depend on data."""
        memory = self.kernel.memories[op.buffer]
        indices = [
            index if isinstance(index, Expr) else self._checked(index, extent)
            for index, extent in zip(op.indices, memory.shape, strict=True)
        ]
        return memory, memory.address(indices, self.ranges)

    def _checked(self, index: SSAValue, extent: Expr) -> Expr:
        value = self.as_index(self.lowered(index))
        inside = self.add(upstream_arith.CmpiOp(value, self.indices.emit(extent), "ult"))
        message = f"an index is out of range for a dimension of size {extent}"
        self.block.add_op(cf.AssertOp(inside, message))
        name = f"__checked{len(self.indices.values)}"
        self.indices.values[name], self.indices.roles[name] = value, "other"
        return symbol(name)

    def lower_load(self, op: tir.LoadOp) -> SSAValue:
        return self.load(*self.locate(op))

    def load(self, memory: Memory, address: Sequence[Expr]) -> SSAValue:
        if (found := self.indices.as_map(address)) is not None:
            value = self.add(upstream_affine.LoadOp(memory.memref, *found))
        else:
            value = self.add(memref.LoadOp.get(memory.memref, self.emit_all(address)))
        if is_sub_byte(memory.dtype):
            return self.add(upstream_arith.TruncIOp(value, scalar_type(memory.dtype)))
        if memory.dtype != "bool":
            return value
        zero = self.add(arith.ConstantOp(IntegerAttr(0, i8)))
        return self.add(upstream_arith.CmpiOp(value, zero, "ne"))

    def lower_store(self, op: tir.StoreOp) -> None:
        self.store(self.lowered(op.value), *self.locate(op))

    def store(self, value: SSAValue, memory: Memory, address: Sequence[Expr]) -> None:
        if bit_width(memory.dtype) < 8:
            value = self.add(upstream_arith.ExtUIOp(value, i8))
        if (found := self.indices.as_map(address)) is not None:
            self.block.add_op(upstream_affine.StoreOp(value, memory.memref, *found))
        else:
            self.block.add_op(memref.StoreOp.get(value, memory.memref, self.emit_all(address)))

    def emit_all(self, exprs: Iterable[Expr]) -> list[SSAValue]:
        return [self.indices.emit(expr) for expr in exprs]

    def region(self, ranges: Ranges, fill: Callable[[Self], Sequence[SSAValue]]) -> Region:
        """A region for `scf.if`, which yields what `fill` returns."""
        block = Block()
        block.add_op(scf.YieldOp(*fill(self.nested(block, ranges))))
        return Region(block)

    def branch(
        self, condition: SSAValue, taken: Region, otherwise: Region | None
    ) -> Sequence[SSAValue]:
        assert taken.block.last_op is not None
        op = scf.IfOp(condition, taken.block.last_op.operand_types, taken, otherwise or Region())
        self.block.add_op(op)
        return op.results

    def lower_if(self, op: scf.IfOp) -> Sequence[SSAValue]:
        def side(body: Block) -> Region:
            return self.region(enter(op, body, self.ranges), lambda inner: inner.lower_branch(body))

        otherwise = op.false_region.first_block
        taken = side(op.true_region.block)
        return self.branch(
            self.lowered(op.cond), taken, None if otherwise is None else side(otherwise)
        )

    def lower_branch(self, body: Block) -> Sequence[SSAValue]:
        """Lower one side of an `if`. In vector code, both sides must yield vectors."""
        return self.lower_body(body)

    def lower_while(self, op: scf.WhileOp) -> Sequence[SSAValue]:
        regions: list[Region] = []
        for region, terminator in zip(op.regions, (scf.ConditionOp, scf.YieldOp), strict=True):
            block = Block(arg_types=region.block.arg_types)
            self.kernel.values.update(zip(region.block.args, block.args, strict=True))
            block.add_op(terminator(*self.nested(block, self.ranges).lower_body(region.block)))
            regions.append(Region(block))
        initial = [self.lowered(value) for value in op.operands]
        self.block.add_op(loop := scf.WhileOp(initial, op.result_types, *regions))
        return loop.results

    def lower_loop(self, op: tir.ForOp) -> None:
        if op.kind == "vectorized" and self.kernel.lower_vector_loop(self, op):
            return
        parallel = op.kind == "parallel" and not self.in_parallel
        bound = self.indices.as_map(_least_of(op.extent))
        body = Block(arg_types=[IndexType()])
        inner = self.nested(body, enter(op, op.body, self.ranges))
        inner.indices.define(op.var, body.args[0], "other" if bound is None else "dim")
        inner.in_parallel |= parallel
        if op.kind == "unrolled":
            inner.unrolled *= int(op.extent)
        if inner.unrolled > _MAX_UNROLLED:
            raise error_at(
                op,
                f"unrolling '{op.var}' makes {inner.unrolled} copies, and the limit is "
                f"{_MAX_UNROLLED}",
            )
        inner.prefetch(op)
        inner.lower_body(op.body)
        loop = (
            self._scf_loop(op, body, parallel)
            if bound is None
            else _affine_loop(*bound, body, parallel)
        )
        if not parallel and (annotation := self.unroll_annotation(op)) is not None:
            loop.attributes["loop_annotation"] = annotation
        if parallel and "grain" in op.attributes:
            loop.attributes[GRAIN] = op.attributes["grain"]
        loop.location = op.location
        self.block.add_op(loop)

    def unroll_annotation(self, loop: tir.ForOp) -> Attribute | None:
        if loop.kind == "unrolled":
            return llvm.unroll_annotation(full=True)
        if isinstance(count := loop.attributes.get("unroll"), IntegerAttr) and count.value.data > 1:
            return llvm.unroll_annotation(count=min(count.value.data, _MAX_UNROLLED))
        return None

    def _scf_loop(self, op: tir.ForOp, body: Block, parallel: bool) -> Operation:
        start, stop, step = self.emit_all([ZERO, op.extent, ONE])
        body.add_op(scf.ReduceOp() if parallel else scf.YieldOp())
        if parallel:
            return upstream_scf.ParallelOp([start], [stop], [step], Region(body))
        return scf.ForOp(start, stop, step, [], body)

    def prefetch(self, loop: tir.ForOp) -> None:
        for load, element, locality in prefetches(loop):
            memory = self.kernel.memories.get(load.buffer)
            is_in_scope = all(index.symbols <= self.indices.values.keys() for index in element)
            if memory is not None and is_in_scope:
                address = self.emit_all(memory.address(element, self.ranges))
                self.block.add_op(
                    upstream_memref.PrefetchOp(memory.memref, address, locality=locality)
                )


def _least_of(extent: Expr) -> list[Expr]:
    """The expressions whose minimum `extent` is."""
    if extent.atom is None or extent.atom.kind != "min":
        return [extent]
    return [each for arg in extent.atom.args for each in _least_of(arg)]


def _affine_loop(
    operands: list[SSAValue], stop: AffineMap, body: Block, parallel: bool
) -> Operation:
    body.add_op(affine.YieldOp.get())
    if parallel:
        return upstream_affine.ParallelOp(
            [], AffineMap.constant_map(0), operands, stop, Region(body)
        )
    return affine.ForOp.from_region([], operands, [], [], 0, AffineMapAttr(stop), Region(body))
