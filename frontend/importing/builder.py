"""Where the ops of the model being imported go, and the symbols and requirements on its sizes."""

from __future__ import annotations

from collections.abc import Generator, Hashable
from contextlib import contextmanager
from contextvars import ContextVar

from xdsl.ir import Block, Operation, SSAValue

from ...dialects.dataflow import AssertOp
from ...dialects.relay import Requirement
from ...dialects.relay.requirements import Relation
from ...dialects.relay.types import ANONYMOUS_PREFIX
from ...dialects.symbolic import Expr, Ranges, as_expr, symbol
from ...dialects.text import set_location
from ...runtime.errors import SourceLocation, TenloomError

SIZES = Ranges(sizes=True)
"""All that is known of the symbols: none is negative."""

Origin = str | Expr | None
"""What elements are computed from: a model's input, a symbolic size, or a loop's iteration."""


class Builder:
    """Appends ops to a block. Within `with builder.active()`, values are computed through it."""

    def __init__(self) -> None:
        self.block = Block()
        self.placed: dict[Hashable, SSAValue] = {}
        """The values of known elements that have become ops in this block."""
        self.location: SourceLocation | None = None
        self.specializable: set[Origin] = set()
        """The inputs and sizes that the model may be compiled for one value of."""
        self.kept: set[Origin] = set()
        """The inputs that the model keeps between calls."""
        self.size_count = 0

    @contextmanager
    def active(self) -> Generator[Builder, None, None]:
        token = _ACTIVE.set(self)
        try:
            yield self
        finally:
            _ACTIVE.reset(token)

    @contextmanager
    def inside(self, block: Block) -> Generator[Block, None, None]:
        """Append to a nested block for a while."""
        outer = self.block, self.placed
        self.block, self.placed = block, {}
        try:
            yield block
        finally:
            self.block, self.placed = outer

    def insert(self, op: Operation) -> None:
        set_location(op, self.location)
        self.block.add_op(op)

    def add(self, op: Operation) -> SSAValue:
        """Insert an op, and give its result."""
        self.insert(op)
        return op.results[0]

    def fresh_size(self) -> Expr:
        """A symbol for a size that has no name in the model."""
        self.size_count += 1
        return symbol(f"{ANONYMOUS_PREFIX}{self.size_count - 1}")

    def size_names(self, first: int) -> set[str]:
        """The symbols made since `size_count` was `first`."""
        return {f"{ANONYMOUS_PREFIX}{number}" for number in range(first, self.size_count)}


_ACTIVE: ContextVar[Builder] = ContextVar("builder")


def builder() -> Builder:
    """The builder of the model being imported."""
    return _ACTIVE.get()


def require(left: Expr | int, relation: Relation, right: Expr | int, why: str) -> None:
    """Raise an error now if two sizes are not so related, or at run time if that is undecided."""
    requirement = Requirement(as_expr(left), relation, as_expr(right), why)
    match requirement.decide():
        case False:
            raise TenloomError(requirement.failure())
        case None if relation != ">=" or not SIZES.proves(requirement.left - right):
            builder().insert(AssertOp(requirement))
