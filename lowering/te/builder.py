"""Statements of a kernel, written in order. Every way to write a kernel in Python ends here."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn, Self, TypeAlias, TypeVar

from xdsl.dialects import cf, scf
from xdsl.ir import Block, Operation, Region, SSAValue

from ...dialects import tir
from ...dialects.dtypes import is_float, is_unsigned
from ...dialects.symbolic import Expr, ExprLike, as_expr, fresh_name, symbol
from ...dialects.text import locate_at_caller
from ...runtime.errors import TenloomError
from .expr import Operand, PrimExpr, adapts, apply, as_prim, cast, coerce
from .gather import gather

OpT = TypeVar("OpT", bound=Operation)
Size: TypeAlias = "Operand | ExprLike"
Sizes: TypeAlias = "Size | Iterable[Size]"
Subscript: TypeAlias = "Operand | Sequence[Operand]"


def as_shape(shape: Sizes) -> tuple[Expr, ...]:
    """A shape from a sequence of sizes, or from one size. `64 / 2` counts as a size."""
    sizes = shape if isinstance(shape, Iterable) else [shape]
    return tuple(
        as_expr(int(size) if isinstance(size, float) and size.is_integer() else size)
        for size in sizes
    )


class Pointer(NamedTuple):
    """An argument of a call: the address of an element, through which all of `buffer` is used."""

    buffer: Buffer
    may_write: bool
    offset: Operand = 0


class Buffer:
    """A handle on a buffer. Subscripting it reads an element."""

    is_strided = False
    """Whether calls that are given its address are given its strides too."""

    def __init__(self, value: SSAValue, name: str) -> None:
        self.value = value
        self.name = name

    @property
    def extents(self) -> tuple[Expr, ...]:
        return tir.shape_of(self.value)

    @property
    def shape(self) -> tuple[Any, ...]:
        """An int for each fixed extent, and an expression for each symbolic one."""
        return tuple(PrimExpr(each) if each.symbols else int(each) for each in self.extents)

    @property
    def ndim(self) -> int:
        return len(self.extents)

    @property
    def dtype(self) -> str:
        return tir.buffer_dtype(self.value)

    @property
    def data(self) -> Self:
        """What another view of the same elements is declared with, which is the buffer itself."""
        return self

    @property
    def strides(self) -> list[PrimExpr]:
        """For each dimension, how many elements apart its rows lie once the kernel is lowered."""
        first = self.indices([0] * self.ndim)
        rows = (self.extents[dim + 1 :] for dim in range(self.ndim))
        return [apply(tir.StrideOp(self.value, first, sizes), "int64") for sizes in rows]

    def access_ptr(
        self,
        access_mask: str,
        ptr_type: str = "handle",
        *,
        offset: Operand = 0,
        extent: object = None,
    ) -> Pointer:
        """Its address, for a call that reads ("r"), writes ("w") or does both ("rw").

        `offset` counts elements. Pointers have no types, and the call may use all of the buffer.
        """
        if not isinstance(ptr_type, str):
            raise TenloomError(f"{ptr_type!r} is not a pointer's type", notes=["write offset=..."])
        if access_mask not in ("r", "w", "rw", "wr"):
            raise TenloomError(f"an access mask is 'r', 'w' or 'rw', not {access_mask!r}")
        return Pointer(self, "w" in access_mask, offset)

    def indices(self, subscript: Subscript) -> list[tir.Index]:
        """A subscript as one index for each dimension."""
        parts = list(subscript) if isinstance(subscript, Sequence) else [subscript]
        if len(parts) != self.ndim:
            raise TenloomError(f"'{self.name}' has {self.ndim} dimensions, not {len(parts)}")
        return [self._index(as_prim(part)) for part in parts]

    def unflatten(self, position: Operand) -> list[Operand]:
        """The indices of the element at `position` in row-major order."""
        rest, digits = as_prim(as_expr(position) if isinstance(position, int) else position), []
        for extent in reversed(self.shape[1:]):
            rest, digits = rest // extent, [rest % extent, *digits]
        return [rest, *digits] if self.ndim else []

    def _index(self, index: PrimExpr) -> tir.Index:
        if is_float(index.dtype) or index.dtype == "bool":
            raise TenloomError(f"an index of '{self.name}' must be an integer, not {index.dtype}")
        if (expr := index.symbolic) is not None:
            return expr
        return cast(index, "int64").value if is_unsigned(index.dtype) else index.value

    def __getitem__(self, subscript: Subscript) -> PrimExpr:
        return apply(tir.LoadOp(self.value, self.indices(subscript)), self.dtype)

    def __call__(self, *indices: Operand) -> PrimExpr:
        return self[indices]

    def __iter__(self) -> NoReturn:
        raise TenloomError(f"cannot iterate over '{self.name}': it has no elements until it runs")


class KernelBuilder:
    """Appends statements to a block. An expression is computed where a statement uses it."""

    def __init__(
        self, block: Block | None = None, symbols: Iterable[str] = (), suffix: str = ""
    ) -> None:
        self.block = Block() if block is None else block
        self.symbols = set(symbols)
        """The symbols in scope, which new ones must not hide."""
        self._suffix = suffix
        """Sets new symbols apart where the sizes in scope are not all known yet."""

    def insert(self, op: OpT) -> OpT:
        self.block.add_op(locate_at_caller(op))
        return op

    def declare(self, hint: str) -> str:
        """A name for a new symbol in the current scope."""
        name = fresh_name(hint + self._suffix, self.symbols)
        self.symbols.add(name)
        return name

    @contextmanager
    def inside(self, block: Block) -> Generator[None]:
        """Write into `block`, as a scope of its own."""
        outer = self.block, self.symbols
        self.block, self.symbols = block, set(self.symbols)
        try:
            yield
        finally:
            self.block, self.symbols = outer

    def let(self, operand: Operand) -> PrimExpr:
        """Compute a value now, so that later stores do not change it."""
        expr = as_prim(operand)
        if isinstance(expr.content, Expr) or expr.literal is not None or expr.conditions:
            return expr
        return PrimExpr(gather([expr.value], self.block)[0], expr.dtype)

    def size(self, operand: Operand, hint: str = "size") -> Expr:
        """An integer as a symbolic one, with a new symbol if it depends on data."""
        expr = as_prim(operand)
        if expr.symbolic is not None:
            return expr.symbolic
        if is_float(expr.dtype):
            raise TenloomError(f"expected an integer, not {expr.dtype}")
        value = self.let(cast(expr, "int64") if is_unsigned(expr.dtype) else expr).value
        name = self.declare(hint)
        self.insert(tir.BindOp(name, *gather([value], self.block)))
        return symbol(name)

    def alloc(
        self, shape: Sizes, dtype: str, name: str = "scratch", scope: str = "global"
    ) -> Buffer:
        op = self.insert(tir.AllocOp(tir.buffer_type(as_shape(shape), dtype), scope, name))
        return Buffer(op.buffer, name)

    def store(self, buffer: Buffer, subscript: Subscript, value: Operand) -> None:
        self.store_all([(buffer, subscript, value)])

    def store_all(self, stores: Sequence[tuple[Buffer, Subscript, Operand]]) -> None:
        """Compute every value and index, and only then store them."""
        rows: list[list[tir.Index]] = []
        for buffer, subscript, value in stores:
            dtype = as_prim(value).dtype
            if dtype != buffer.dtype and not adapts(value):
                raise TenloomError(
                    f"cannot store {dtype} in '{buffer.name}', which holds {buffer.dtype}",
                    notes=[f'convert the value with .astype("{buffer.dtype}")'],
                )
            rows.append([coerce(value, buffer.dtype).value, *buffer.indices(subscript)])
        detached = [each for row in rows for each in row if isinstance(each, SSAValue)]
        placed = dict(zip(detached, gather(detached, self.block), strict=True))
        for (buffer, _, _), (element, *indices) in zip(stores, rows, strict=True):
            assert isinstance(element, SSAValue)
            indices = [index if isinstance(index, Expr) else placed[index] for index in indices]
            self.insert(tir.StoreOp(placed[element], buffer.value, indices))

    def check(self, condition: Operand, message: str) -> None:
        """Stop the kernel with an error unless `condition` holds."""
        self.insert(cf.AssertOp(self._condition(condition), message))

    @contextmanager
    def loop(
        self, extent: Operand, name: str = "i", kind: tir.LoopKind = "serial", start: Operand = 0
    ) -> Generator[PrimExpr]:
        """Loop `extent` times, counting from `start`."""
        first, count = self.size(start, "start"), self.size(extent, "extent")
        var = fresh_name(name + self._suffix, self.symbols | count.symbols)
        op = self.insert(tir.ForOp(var, count, kind=kind))
        with self.inside(op.body):
            self.symbols.add(op.var)
            yield PrimExpr(symbol(op.var) + first)

    @contextmanager
    def if_(self, condition: Operand) -> Generator[None]:
        body = Block()
        self.insert(scf.IfOp(self._condition(condition), [], Region(body), Region()))
        with self.inside(body):
            yield
        body.add_op(scf.YieldOp())

    @contextmanager
    def else_(self) -> Generator[None]:
        """The other branch of the `if_` that has just ended."""
        branch = self.block.last_op
        if not isinstance(branch, scf.IfOp) or branch.false_region.blocks:
            raise TenloomError("an else must come straight after its if")
        branch.false_region.add_block(body := Block())
        with self.inside(body):
            yield
        body.add_op(scf.YieldOp())

    @contextmanager
    def while_(self, condition: Operand) -> Generator[None]:
        """Loop while `condition`, which is computed anew before each iteration."""
        before, body = Block(), Block()
        self.insert(scf.WhileOp([], [], Region(before), Region(body)))
        with self.inside(before):
            self.insert(scf.ConditionOp(self._condition(condition)))
        with self.inside(body):
            yield
        body.add_op(scf.YieldOp())

    def _condition(self, condition: Operand) -> SSAValue:
        return gather([cast(condition, "bool").value], self.block)[0]
