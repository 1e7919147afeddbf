"""The pass that raises affine loops to kernels.

Each store gets a nest of its own, with all that its value needs. So does each value that a loop
carries, which lives in scratch with an element for each iteration of the loops outside.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from xdsl.context import Context
from xdsl.dialects import affine
from xdsl.dialects.builtin import ModuleOp, UnitAttr, i1
from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue
from xdsl.passes import ModulePass

from ...dialects import tir
from ...dialects.signature import DISJOINT
from ...dialects.symbolic import Expr, ceildiv, symbol
from ...dialects.text import remark_at
from ...passes.tir.dependence import is_partitioned
from ..loops.editing import defined_functions, replace, terminator
from .kernel_writer import Kernel, KernelWriter, dtype_for
from .launching import Kernels
from .nests import Loops, Nest
from .overlap import Overlaps
from .sizes import apply_map
from .structure import Unsupported

_LOADS = ("affine.load", "memref.load")
_STORES = ("affine.store", "memref.store")
_OTHERS = ("affine.for", "affine.yield", "affine.apply", "affine.min", "affine.max")


class AffineToTir(ModulePass):
    """Make a kernel of each nest of affine.for that is safe to schedule, or remark on why not.

    A schedule may reorder sums. A function whose parameters must not overlap for that is marked
    `tenloom.disjoint`, and a call from Python then refuses arrays that do.
    """

    name = "affine-to-tir"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        kernels = Kernels(op)
        for function in defined_functions(op):
            for loop in list(_outermost_loops(function)):
                _raise(loop, op, kernels)


def _outermost_loops(parent: Operation) -> Iterator[affine.ForOp]:
    for op in (op for region in parent.regions for block in region.blocks for op in block.ops):
        if isinstance(op, affine.ForOp):
            yield op
        else:
            yield from _outermost_loops(op)


def _raise(loop: affine.ForOp, module: ModuleOp, kernels: Kernels, said: str = "") -> None:
    try:
        overlaps = Overlaps(module)
        kernel = _Writer(loop).write(overlaps)
    except Unsupported as reason:
        if str(reason) != said:
            remark_at(loop, f"this loop stays as it is: {reason}")
        # A loop over time steps may hold nests that are worth a kernel. A single loop is not.
        for inner in list(_outermost_loops(loop)):
            if any(_outermost_loops(inner)):
                _raise(inner, module, kernels, str(reason))
        return
    for function in overlaps.trusted:
        function.attributes[DISJOINT] = UnitAttr()
    kernels.launch(kernel, loop)
    replace(loop)


def _memref_of(access: Operation) -> SSAValue:
    return access.operands[1] if access.name in _STORES else access.operands[0]


def _called(value: SSAValue) -> str:
    return f"%{value.name_hint}" if value.name_hint else "a memref"


class _Writer(KernelWriter):
    def __init__(self, root: affine.ForOp) -> None:
        super().__init__(root)
        self.nests: list[Nest] = []
        self.written = {_memref_of(op): None for op in root.walk() if op.name in _STORES}
        self.scratch: dict[SSAValue, tuple[SSAValue, Sequence[Expr]]] = {}
        """Where each carried value is, under both of its names: in the loop and after it."""
        self.statement: Operation = root
        self.target: SSAValue | None = None
        """The buffer that the statement writes."""

    def write(self, overlaps: Overlaps) -> Kernel:
        if self.root.results:
            raise Unsupported(self.root, "it has a result")
        for op in self.root.walk():
            if op.name in (*_LOADS, *_STORES):
                self.buffer(_memref_of(op))
            elif op.name not in _OTHERS and op.dialect_name() not in ("arith", "math"):
                raise Unsupported(op)
        memrefs = list(self.arguments.values())
        for first, second in itertools.product(self.written, memrefs):
            if first is not second and not overlaps.are_apart(first, second):
                raise Unsupported(self.root, f"{_called(first)} may overlap {_called(second)}")
        self._visit_loop(self.root, {})
        if any(value.type == i1 for value in self.arguments.values()):
            raise Unsupported(self.root, "it uses an i1 from outside")
        self._check_order()
        for number, nest in enumerate(self.nests):
            self.body.add_ops(nest.stages(f"statement{number}"))
        return self.finish("nest")

    def _visit_loop(self, loop: Any, outer: Loops) -> None:
        start = self._bound(loop.lowerBoundMap, loop.lowerBoundOperands, outer)
        stop = self._bound(loop.upperBoundMap, loop.upperBoundOperands, outer)
        counter, *carried = loop.body.block.args
        var, step = f"i{len(self.known)}", loop.step.value.data
        self.known[counter] = start + symbol(var) * step
        loops = {**outer, var: ceildiv(stop - start, step)}
        if (count := loops[var].constant) is not None and count <= 0:
            raise Unsupported(loop, "a loop has no iterations")
        for inside, after, initial in zip(carried, loop.results, loop.inits, strict=True):
            if self._is_handed_on(initial, after):
                self.scratch[inside] = self.scratch[after] = self.scratch[initial]
                continue
            type_ = tir.buffer_type(outer.values(), dtype_for(inside.type, loop))
            self.body.add_op(alloc := tir.AllocOp(type_, name="carried"))
            self.scratch[inside] = self.scratch[after] = alloc.buffer, [*map(symbol, outer)]
            self._add_statement(loop, outer, initial, *self.scratch[inside])
        for op in loop.body.block.ops:
            if isinstance(op, affine.ForOp):
                self._visit_loop(op, loops)
            elif op.name in _STORES:
                self._add_statement(op, loops, op.operands[0], *self._element(op))
        last = terminator(loop.body.block)
        for inside, value in zip(carried, last.operands, strict=True):
            if self.scratch.get(value) is not self.scratch[inside]:
                self._add_statement(last, loops, value, *self.scratch[inside])

    def _is_handed_on(self, initial: SSAValue, after: OpResult) -> bool:
        """Whether an inner loop just continues with a value that the one around it carries."""
        block = after.op.parent
        assert block is not None
        if not isinstance(initial, BlockArgument) or initial.owner is not block:
            return False
        if initial not in self.scratch or not (initial.has_one_use() and after.has_one_use()):
            return False
        return terminator(block).operands[initial.index - 1] is after

    def _bound(self, map: Any, operands: Sequence[SSAValue], outer: Loops) -> Expr:
        first, *others = apply_map(map.data, self._all_symbolic(operands))
        if others or not first.symbols.isdisjoint(outer):
            raise Unsupported(self.root, "the loops do not cover a box")
        return first

    def _all_symbolic(self, values: Sequence[SSAValue]) -> list[Expr]:
        exprs = [expr for value in values if (expr := self.symbolic(value)) is not None]
        if len(exprs) < len(values):
            raise Unsupported(self.root, "an index is not affine")
        return exprs

    def _element(self, access: Any) -> tuple[SSAValue, list[Expr]]:
        indices = self._all_symbolic(access.indices)
        if access.name.startswith("affine."):
            indices = apply_map(access.map.data, indices)
        return self.buffer(access.memref), indices

    def _add_statement(
        self,
        op: Operation,
        loops: Loops,
        value: SSAValue,
        buffer: SSAValue,
        indices: Sequence[Expr],
    ) -> None:
        self.begin(loops)
        self.statement, self.target = op, buffer
        self.block.add_op(tir.StoreOp(self.value(value), buffer, self.place(buffer, indices)))
        nest = Nest(loops, self.block)
        if any(access.op.dynamic for access in nest.accesses):
            raise Unsupported(op, "an index may be out of bounds")
        if nest.others and not nest.spatial and nest.reduction is None:
            raise Unsupported(op, "each iteration needs what an earlier one wrote")
        self.nests.append(nest)

    def compute(self, value: SSAValue) -> SSAValue:
        if value in self.scratch:
            buffer, indices = self.scratch[value]
            if isinstance(value, BlockArgument) and buffer is not self.target:
                raise Unsupported(self.root, "a value that a loop carries is used along the way")
            return self.load(buffer, indices)
        op = value.owner
        if isinstance(op, Operation) and op.name in _LOADS and self.root.is_ancestor(op):
            if _memref_of(op) in self.written and not self._is_unchanged_since(op):
                name = _called(_memref_of(op))
                raise Unsupported(op, f"{name} changes between a load and its use")
            return self.load(*self._element(op))
        return super().compute(value)

    def _is_unchanged_since(self, load: Operation) -> bool:
        op = load.next_op
        while op is not None and op is not self.statement:
            if any(it.name in _STORES and _memref_of(it) is _memref_of(load) for it in op.walk()):
                return False
            op = op.next_op
        return op is not None

    def _check_order(self) -> None:
        """Each nest is to run whole before the next, so they may meet only within an iteration."""
        for first, second in itertools.combinations(self.nests, 2):
            shared = [var for var in first.loops if var in second.loops]
            for buffer in {store.buffer for store in (*first.stores, *second.stores)}:
                earlier, later = first.accesses_of(buffer), second.accesses_of(buffer)
                if not earlier or not later:
                    continue
                if not all(is_partitioned(earlier + later, var) for var in shared):
                    name = _called(self.arguments.get(buffer, buffer))
                    raise Unsupported(self.root, f"different iterations meet in {name}")
