"""Turning each outermost parallel loop into a function over a range of its iterations.

    scf.parallel (%i) = (%c0) to (%n) step (%c1) { ... uses %m ... }

becomes

    func.call @f.parallel(%c0, %n, %m) {tenloom.parallel} : (index, index, memref<?xf32>) -> ()

As a plain call it runs the loop serially. The attribute says that the range may be cut into
pieces that run at the same time.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

from xdsl.context import Context
from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    IndexType,
    MemRefType,
    ModuleOp,
    UnitAttr,
)
from xdsl.ir import Block, BlockArgument, Operation, Region, SSAValue
from xdsl.passes import ModulePass

from ...dialects.symbol_table import symbol_table
from ...passes.tir.structure import ancestors
from ...runtime.names import Names
from .editing import (
    defined_functions,
    insert_before,
    is_invariant,
    move_body,
    replace,
    terminator,
    viewed,
)
from .index_arithmetic import Index, IndexBuilder, as_index

PARALLEL = "tenloom.parallel"
GRAIN = "tenloom.grain"
"""On a parallel loop or call: the fewest iterations that are worth a thread."""
NOALIAS = "llvm.noalias"
_REPEATED = ("arith.constant", "vector.step", "vector.broadcast")


class OutlineParallelLoops(ModulePass):
    """Move each outermost scf.parallel without results into a function for the thread pool."""

    name = "outline-parallel-loops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        names = Names(symbol_table(op))
        for function in defined_functions(op):
            for loop in list(_outermost_parallel_loops(function)):
                name = names.fresh(f"{function.sym_name.data}.parallel")
                insert_before(function, _outline(_flatten(loop, function), name))


def _outermost_parallel_loops(parent: Operation) -> Iterator[Any]:
    for op in (op for region in parent.regions for block in region.blocks for op in block.ops):
        if op.name == "scf.parallel" and not op.results:
            yield op
        elif op.regions:
            yield from _outermost_parallel_loops(op)


def _flatten(loop: Any, function: func.FuncOp) -> scf.ForOp:
    """Replace a parallel loop by a serial one of step 1 over all its iterations."""
    build = IndexBuilder(function.body.blocks[0])
    build.anchor = loop
    lowers, uppers, steps = (
        [as_index(value) for value in values]
        for values in (loop.lowerBound, loop.upperBound, loop.step)
    )
    counts = [
        build.apply(arith.MaxSIOp, build.ceildiv(build.sub(upper, lower), step), 0)
        for lower, upper, step in zip(lowers, uppers, steps, strict=True)
    ]
    body = Block([scf.YieldOp()], arg_types=[IndexType()])
    zero, total, one = map(build.value, (0, reduce(build.mul, counts), 1))
    flat = scf.ForOp(zero, total, one, [], body)
    flat.attributes |= loop.attributes
    insert_before(loop, flat)

    build.anchor = terminator(body)
    positions = _delinearize(build, body.args[0], counts)
    indices = [
        build.value(build.add(lower, build.mul(position, step)))
        for lower, step, position in zip(lowers, steps, positions, strict=True)
    ]
    body.args[0].name_hint = loop.body.block.args[0].name_hint
    move_body(loop.body.block, indices, build.anchor)
    replace(loop)
    return flat


def _delinearize(build: IndexBuilder, flat: Index, counts: Sequence[Index]) -> list[Index]:
    positions: list[Index] = []
    for count in reversed(counts[1:]):
        # A loop without iterations never runs this, but the divisor must still be valid.
        divisor = count or 1
        positions.append(build.mod(flat, divisor))
        flat = build.floordiv(flat, divisor)
    return [flat, *reversed(positions)]


def _outline(loop: scf.ForOp, name: str) -> func.FuncOp:
    bounds = [loop.lb, loop.ub]
    entry = Block(arg_types=[IndexType(), IndexType()])
    entry.args[0].name_hint, entry.args[1].name_hint = "begin", "end"
    loop.operands = [*entry.args, loop.step]
    captured = _capture(loop, entry)

    call = insert_before(loop, func.CallOp(name, [*bounds, *captured], []))
    call.attributes[PARALLEL] = UnitAttr()
    if GRAIN in loop.attributes:
        call.attributes[GRAIN] = loop.attributes.pop(GRAIN)
    loop.detach()
    entry.add_ops([loop, func.ReturnOp()])
    function = func.FuncOp(name, (entry.arg_types, ()), Region(entry), "private")
    if any(unaliased := _unaliased(captured)):
        function.arg_attrs = ArrayAttr(
            DictionaryAttr({NOALIAS: UnitAttr()} if flag else {})
            for flag in (False, False, *unaliased)
        )
    return function


def _capture(loop: Operation, entry: Block) -> list[SSAValue]:
    """Make `loop` use arguments of `entry` for outer values, and copies for outer constants."""
    ops = list(loop.walk())
    blocks = {entry, *(block for op in ops for region in op.regions for block in region.blocks)}
    inner: dict[SSAValue, SSAValue] = {}
    captured: list[SSAValue] = []
    constants = _constants_around(loop)

    def bring_in(value: SSAValue) -> SSAValue:
        owner = value.owner
        # These are cheaper to repeat than to pass, and more use to LLVM when in view.
        if isinstance(owner, Operation) and (value in constants or owner.name in _REPEATED):
            copy = owner.clone({source: localize(source) for source in owner.operands})
            entry.add_op(copy)
            return copy.results[0]
        captured.append(value)
        argument = entry.insert_arg(value.type, len(entry.args))
        argument.name_hint = value.name_hint
        return argument

    def localize(value: SSAValue) -> SSAValue:
        owner = value.owner
        if (owner if isinstance(owner, Block) else owner.parent) in blocks:
            return value
        if value not in inner:
            inner[value] = bring_in(value)
        return inner[value]

    for op in ops:
        operands = tuple(op.operands)
        if (local := tuple(map(localize, operands))) != operands:
            op.operands = local
    return captured


def _constants_around(loop: Operation) -> set[SSAValue]:
    """What is computed from constants alone, ahead of `loop` in its function's first block."""
    function = next(it for it in ancestors(loop) if isinstance(it, func.FuncOp))
    found: set[SSAValue] = set()
    for op in function.body.blocks[0].ops:
        if is_invariant(op, found):
            found.add(op.results[0])
    return found


def _unaliased(values: Sequence[SSAValue]) -> list[bool]:
    """For each value, whether it is a memref that overlaps none of the others."""
    roots = [viewed(value) if isinstance(value.type, MemRefType) else None for value in values]
    if not all(root is None or _is_allocation(root) or _is_parameter(root) for root in roots):
        return [False] * len(values)
    counts = Counter(roots)
    return [
        root is not None and counts[root] == 1 and (_is_allocation(root) or is_noalias(root))
        for root in roots
    ]


def _is_allocation(value: SSAValue) -> bool:
    owner = value.owner
    return isinstance(owner, Operation) and owner.name in ("memref.alloc", "memref.alloca")


def _is_parameter(value: SSAValue) -> bool:
    block = value.owner
    is_entry = isinstance(block, Block) and block.prev_block is None
    return is_entry and isinstance(block.parent_op(), func.FuncOp)


def is_noalias(parameter: SSAValue) -> bool:
    """Whether a parameter of a `func.func` is marked `llvm.noalias`."""
    function = parameter.owner.parent_op()
    assert isinstance(parameter, BlockArgument) and isinstance(function, func.FuncOp)
    attributes = function.arg_attrs.data if function.arg_attrs else ()
    return parameter.index < len(attributes) and NOALIAS in attributes[parameter.index].data
