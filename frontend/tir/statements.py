"""The statements of a kernel as a tree, for passes that are written as in TVM.

A statement is a handle on ops that nothing changes. A new one holds detached copies.
"""

from __future__ import annotations

import enum
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self, TypeVar

from xdsl.dialects import scf
from xdsl.ir import Block as Body
from xdsl.ir import Operation, SSAValue

from ...dialects import tir
from ...dialects.dtypes import dtype_of
from ...dialects.symbolic import Expr, as_expr, symbol
from ...dialects.text import locate_at_caller
from ...dialects.tir import scope
from ...lowering import te
from ...runtime.callers import as_list, misuse, require_function, unexpected
from ..handles.integers import FixedSize

OpT = TypeVar("OpT", bound=Operation)


class ForKind(enum.IntEnum):
    SERIAL = 0
    PARALLEL = 1
    VECTORIZED = 2
    UNROLLED = 3
    THREAD_BINDING = 4


_KINDS: list[tir.LoopKind] = ["serial", "parallel", "vectorized", "unrolled"]


class _LoopVar(te.PrimExpr):
    @property
    def name(self) -> str:
        return str(self.content)


def _size(expr: Expr) -> Any:
    return te.PrimExpr(expr) if expr.constant is None else FixedSize(expr.constant)


class Stmt:
    """A run of ops: those of one statement, after any that compute its scalars."""

    ops: Sequence[Operation]

    @classmethod
    def of(cls, ops: Iterable[Operation]) -> Self:
        handle = object.__new__(cls)
        handle.ops = list(ops)
        return handle

    def _op(self, kind: type[OpT]) -> OpT:
        op = self.ops[-1]
        assert isinstance(op, kind)
        return op

    def copies(self, values: dict[SSAValue, SSAValue] | None = None) -> list[Operation]:
        values = {} if values is None else values
        return [op.clone(values) for op in self.ops]

    def same_as(self, other: object) -> bool:
        return self == other

    def __eq__(self, other: object) -> bool:
        return (
            type(other) is type(self)
            and isinstance(other, Stmt)
            and self.ops[-1:] == other.ops[-1:]
        )

    def __hash__(self) -> int:
        return hash(tuple(self.ops[-1:]))

    def __repr__(self) -> str:
        return "\n".join(map(str, self.ops))


class SeqStmt(Stmt):
    """Statements in order, and the buffers that they share."""

    def __init__(self, seq: Iterable[Stmt]) -> None:
        values: dict[SSAValue, SSAValue] = {}
        self.ops = [op for it in as_list(seq, "statements") for op in _checked(it).copies(values)]

    @property
    def seq(self) -> list[Stmt]:
        return [statement_of(run) for run in _runs(self.ops) if _is_statement(run[-1])]


class For(Stmt):
    """A loop. It counts from zero, so another `min` is added to the variable in the body."""

    min = FixedSize(0)

    def __init__(self, loop_var: te.PrimExpr, min: Any, extent: Any, kind: int, body: Stmt) -> None:
        if (name := as_expr(loop_var).name) is None or kind not in range(len(_KINDS)):
            raise misuse("a loop takes a variable and a ForKind", "bind threads with a Schedule")
        ops = substitute(body, {loop_var: loop_var + min}).ops
        self.ops = [locate_at_caller(tir.ForOp(name, as_expr(extent), ops, _KINDS[kind]))]

    @property
    def loop_var(self) -> te.PrimExpr:
        return _LoopVar(symbol(self._op(tir.ForOp).var))

    @property
    def extent(self) -> Any:
        return _size(self._op(tir.ForOp).extent)

    @property
    def kind(self) -> ForKind:
        kind = self._op(tir.ForOp).kind
        return ForKind(_KINDS.index(kind)) if kind in _KINDS else ForKind.THREAD_BINDING

    @property
    def body(self) -> Stmt:
        return statement_of(self._op(tir.ForOp).body.ops)


class Block(Stmt):
    """A block, with its bindings."""

    @property
    def name_hint(self) -> str:
        return self._op(tir.BlockOp).label

    @property
    def body(self) -> Stmt:
        return statement_of(self._op(tir.BlockOp).body.ops)


class IfThenElse(Stmt):
    """A choice between statements."""


class _Access(Stmt):
    @property
    def buffer(self) -> te.Buffer:
        value = self._op(tir.AccessOp).buffer
        return te.Buffer(value, value.name_hint or "buffer")

    @property
    def indices(self) -> list[Any]:
        indices = self._op(tir.AccessOp).indices
        return [
            _size(it) if isinstance(it, Expr) else te.PrimExpr(it, dtype_of(it.type))
            for it in indices
        ]


class BufferStore(_Access):
    """A write of one element."""


class BufferLoad(_Access):
    """A read of one element. It can be visited, but not replaced."""


_KINDS_OF_OP: dict[type[Operation], type[Stmt]] = {
    tir.ForOp: For,
    tir.BlockOp: Block,
    tir.StoreOp: BufferStore,
    tir.LoadOp: BufferLoad,
    scf.IfOp: IfThenElse,
}


def _is_statement(op: Operation) -> bool:
    return type(op) in _KINDS_OF_OP and not op.results


def _is_scalar(op: Operation) -> bool:
    return bool(op.results) and not isinstance(op, tir.AllocOp)


def _runs(ops: Sequence[Operation]) -> list[list[Operation]]:
    """Each op alone, but a store or an `if` after the scalars that are computed just for it.

    So a statement that is moved or repeated takes its loads along.
    """
    users: defaultdict[object, set[Operation]] = defaultdict(set)
    for op in ops:
        for value in (it for inner in op.walk() for it in inner.operands):
            users[value.owner].add(op)
    runs: list[list[Operation]] = []
    run: list[Operation] = []
    for op in reversed(ops):
        if _is_scalar(op) and users[op] and users[op].issubset(run):
            run.insert(0, op)
            continue
        runs.append([op])
        if op.regions or not _is_scalar(op):
            run = runs[-1] if isinstance(op, tir.StoreOp | scf.IfOp) and not op.results else []
    return runs[::-1]


def _checked(stmt: object) -> Stmt:
    if not isinstance(stmt, Stmt):
        raise unexpected(stmt, "a statement")
    return stmt


def statement_of(ops: Iterable[Operation]) -> Stmt:
    """The handle on a run of ops: that on its statement if it has one and allocates nothing."""
    listed = list(ops)
    if listed and all(map(_is_scalar, listed[:-1])) and _is_statement(listed[-1]):
        return _KINDS_OF_OP[type(listed[-1])].of(listed)
    return SeqStmt.of(listed)


def post_order_visit(stmt: Stmt, fvisit: Callable[[Stmt], object]) -> None:
    """Call `fvisit` on each loop, block, `if`, load and store, after those inside it."""
    require_function(fvisit, "the visitor")
    for root in _checked(stmt).ops:
        for op in root.walk(region_first=True):
            if type(op) in _KINDS_OF_OP:
                fvisit(_KINDS_OF_OP[type(op)].of([op]))


def substitute(node: Stmt, vmap: Mapping[Any, Any]) -> Stmt:
    """A statement with symbolic integers in place of loop variables or sizes."""
    sizes = {str(as_expr(key)): as_expr(value) for key, value in vmap.items()}
    ops = _checked(node).copies()
    for op in ops:
        scope.substitute(op, sizes)
    return statement_of(ops)


Callback = Callable[[Stmt], Stmt | None] | None


def ir_transform(
    stmt: Stmt, preorder: Callback, postorder: Callback, only_enable: Sequence[str] | None = None
) -> Stmt:
    """`stmt` with each statement replaced by what a callback gives for it, unless that is None.

    What `preorder` replaces is not entered. `only_enable` holds names such as "tir.For".
    """
    known = {
        f"tir.{kind.__name__}": op for op, kind in _KINDS_OF_OP.items() if kind is not BufferLoad
    }
    if unknown := [name for name in only_enable or () if name not in known]:
        raise misuse(f"cannot replace a '{unknown[0]}'", f"the statements are {', '.join(known)}")
    enabled = {known[name] for name in only_enable or known}

    def ask(callback: Callback, run: list[Operation]) -> list[Operation] | None:
        if callback is None or type(run[-1]) not in enabled or run[-1].results:
            return None
        new = callback(statement_of(run))
        return None if new is None else list(_checked(new).ops)

    def visit(run: list[Operation]) -> list[Operation]:
        if (replaced := ask(preorder, run)) is not None:
            return replaced
        old = [list(region.ops) if region.blocks else None for region in run[-1].regions]
        new = [ops and visit_all(ops) for ops in old]
        if new != old:
            run = [*run[:-1], _with_bodies(run[-1], new)]
        return run if (replaced := ask(postorder, run)) is None else replaced

    def visit_all(ops: Sequence[Operation]) -> list[Operation]:
        runs = _runs(ops)
        new = list(map(visit, runs))
        return list(ops) if new == runs else [op for run in new for op in run]

    ops = visit_all(_checked(stmt).ops)
    return stmt if ops == stmt.ops else statement_of(SeqStmt.of(ops).copies())


def _with_bodies(op: Operation, bodies: Sequence[list[Operation] | None]) -> Operation:
    new = op.clone_without_regions()
    for old, region, ops in zip(op.regions, new.regions, bodies, strict=True):
        if ops is not None:
            region.add_block(block := Body(arg_types=old.block.arg_types))
            arguments: dict[SSAValue, SSAValue] = dict(zip(old.block.args, block.args, strict=True))
            block.add_ops(SeqStmt.of(ops).copies(arguments))
    return new
