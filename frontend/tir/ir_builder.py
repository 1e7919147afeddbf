"""`tir.ir_builder`: a kernel's statements, written one by one from running Python."""

from __future__ import annotations

import itertools
from collections.abc import Generator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from numpy.typing import DTypeLike
from xdsl.ir import Block, SSAValue

from ...dialects import tir
from ...dialects.dtypes import canonical_dtype
from ...dialects.symbolic import dense_strides, maximum
from ...dialects.text import verify
from ...dialects.tir import scope
from ...lowering import te
from ...lowering.te.builder import Sizes, Subscript
from ...lowering.te.gather import gather
from ...passes.tir.structure import find_all
from ...runtime.callers import misuse

_KINDS: dict[str, tir.LoopKind] = {
    "serial": "serial",
    "parallel": "parallel",
    "vectorize": "vectorized",
    "unroll": "unrolled",
}
_SERIAL_NUMBERS = itertools.count()


def _computing(value: object) -> Block:
    """The ops that an expression still needs. Anything else needs none."""
    block = Block()
    if isinstance(value, te.PrimExpr):
        gather([value.value], block)
    return block


@dataclass(frozen=True)
class Statements:
    """What a builder has written: the body of a `te.extern` or a `PrimFunc`."""

    block: Block

    @staticmethod
    def accepts(body: object) -> bool:
        """Whether `body` is statements, or an expression that has a call still to make."""
        return isinstance(body, Statements) or bool(find_all(_computing(body), tir.CallOp))

    @staticmethod
    def of(body: object) -> Statements:
        if not Statements.accepts(body):
            raise misuse(f"expected the result of an IR builder's get(), not {body!r}")
        return body if isinstance(body, Statements) else Statements(_computing(body))

    def append_to(self, block: Block, buffers: Mapping[SSAValue, SSAValue] | None = None) -> None:
        copies = dict(buffers or {})
        block.add_ops([op.clone(copies) for op in self.block.ops])

    def to_func(self, params: Sequence[te.Tensor | te.PrimExpr]) -> tir.FuncOp:
        """The kernel that takes `params` and runs these statements."""
        func = te.create_func(params)
        func.restrict = None
        pairs = zip(params, func.body.args, strict=True)
        buffers = {each.value: arg for each, arg in pairs if isinstance(each, te.Tensor)}
        self.append_to(func.body, buffers)
        for op in func.walk():
            if isinstance(op, tir.AccessOp) and not func.is_ancestor(op.buffer.owner):
                raise misuse("the body uses a buffer that is no parameter")
        defined = sorted(scope.defined_symbols(func))
        taken = set(func.symbols | scope.free_symbols(func))
        builder = te.KernelBuilder(symbols=taken)
        scope.rename(
            func, {name: builder.declare(name.partition(te.IterVar.MARK)[0]) for name in defined}
        )
        verify(func)
        return func


class BufferVar(te.Buffer):
    """A buffer whose elements can be assigned. One index counts through all of its elements."""

    def __init__(self, builder: te.KernelBuilder, buffer: te.Buffer) -> None:
        super().__init__(buffer.value, buffer.name)
        self._builder, self.is_strided = builder, buffer.is_strided

    def indices(self, subscript: Subscript) -> list[tir.Index]:
        if isinstance(subscript, Sequence) or self.ndim == 1:
            return super().indices(subscript)
        return super().indices(self.unflatten(subscript))

    def __setitem__(self, subscript: Subscript, value: te.Operand) -> None:
        self._builder.store(self, subscript, value)


class IRBuilder:
    """Writes statements in the order of its method calls. `with` opens a loop or a branch."""

    def __init__(self) -> None:
        self._builder = te.KernelBuilder(suffix=f"{te.IterVar.MARK}_{next(_SERIAL_NUMBERS)}")
        self._body = self._builder.block

    def buffer_ptr(self, buf: te.Buffer) -> BufferVar:
        """A handle through which to read and write `buf`."""
        if not isinstance(buf, te.Buffer):
            raise misuse(f"expected a buffer, not {buf!r}")
        return BufferVar(self._builder, buf)

    def allocate(
        self, dtype: DTypeLike, shape: Sizes, name: str = "buf", scope: str = ""
    ) -> BufferVar:
        """Uninitialised scratch that lives until the end of the enclosing `with`."""
        return BufferVar(
            self._builder,
            self._builder.alloc(shape, canonical_dtype(dtype), name, scope or "global"),
        )

    @contextmanager
    def for_range(
        self,
        begin: te.Operand,
        end: te.Operand,
        name: str = "i",
        dtype: str = "int32",
        kind: str = "serial",
    ) -> Generator[te.PrimExpr]:
        """A loop from `begin` up to `end`: `serial`, `parallel`, `vectorize` or `unroll`."""
        if kind not in _KINDS:
            raise misuse(f"a loop is {', '.join(_KINDS)}, not '{kind}'")
        start = self._builder.size(begin, "start")
        extent = self._builder.size(end, "stop") - start
        extent = extent if extent.symbols else maximum(extent, 0)
        with self._builder.loop(extent, name, _KINDS[kind], start) as counter:
            yield counter

    def while_loop(self, condition: te.Operand) -> AbstractContextManager[None]:
        """A loop that computes `condition` anew before each iteration."""
        return self._builder.while_(condition)

    def if_scope(self, cond: te.Operand) -> AbstractContextManager[None]:
        return self._builder.if_(cond)

    def else_scope(self) -> AbstractContextManager[None]:
        """The other branch of the `if_scope` that has just ended."""
        return self._builder.else_()

    def let(self, var_name: str, value: te.Operand) -> te.PrimExpr:
        """Compute `value` now. Without this, an expression is computed wherever it is used."""
        return self._builder.let(value)

    def emit(self, stmt: Statements | te.PrimExpr) -> None:
        """Append a call, or what another builder has written."""
        Statements.of(stmt).append_to(self._builder.block)

    def get(self) -> Statements:
        """All that has been written."""
        if self._builder.block is not self._body:
            raise misuse("call get() after the last 'with' has ended")
        return Statements(self._body)


def create() -> IRBuilder:
    """A builder with no statements yet."""
    return IRBuilder()


def decl_buffer(
    shape: Sizes,
    dtype: DTypeLike | None = None,
    name: str = "buffer",
    *,
    strides: Sizes | None = None,
    scope: str = "",
    data_alignment: int = -1,
    offset_factor: int = 0,
) -> te.Tensor:
    """A buffer to be a parameter of `PrimFunc(params, body)`, or of an intrinsic.

    With a `te.var` among its `strides`, calls are to be given `buffer.strides`. The rest are hints.
    """
    buffer = te.placeholder(shape, dtype, name)
    dense = dense_strides(buffer.extents)
    given = list(te.as_shape(strides or dense))
    if len(given) != len(dense) or any(
        stride != expected and stride.name is None
        for stride, expected in zip(given, dense, strict=True)
    ):
        raise misuse(f"each stride of '{name}' must be a var, or that of a dense buffer")
    buffer.is_strided = given != dense
    return buffer
