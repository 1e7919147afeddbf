"""Copying upstream's scalar code into a kernel, which takes as parameters whatever that uses."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from xdsl.dialects import arith, memref, scf, tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, IndexType, MemRefType, ShapedType, i64
from xdsl.ir import Attribute, Block, BlockArgument, Operation, OpResult, Region, SSAValue
from xdsl.rewriter import Rewriter
from xdsl.utils.type import get_element_type_or_self

from ...dialects import tir
from ...dialects.dtypes import DTYPES, scalar_type, storage_type
from ...dialects.relay import Requirement
from ...dialects.symbolic import ONE, ZERO, Expr, Ranges, maximum, minimum, symbol
from ...dialects.text import inherit_location
from ...dialects.upstream import arith as upstream_arith
from .nests import Loops
from .sizes import symbolic_result
from .structure import Unsupported

_SIZES = Ranges(sizes=True)


def dtype_for(type_: Attribute, user: Operation) -> str:
    """The dtype of a scalar, or of a tensor's or a memref's elements. An index is an int64."""
    element = get_element_type_or_self(type_)
    held = i64 if isinstance(element, IndexType) else element
    dtype = next((it for it in DTYPES if not it.startswith("u") and scalar_type(it) == held), None)
    if dtype is None or (isinstance(type_, MemRefType) and storage_type(dtype) != element):
        raise Unsupported(user, f"a kernel cannot hold {type_}")
    return dtype


@dataclass(frozen=True)
class Kernel:
    """A kernel, and what its caller has to know."""

    func: tir.FuncOp
    arguments: Sequence[SSAValue]
    """One for each parameter. A scalar that is no index is passed in a buffer of rank 0."""
    symbols: dict[str, tuple[SSAValue, int | None]]
    """What each symbol is: the size of an axis of a value, or else the value itself."""
    requirements: Sequence[Requirement]


class KernelWriter:
    """Computes values on demand, in the body of one nest at a time. `root` is what it replaces."""

    def __init__(self, root: Operation) -> None:
        self.root, self.body = root, Block()
        self.arguments: dict[SSAValue, SSAValue] = {}
        """For each parameter, what the caller passes."""
        self.symbols: dict[str, tuple[SSAValue, int | None]] = {}
        self.requirements: list[Requirement] = []
        self.known: dict[SSAValue, Expr | None] = {}
        self.begin({})

    def begin(self, loops: Loops) -> None:
        """Start on the body of a nest."""
        self.loops, self.block = loops, Block()
        self.values: ChainMap[SSAValue, SSAValue] = ChainMap()

    def finish(self, name: str) -> Kernel:
        integers = (name for name, (_, axis) in self.symbols.items() if axis is None)
        params = [
            (f"buffer{it.index}" if tir.is_buffer(it.type) else next(integers), it.type)
            for it in self.body.args
        ]
        func = tir.FuncOp(name, params, private=True, region=Region(self.body))
        inherit_location(self.root, func)
        arguments = [self.arguments[param] for param in self.body.args]
        return Kernel(func, arguments, self.symbols, list(dict.fromkeys(self.requirements)))

    # Parameters

    def new_buffer(self, argument: SSAValue, position: int = 0) -> BlockArgument:
        shape = argument.type.get_shape() if isinstance(argument.type, ShapedType) else ()
        sizes = [
            self._new_symbol(argument, axis) if size == DYNAMIC_INDEX else size
            for axis, size in enumerate(shape)
        ]
        type_ = tir.buffer_type(sizes, dtype_for(argument.type, self.root))
        self.arguments[param := self.body.insert_arg(type_, position)] = argument
        return param

    def buffer(self, argument: SSAValue) -> SSAValue:
        """The first parameter for `argument`. A new one goes before the outputs."""
        found = (param for param, value in self.arguments.items() if value is argument)
        return next(found, None) or self.new_buffer(argument)

    def _new_symbol(self, value: SSAValue, axis: int | None) -> Expr:
        self.symbols[name := f"n{len(self.symbols)}"] = value, axis
        return symbol(name)

    def require(self, requirement: Requirement) -> None:
        if requirement.decide() is False:
            raise Unsupported(self.root, requirement.why)
        if not requirement.is_proved(_SIZES):
            self.requirements.append(requirement)

    def unify(self, size: Expr, other: Expr, why: str) -> None:
        """Require two sizes of parameters to be equal, and keep one name for both."""
        self.require(Requirement(size, "==", other, why))
        kept, dropped = (other, size) if other.constant is not None else (size, other)
        if dropped.name is None:
            return
        for param in self.body.args:
            shape = [it.substitute({dropped.name: kept}) for it in tir.shape_of(param)]
            type_ = tir.buffer_type(shape, tir.buffer_dtype(param))
            argument = self.arguments.pop(param)
            self.arguments[Rewriter.replace_value_with_new_type(param, type_)] = argument

    # Indices

    def symbolic(self, value: SSAValue) -> Expr | None:
        """`value` as a symbolic integer, if it is an index that does not depend on data."""
        if value not in self.known and isinstance(value.type, IndexType):
            self.known[value] = self.find_symbolic(value)
        return self.known.get(value)

    def find_symbolic(self, value: SSAValue) -> Expr | None:
        op = value.owner
        if isinstance(op, Operation) and (expr := symbolic_result(op, self.symbolic)) is not None:
            return expr
        if self.root.is_ancestor(op):
            return None
        if isinstance(op, memref.DimOp) and op.source in self.arguments.values():
            axis = self.symbolic(op.index)
            if axis is not None and axis.constant is not None:
                return tir.shape_of(self.buffer(op.source))[axis.constant]
        self.arguments[self.body.insert_arg(IndexType(), len(self.body.args))] = value
        return self._new_symbol(value, None)

    def is_inside(self, index: Expr, size: Expr) -> bool:
        """Whether `index` is below `size` throughout the loops, once the caller has checked."""
        ranges = Ranges().assuming(map(symbol, self._buffer_sizes())).with_extents(self.loops)
        if 0 in self.loops.values() or ranges.proves_within(index, size):
            return True
        steps = [index.coefficient(var) for var in self.loops]
        if any(step is None or step.constant is None for step in steps):
            return False
        # The extremes of a linear index are reached, unless a loop is empty.
        runs = maximum(reduce(minimum, self.loops.values(), ONE), 0)
        for sign, limit in ((-1, ZERO), (1, size - 1)):
            corner = {
                var: extent - 1 if sign * int(step or ZERO) > 0 else ZERO
                for (var, extent), step in zip(self.loops.items(), steps, strict=True)
            }
            margin = (limit - index.substitute(corner)) * sign
            self.require(Requirement(runs * margin, ">=", ZERO, "an index is out of bounds"))
        return True

    def _buffer_sizes(self) -> list[str]:
        return [name for name, (_, axis) in self.symbols.items() if axis is not None]

    def place(self, buffer: SSAValue, indices: Sequence[Expr | SSAValue]) -> list[tir.Index]:
        """Indices that are known to be in bounds, or else values, which the kernel checks."""
        placed: list[tir.Index] = []
        for index, size in zip(indices, tir.shape_of(buffer), strict=True):
            expr = index if isinstance(index, Expr) else self.symbolic(index)
            is_unconditional = len(self.values.maps) == 1
            if expr is not None and is_unconditional and self.is_inside(expr, size):
                placed.append(expr)
            elif isinstance(index, Expr):
                placed.append(self.add(tir.ValueOp(index)))
            else:
                placed.append(self.value(index))
        return placed

    # Values

    def add(self, op: Operation) -> SSAValue:
        self.block.add_op(op)
        return op.results[0]

    def load(self, buffer: SSAValue, indices: Sequence[Expr | SSAValue]) -> SSAValue:
        return self.add(tir.LoadOp(buffer, self.place(buffer, indices)))

    def value(self, value: SSAValue) -> SSAValue:
        if value not in self.values:
            self.values[value] = self.compute(value)
        return self.values[value]

    def compute(self, value: SSAValue) -> SSAValue:
        if (expr := self.symbolic(value)) is not None:
            return self.add(tir.ValueOp(expr))
        op = value.owner
        if not self.root.is_ancestor(op) and not isinstance(op, arith.ConstantOp):
            return self.load(self.buffer(value), [])
        assert isinstance(value, OpResult)
        results = self._copy(value.op)
        self.values.update(zip(value.op.results, results, strict=True))
        return results[value.index]

    def _copy(self, op: Operation) -> Sequence[SSAValue]:
        if isinstance(op, tensor.ExtractOp | memref.LoadOp):
            source, *indices = op.operands
            return [self.load(self.buffer(source), indices)]
        types = [scalar_type(dtype_for(type_, op)) for type_ in op.result_types]
        is_known = op.dialect_name() in ("arith", "math") or isinstance(op, scf.IfOp)
        if not is_known or any(isinstance(it, ShapedType) for it in op.result_types):
            raise Unsupported(op)
        operands = [self.value(operand) for operand in op.operands]
        if op.name in ("arith.index_cast", "arith.index_castui"):
            return [self._resized(operands[0], types[0], op.name.endswith("ui"))]
        new = op.create(
            operands=operands,
            result_types=types,
            properties=dict(op.properties),
            regions=[self._branch(region.block) for region in op.regions],
            location=op.location,
        )
        self.block.add_op(new)
        return new.results

    def _resized(self, value: SSAValue, type_: Any, is_unsigned: bool) -> SSAValue:
        if value.type == type_:
            return value
        if value.type == i64:
            return self.add(upstream_arith.TruncIOp(value, type_))
        extend = upstream_arith.ExtUIOp if is_unsigned else upstream_arith.ExtSIOp
        return self.add(extend(value, type_))

    def _branch(self, source: Block) -> Region:
        assert source.last_op is not None
        outer = self.block, self.values
        self.block, self.values = Block(), self.values.new_child()
        yielded = [self.value(value) for value in source.last_op.operands]
        self.block.add_op(scf.YieldOp(*yielded))
        region = Region(self.block)
        self.block, self.values = outer
        return region
