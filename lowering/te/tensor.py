"""Tensors, and the stages that compute them. A stage is a detached nest of `tir` loops."""

from __future__ import annotations

import inspect
import itertools
import operator
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from numpy.typing import DTypeLike
from xdsl.ir import Attribute, Block, BlockArgument, SSAValue

from ...dialects import tir
from ...dialects.dtypes import canonical_dtype, scalar_type
from ...dialects.symbolic import ONE, Expr, fresh_name, symbol
from ...dialects.tir import scope
from ...runtime.errors import TenloomError
from .builder import Buffer, KernelBuilder, Sizes, Subscript, as_shape
from .expr import Operand, PrimExpr, as_prim
from .reduction import IterVar, Reduced, Reduction

_Method: TypeAlias = "Callable[[Tensor, Tensor | Operand], Tensor]"


class _Storage(BlockArgument):
    """Stands for a tensor's buffer until a function supplies the real one."""

    tensor: Tensor


class ScalarInput(BlockArgument):
    """Stands for a number that is no size until a function supplies its parameter."""

    label: str


@dataclass(eq=False)
class Stage:
    """What computes some tensors. A placeholder's stage has no statements."""

    name: str
    statements: Block | None = None
    axis: tuple[IterVar, ...] = ()
    reduce_axis: tuple[IterVar, ...] = ()
    outputs: list[Tensor] = field(default_factory=list)
    body: list[PrimExpr] = field(default_factory=list)
    """What each output's element is, for a stage that `compute` made."""
    parts: tuple[Stage, ...] = ()
    """The stages that a scan has taken into its statements, in the order of their blocks."""

    @property
    def operands(self) -> list[SSAValue]:
        ops = scope.walk(self.statements) if self.statements is not None else ()
        return list(dict.fromkeys(value for op in ops for value in op.operands))

    @property
    def input_tensors(self) -> list[Tensor]:
        tensors = (each.tensor for each in self.operands if isinstance(each, _Storage))
        return [tensor for tensor in tensors if tensor.op is not self]

    @property
    def num_outputs(self) -> int:
        return len(self.outputs)

    def output(self, index: int) -> Tensor:
        return self.outputs[index]

    def duplicate(self) -> Stage:
        """A stage that computes the same into tensors of its own."""
        assert self.statements is not None
        twin = replace(self, statements=(statements := Block()), outputs=[])
        buffers = {it.value: Tensor(twin, it.value.type, it.name).value for it in self.outputs}
        statements.add_ops([op.clone(buffers) for op in self.statements.ops])
        return twin


def _elementwise(name: str, function: Callable[[Any, Any], Operand]) -> tuple[_Method, _Method]:
    """The method for a binary operator on whole tensors, and its reflection."""

    def method(lhs: Tensor | Operand, rhs: Tensor | Operand) -> Tensor:
        shapes = [each.extents[::-1] for each in (lhs, rhs) if isinstance(each, Tensor)]
        dims = [set(sizes) - {ONE} for sizes in itertools.zip_longest(*shapes, fillvalue=ONE)]
        if any(len(sizes) > 1 for sizes in dims):
            raise TenloomError(f"cannot {name} {lhs} and {rhs}: their shapes do not broadcast")

        def element(operand: Tensor | Operand, index: Sequence[Operand]) -> Operand:
            if not isinstance(operand, Tensor):
                return operand
            pairs = zip(operand.extents, index[len(index) - operand.ndim :], strict=True)
            return operand[[0 if size == 1 else at for size, at in pairs]]

        shape = [next(iter(sizes), ONE) for sizes in reversed(dims)]
        return compute(shape, lambda *i: function(element(lhs, i), element(rhs, i)), name)

    return method, lambda rhs, lhs: method(lhs, rhs)


class _Rows(PrimExpr):
    """A tensor with some of its indices given, as in the first half of `A[i][j]`."""

    def __init__(self, tensor: Tensor, indices: Sequence[Operand]) -> None:
        self._tensor, self._indices = tensor, indices
        self.dtype, self.literal = tensor.dtype, None

    def __getitem__(self, subscript: Subscript) -> PrimExpr:
        rest = subscript if isinstance(subscript, Sequence) else [subscript]
        return self._tensor[[*self._indices, *rest]]

    def __getattr__(self, name: str) -> object:
        if name != "content":
            raise AttributeError(name)
        return self._tensor.indices(self._indices)  # It raises, as there are too few.


class Tensor(Buffer):
    """The result of a stage. Arithmetic on it makes another stage, and broadcasts."""

    __array_ufunc__ = None

    __add__, __radd__ = _elementwise("add", operator.add)
    __sub__, __rsub__ = _elementwise("subtract", operator.sub)
    __mul__, __rmul__ = _elementwise("multiply", operator.mul)
    __truediv__, __rtruediv__ = _elementwise("divide", operator.truediv)
    __floordiv__, __rfloordiv__ = _elementwise("floor_divide", operator.floordiv)
    __mod__, __rmod__ = _elementwise("floor_mod", operator.mod)

    def __init__(self, stage: Stage, type_: Attribute, name: str) -> None:
        storage = _Storage(type_, Block(), 0)
        storage.tensor = self
        super().__init__(storage, name)
        self.op = stage
        stage.outputs.append(self)

    @property
    def value_index(self) -> int:
        """Its position among the outputs of its stage."""
        return self.op.outputs.index(self)

    def __getitem__(self, subscript: Subscript) -> PrimExpr:
        given = subscript if isinstance(subscript, Sequence) else [subscript]
        return _Rows(self, given) if 0 < len(given) < self.ndim else super().__getitem__(given)

    def __neg__(self) -> Tensor:
        return compute(self.extents, lambda *i: -self[i], "negative")

    def astype(self, dtype: DTypeLike) -> Tensor:
        return compute(self.extents, lambda *i: self[i].astype(dtype), "cast")

    def __repr__(self) -> str:
        return f"Tensor({self.name}, shape={list(self.extents)}, dtype={self.dtype})"


def var(name: str) -> PrimExpr:
    """A symbolic size. Sizes of one name are one size."""
    return PrimExpr(symbol(name))


def scalar_input(name: str, dtype: str) -> PrimExpr:
    """A number that the kernel takes as an argument."""
    value = ScalarInput(scalar_type(dtype), Block(), 0)
    value.label = name
    return PrimExpr(value, dtype)


def placeholder(shape: Sizes, dtype: DTypeLike | None = None, name: str = "placeholder") -> Tensor:
    """An input."""
    return Tensor(
        Stage(name), tir.buffer_type(as_shape(shape), canonical_dtype(dtype or "float32")), name
    )


def compute(shape: Sizes, fcompute: Callable[..., Any], name: str = "compute") -> Any:
    """The tensor whose elements are `fcompute(*indices)`, or several if that returns a tuple."""
    extents = as_shape(shape)
    names = _axis_names(fcompute, len(extents))
    axes = tuple(IterVar(n, "spatial", extent) for n, extent in zip(names, extents, strict=True))
    returned = fcompute(*axes)
    several = isinstance(returned, Sequence)
    results = [as_prim(each) for each in (returned if several else [returned])]
    reduction = _shared_reduction(results)
    stage = Stage(name, Block(), axes, reduction.axes if reduction else (), body=results)
    dtypes = [each.dtype for each in (reduction.sources if reduction else results)]
    for position, dtype in enumerate(dtypes):
        label = f"{name}_v{position}" if len(dtypes) > 1 else name
        Tensor(stage, tir.buffer_type(extents, dtype), label)
    _build_nest(stage, results, reduction)
    tensors = stage.outputs
    if reduction is not None:
        tensors = [tensors[each.position] for each in results if isinstance(each, Reduced)]
    return tuple(tensors) if several else tensors[0]


def imperative(
    outputs: Sequence[tuple[Sizes, str]], write: Callable[..., None], name: str = "imperative"
) -> list[Tensor]:
    """Tensors of the given shapes and dtypes, filled by statements: `write(builder, *tensors)`."""
    stage = Stage(name, Block())
    for position, (shape, dtype) in enumerate(outputs):
        label = f"{name}_v{position}" if len(outputs) > 1 else name
        Tensor(stage, tir.buffer_type(as_shape(shape), dtype), label)
    builder = KernelBuilder(stage.statements, suffix=IterVar.MARK)
    with builder.inside(builder.insert(tir.BlockOp(name, [])).body):
        write(builder, *stage.outputs)
    _name_symbols(builder.block)
    return stage.outputs


def _axis_names(fcompute: Callable[..., Any], rank: int) -> list[str]:
    if not callable(fcompute):
        raise TenloomError(f"expected a function from indices to an element, not {fcompute!r}")
    parameters = inspect.signature(fcompute).parameters.values()
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    required = sum(p.default is p.empty for p in positional)
    variadic = any(p.kind == p.VAR_POSITIONAL for p in parameters)
    if rank < required or (rank > len(positional) and not variadic):
        raise TenloomError(
            f"the shape has {rank} dimensions, but the function takes {required} indices"
        )
    return [positional[dim].name if dim < len(positional) else f"i{dim}" for dim in range(rank)]


def _shared_reduction(results: Sequence[PrimExpr]) -> Reduction | None:
    reductions = {each.reduction if isinstance(each, Reduced) else None for each in results}
    if len(reductions) != 1:
        raise TenloomError(
            "the results of one compute must be plain values, or all come from one reduction",
            notes=["reduce several values at once with comm_reducer, or use one compute for each"],
        )
    return reductions.pop()


def _build_nest(stage: Stage, results: Sequence[Operand], reduction: Reduction | None) -> None:
    builder = KernelBuilder(stage.statements)
    axes = stage.axis + stage.reduce_axis

    def store(values: Sequence[Operand]) -> None:
        pairs = zip(stage.outputs, values, strict=True)
        builder.store_all([(tensor, stage.axis, value) for tensor, value in pairs])

    with ExitStack() as nest:
        bound: list[tir.Axis] = []
        for axis in axes:
            loop = builder.insert(tir.ForOp(axis.symbol_name, _fixed_extent(axis, axes)))
            nest.enter_context(builder.inside(loop.body))
            bound.append(tir.Axis("v" + loop.var, axis.kind, axis.extent, symbol(loop.var)))
        block = builder.insert(tir.BlockOp(stage.name, bound))
        if reduction is not None:
            block.init_region.add_block(init := Block())
            with builder.inside(init):
                store(reduction.initial)
        nest.enter_context(builder.inside(block.body))
        if reduction is None:
            store(results)
        else:
            if reduction.where is not None:
                nest.enter_context(builder.if_(reduction.where))
            store(reduction.combine([tensor[stage.axis] for tensor in stage.outputs]))
    for region in block.regions:
        for body in region.blocks:
            scope.substitute(
                body, {axis.symbol_name: symbol("v" + axis.symbol_name) for axis in axes}
            )
    _name_symbols(builder.block)


def _fixed_extent(axis: IterVar, axes: Sequence[IterVar]) -> Expr:
    for other in axes:
        if other.symbol_name in axis.extent.symbols:
            raise TenloomError(
                f"the extent of '{axis.name}' depends on '{other.name}'",
                notes=["reduce over the whole range, and give the reducer a `where` condition"],
            )
    return axis.extent


def _name_symbols(statements: Block) -> None:
    """Give loops and axes the names that the user chose, now that the sizes in use are known."""
    taken = scope.free_symbols(statements)
    for name in sorted(taken):
        if IterVar.MARK in name:
            raise TenloomError(
                f"axis '{name.partition(IterVar.MARK)[0]}' is used outside its reduction or stage"
            )
    names: dict[str, str] = {}
    for name in dict.fromkeys(
        name for op in scope.walk(statements) for name in scope.definitions(op)
    ):
        names[name] = fresh_name(name.partition(IterVar.MARK)[0], taken)
        taken.add(names[name])
    scope.rename(statements, names)
