"""Control flow on values: a branch is `relay.if`, and a loop a function that calls itself last."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from xdsl.ir import Block, Region, SSAValue

from ...dialects.relay import (
    ANY,
    ApplyOp,
    FnOp,
    IfOp,
    ItemOp,
    ReturnOp,
    Tensor,
    TupleOp,
    YieldOp,
    function_type,
    tuple_type,
)
from ...dialects.symbolic import Expr
from ...runtime.errors import TenloomError
from .arrays import full, maximum, narrow, pad, reshape, stack
from .builder import builder
from .values import UndecidedError, Value, apply, constant, joined_value

# Unrolled iterations fold and fuse, but each is compiled on its own. An estimate.
MAX_UNROLLED_ITERATIONS = 8
_INDEX = Tensor((), "int64")


@dataclass(frozen=True)
class Step:
    """What one iteration gives: the next state, rows of the scanned results, whether to go on."""

    carried: Sequence[Value]
    scanned: Sequence[Value] = ()
    proceed: Value = field(default_factory=lambda: constant(True))


Body = Callable[[Value, Sequence[Value]], Step]
"""Converts an iteration, given its number and the state."""


def branch(condition: Value, *branches: Callable[[], Sequence[Value]]) -> list[Value]:
    """The results of the first branch if the scalar `condition` holds, and else of the second."""
    blocks, results, first_local = [Block(), Block()], [], builder().size_count
    for block, convert in zip(blocks, branches, strict=True):
        with builder().inside(block):
            results.append(_tensors(convert()))
            builder().insert(YieldOp(_tuple(results[-1])))
    pairs = list(zip(*results, strict=True))
    if any(then.ndim != otherwise.ndim for then, otherwise in pairs):
        raise UndecidedError(condition.origins, "the condition of branches that differ in rank")
    types = [_join(then.tensor, otherwise.tensor, first_local) for then, otherwise in pairs]
    then, otherwise = map(Region, blocks)
    op = IfOp(condition.ssa(), then, otherwise, tuple_type(it.type for it in types))
    return _fields(builder().add(op), len(types))


def loop(
    count: Value | None, initial: Sequence[Value], body: Body, proceed: Value | None = None
) -> list[Value]:
    """Run `body` at most `count` times, and while told to go on.

    The results are the last state, and then each scanned result with its rows stacked. A few
    iterations are unrolled if they are certain to run.
    """
    step, steps = Step(initial, (), proceed or constant(True)), []
    known = count.item() if count is not None and count.is_constant else 0
    while len(steps) < known <= MAX_UNROLLED_ITERATIONS and _holds(step.proceed):
        step = body(constant(len(steps), "int64"), step.carried)
        steps.append(step)
    stacks = [stack(rows) for rows in zip(*(it.scanned for it in steps), strict=True)]
    if steps and (len(steps) == known or step.proceed.is_constant):
        return [*step.carried, *stacks]
    return _Recursion(count, body, step, len(steps), stacks).emit()


def _holds(condition: Value) -> bool:
    return condition.is_constant and bool(condition.item())


class _Recursion:
    """A function of the iteration's number, the condition, the state and the scanned rows.

    Each row is scattered into a tensor with room for it, which bufferisation does in place. If the
    `length` of the loop is not known before it starts, that tensor grows, and is cut at the end.
    """

    def __init__(
        self, count: Value | None, body: Body, start: Step, index: int, stacks: Sequence[Value]
    ) -> None:
        self.count, self.body = count, body
        self.first_local = builder().size_count
        state = _tensors(start.carried)
        self.state_types, trial = self._settled_types([value.tensor for value in state])
        self.runs_to_count = _holds(start.proceed) and _holds(trial.proceed)
        rows = [_join(row.tensor, row.tensor, self.first_local) for row in trial.scanned]
        if any(ANY in row.shape for row in rows):
            raise TenloomError("the shape of a scanned result may change between iterations")
        self.length = None
        if self.runs_to_count and count is not None and count.data is not None:
            (self.length,) = maximum(count, 0).sizes()
        room = 0 if self.length is None else self.length
        stacks = stacks or [full([room, *row.shape], 0, row.dtype) for row in rows]
        self.arguments = [constant(index, "int64"), start.proceed, *state, *stacks]
        room = ANY if self.length is None else self.length
        self.results = [*self.state_types, *(Tensor([room, *it.shape], it.dtype) for it in rows)]
        self.result_type = tuple_type(tensor.type for tensor in (_INDEX, *self.results))

    def _settled_types(self, types: list[Tensor]) -> tuple[list[Tensor], Step]:
        """Convert the body on trial, with `?` for each size that changes, until no more do."""
        while True:
            with builder().inside(Block(arg_types=[it.type for it in (_INDEX, *types)])) as block:
                index, *state = map(joined_value, block.args)
                step = self.body(index, state)
            pairs = zip(types, _tensors(step.carried), strict=True)
            joined = [_join(before, after.tensor, self.first_local) for before, after in pairs]
            if joined == types:
                return types, step
            types = joined

    def emit(self) -> list[Value]:
        types = [it.type for it in (_INDEX, Tensor((), "bool"), *self.results)]
        block = Block(arg_types=[*types, function_type(types, self.result_type)])
        with builder().inside(block):
            builder().insert(ReturnOp(self._iteration(block.args[:-1], block.args[-1])))
        names = ["index", "proceed", *(f"state{i}" for i in range(len(self.results)))]
        function = builder().add(FnOp(Region(block), names, self.result_type))
        index, *results = _fields(self._call(function, self.arguments), 1 + len(self.results))
        state, stacks = results[: len(self.state_types)], results[len(self.state_types) :]
        if stacks and self.length is None:
            (length,) = index.bound_sizes()
            stacks = [narrow(rows, 0, 0, length) for rows in stacks]
        return [*state, *stacks]

    def _iteration(self, params: Sequence[SSAValue], itself: SSAValue) -> SSAValue:
        index, proceed, *results = map(joined_value, params)
        state, stacks = results[: len(self.state_types)], results[len(self.state_types) :]

        def advance() -> SSAValue:
            step, place = self.body(index, state), reshape(index, [1])
            pairs = zip(stacks, step.scanned, strict=True)
            filled = [apply("scatter_nd", rows, place, row) for rows, row in pairs]
            return self._call(itself, [index + 1, step.proceed, *step.carried, *filled])

        def grow() -> SSAValue:
            # Doubling the room keeps all the copying linear in the number of rows.
            widths = [(0, stacks[0].shape[0] + 1)]
            grown = [pad(rows, widths + [(0, 0)] * (rows.ndim - 1)) for rows in stacks]
            return self._call(itself, [index, proceed, *state, *grown])

        def advance_or_grow() -> SSAValue:
            return self._choose(index < stacks[0].shape[0], advance, grow)

        return self._choose(
            proceed if self.count is None else proceed & (index < self.count),
            advance_or_grow if stacks and self.length is None else advance,
            lambda: _tuple([index, *results]),
        )

    def _choose(self, condition: Value, *branches: Callable[[], SSAValue]) -> SSAValue:
        """An `if` that ends the iteration, so that a call which ends a branch is a jump."""
        blocks = [Block(), Block()]
        for block, convert in zip(blocks, branches, strict=True):
            with builder().inside(block):
                builder().insert(YieldOp(convert()))
        then, otherwise = map(Region, blocks)
        return builder().add(IfOp(condition.ssa(), then, otherwise, self.result_type))

    def _call(self, function: SSAValue, arguments: Sequence[Value]) -> SSAValue:
        operands = [argument.ssa() for argument in arguments]
        return builder().add(ApplyOp(function, operands, self.result_type))


def _tensors(values: Sequence[object]) -> list[Value]:
    tensors = [value for value in values if isinstance(value, Value)]
    if len(tensors) < len(values):
        raise TenloomError("only tensors can pass through a branch or a loop at run time")
    return tensors


def _tuple(values: Sequence[Value]) -> SSAValue:
    return builder().add(TupleOp([value.ssa() for value in values]))


def _fields(source: SSAValue, count: int) -> list[Value]:
    return [joined_value(builder().add(ItemOp(source, index))) for index in range(count)]


def _join(first: Tensor, second: Tensor, first_local: int) -> Tensor:
    """A type that covers both, without the symbols that were made from `first_local` on."""
    if first.dtype != second.dtype or first.ndim != second.ndim:
        raise TenloomError(f"a value is {first} on one path and {second} on another")
    local = builder().size_names(first_local)

    def joined(size: Expr, other: Expr) -> Expr:
        return size if size == other and local.isdisjoint(size.symbols) else ANY

    return Tensor(map(joined, first.shape, second.shape), first.dtype)
