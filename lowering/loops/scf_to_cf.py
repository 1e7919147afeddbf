"""Lowering structured control flow to branches, in time linear in the size of a function."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from xdsl.context import Context
from xdsl.dialects import arith, cf, scf
from xdsl.dialects.builtin import IndexType, IntegerAttr, ModuleOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass

from ...dialects.text import error_at
from ...dialects.upstream.arith import CmpiOp
from ...dialects.upstream.llvm import LOOP_ANNOTATION, LoopAnnotationAttr
from ...dialects.upstream.scf import UnsignedForOp
from .editing import defined_functions, device_functions, integer_constant, substitute, terminator
from .polling import POLL, mark_polls

Values = Sequence[SSAValue]

MAX_UNROLLED = 4096
"""How many copies of a body the annotations of a loop nest may ask LLVM for."""

_NO_WRAP = arith.IntegerOverflowAttr([arith.IntegerOverflowFlag.NSW])
_MAY_WRAP = arith.IntegerOverflowAttr("none")


class ScfToCf(ModulePass):
    """Lower scf to blocks and branches; a parallel loop that is still there runs serially."""

    name = "scf-to-cf"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in defined_functions(op):
            mark_polls(function)
        for function in [*defined_functions(op), *device_functions(op)]:
            for block in list(function.body.blocks):
                if any(op.name in _LOWERINGS for op in block.ops):
                    _Flattener(block).refill()


class _Flattener:
    """Moves ops one by one to the end of `block`, which advances as control flow is laid out."""

    def __init__(self, block: Block) -> None:
        self.block = block
        self.copies = 1

    def refill(self) -> None:
        ops = list(self.block.ops)
        for op in ops:
            op.detach()
        for op in ops:
            self.add(op)

    def add(self, op: Operation) -> Operation:
        if lower := _LOWERINGS.get(op.name):
            substitute(op.results, lower(self, op))
            op.drop_all_references()
        else:
            self.block.add_op(op)
        return op

    def inline(self, body: Block, arguments: Values = ()) -> Operation:
        """Lay out a block up to its terminator, which is given back."""
        substitute(body.args, arguments)
        *ops, last = body.ops
        for op in ops:
            op.detach()
            self.add(op)
        return last

    def enter(self, block: Block) -> Values:
        assert self.block.parent is not None
        self.block.parent.insert_block_after(block, self.block)
        self.block = block
        return block.args

    def jump(self, target: Block, values: Values = ()) -> Operation:
        return self.add(cf.BranchOp.create(operands=values, successors=[target]))

    def branch(self, condition: SSAValue, then: Block, otherwise: Block) -> None:
        self.add(cf.ConditionalBranchOp(condition, then, (), otherwise, ()))

    def loop(
        self,
        op: Operation,
        bounds: Values,
        initial: Values,
        body: Callable[[SSAValue, Values], Values],
    ) -> Values:
        """A counted loop. `body` maps the counter and the carried values to the next ones."""
        lower, upper, step = bounds
        is_unsigned = isinstance(op, UnsignedForOp)
        constant = integer_constant(step)
        if constant == 0 or (constant is not None and constant < 0 and not is_unsigned):
            raise error_at(op, f"the step of a loop must be positive, not {constant}")
        header = Block(arg_types=[value.type for value in (lower, *initial)])
        inside, after = Block(), Block()
        self.jump(header, [lower, *initial])
        counter, *carried = self.enter(header)
        below = CmpiOp(counter, upper, "ult" if is_unsigned else "slt")
        self.branch(self.add(below).results[0], inside, after)
        self.enter(inside)
        with self.unrolling(op, () if is_unsigned else bounds):
            updated = body(counter, carried)
        flags = _MAY_WRAP if is_unsigned else _NO_WRAP
        advanced = self.add(arith.AddiOp(counter, step, overflow=flags)).results[0]
        _annotate(self.jump(header, [advanced, *updated]), op)
        self.enter(after)
        return carried

    @contextmanager
    def unrolling(self, loop: Operation, bounds: Values = ()) -> Iterator[None]:
        outer = self.copies
        self.copies *= _unroll_factor(loop, bounds)
        if self.copies > MAX_UNROLLED:
            message = f"unrolling makes {self.copies} copies, and the limit is {MAX_UNROLLED}"
            raise error_at(loop, message, "unroll by a count, or unroll fewer loops")
        yield
        self.copies = outer

    def select(
        self,
        cases: Sequence[tuple[Callable[[], SSAValue], Region]],
        default: Region,
        types: Sequence[Attribute],
    ) -> Values:
        """Run the region of the first condition that holds, or else `default`."""
        after = Block(arg_types=types)
        for condition, region in cases:
            taken, otherwise = Block(), Block()
            self.branch(condition(), taken, otherwise)
            self.enter(taken)
            self.jump(after, self.inline(region.block).operands)
            self.enter(otherwise)
        self.jump(after, self.inline(default.block).operands if default.blocks else ())
        return self.enter(after)


def _unroll_factor(loop: Operation, bounds: Values) -> int:
    annotation = loop.attributes.get(LOOP_ANNOTATION)
    if not isinstance(annotation, LoopAnnotationAttr):
        return 1
    known = [number for bound in bounds if (number := integer_constant(bound)) is not None]
    count = annotation.unroll.option("count") or 1
    if len(known) < 3:
        return count
    lower, upper, step = known
    trips = max(-((lower - upper) // step), 1)
    return trips if annotation.unroll.option("full") else min(count, trips)


def _annotate(back_edge: Operation, loop: Operation) -> None:
    for name in (LOOP_ANNOTATION, POLL):
        if name in loop.attributes:
            back_edge.attributes[name] = loop.attributes[name]


def _lower_for(flat: _Flattener, op: scf.ForOp) -> Values:
    def body(counter: SSAValue, carried: Values) -> Values:
        return flat.inline(op.body.block, [counter, *carried]).operands

    return flat.loop(op, op.operands[:3], op.iter_args, body)


def _lower_parallel(flat: _Flattener, op: Any) -> Values:
    bounds = list(zip(op.lowerBound, op.upperBound, op.step, strict=True))

    def nest(counters: Values, totals: Values) -> Values:
        if len(counters) < len(bounds):
            return flat.loop(
                op, bounds[len(counters)], totals, lambda i, inner: nest([*counters, i], inner)
            )
        reduce = flat.inline(op.body.block, counters)
        return [
            flat.inline(region.block, [total, value]).operands[0]
            for region, total, value in zip(reduce.regions, totals, reduce.operands, strict=True)
        ]

    return nest([], op.initVals)


def _lower_if(flat: _Flattener, op: scf.IfOp) -> Values:
    _require_yields(op)
    return flat.select([(lambda: op.cond, op.true_region)], op.false_region, op.result_types)


def _lower_index_switch(flat: _Flattener, op: scf.IndexSwitchOp) -> Values:
    def equals(case: int) -> Callable[[], SSAValue]:
        constant = arith.ConstantOp(IntegerAttr(case, IndexType()))
        return lambda: flat.add(CmpiOp(op.arg, flat.add(constant), "eq")).results[0]

    cases = list(zip(map(equals, op.cases.iter_values()), op.case_regions, strict=True))
    return flat.select(cases, op.default_region, op.result_types)


def _lower_while(flat: _Flattener, op: scf.WhileOp) -> Values:
    before, after = op.before_region.block, op.after_region.block
    condition, last = terminator(before), terminator(after)
    if not isinstance(condition, scf.ConditionOp) or condition.args.types != op.result_types:
        raise error_at(op, "the first region must end in an scf.condition of the result types")
    if not isinstance(last, scf.YieldOp) or last.operand_types != op.operand_types:
        raise error_at(op, "the second region must end in an scf.yield of the operand types")
    header, inside, done = Block(arg_types=op.operand_types), Block(), Block()
    flat.jump(header, op.operands)
    holds, *forwarded = flat.inline(before, flat.enter(header)).operands
    flat.branch(holds, inside, done)
    flat.enter(inside)
    with flat.unrolling(op):
        _annotate(flat.jump(header, flat.inline(after, forwarded).operands), op)
    flat.enter(done)
    return forwarded


def _lower_execute_region(flat: _Flattener, op: scf.ExecuteRegionOp) -> Values:
    _require_yields(op)
    after, blocks = Block(arg_types=op.result_types), list(op.region.blocks)
    flat.jump(blocks[0])
    for block in blocks:
        flat.enter(op.region.detach_block(block))
        flat.refill()
        if isinstance(last := terminator(flat.block), scf.YieldOp):
            flat.block.detach_op(last)
            flat.jump(after, last.operands)
            last.drop_all_references()
    return flat.enter(after)


def _require_yields(op: Operation) -> None:
    for region in op.regions:
        exits = [block.last_op for block in region.blocks if isinstance(block.last_op, scf.YieldOp)]
        yielded = {exit.operand_types for exit in exits} or {()}
        if yielded != {op.result_types}:
            raise error_at(op, "each region must yield values of the result types")


_LOWERINGS: dict[str, Callable[[_Flattener, Any], Values]] = {
    "scf.for": _lower_for,
    "scf.parallel": _lower_parallel,
    "scf.if": _lower_if,
    "scf.index_switch": _lower_index_switch,
    "scf.while": _lower_while,
    "scf.execute_region": _lower_execute_region,
}
