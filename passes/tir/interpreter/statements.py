"""What loops, blocks, branches and buffer accesses do."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from xdsl.dialects import cf, scf
from xdsl.ir import Block, Operation, SSAValue

from ....dialects import tir
from ....dialects.dtypes import bit_width, is_unsigned
from ....dialects.symbolic import Expr
from ....dialects.text import error_at
from ..reduction import reduction_loops
from ..structure import loops_around
from . import scalars

_UNINITIALISED = 0x7B
"""Fills scratch with large numbers, so that reading it too early shows in the results."""


def run_kernel(func: tir.FuncOp, arguments: Sequence[object]) -> None:
    """Run `func` on NumPy arrays, which it writes in place, and numbers.

    An access out of bounds, or an axis outside its extent, is an error at the op concerned.
    """
    with np.errstate(all="ignore"):
        _Interpreter(func, arguments).run(func.body)


def _unbound_loops(block: tir.BlockOp) -> list[tir.ForOp]:
    """The loops around `block` that drive no axis. Each iteration has a reduction of its own."""
    bound = {name for axis in block.axes for name in axis.binding.symbols}
    return [loop for loop in loops_around(block) if loop.var not in bound]


class _Interpreter:
    def __init__(self, func: tir.FuncOp, arguments: Sequence[Any]) -> None:
        self.values: dict[SSAValue, Any] = {}
        self.symbols: dict[str, int] = {}
        blocks = [op for op in func.walk() if isinstance(op, tir.BlockOp)]
        self.axes = {block: block.axes for block in blocks}
        self.reduction_loops = {
            block: reduction_loops(block) for block in blocks if block.init is not None
        }
        self.unbound_loops = {block: _unbound_loops(block) for block in self.reduction_loops}
        self.started: dict[tir.BlockOp, set[tuple[int, ...]]] = {block: set() for block in blocks}
        """The spatial points whose `init` has run since their reduction began."""
        self._bind_arguments(func, arguments)

    def _bind_arguments(self, func: tir.FuncOp, arguments: Sequence[Any]) -> None:
        if len(arguments) != len(func.params):
            raise error_at(func, f"expected {len(func.params)} arguments, not {len(arguments)}")
        for param, argument in zip(func.body.args, arguments, strict=True):
            is_scalar = not tir.is_buffer(param.type)
            self.values[param] = scalars.normalise(argument, param.type) if is_scalar else argument
        for name, (buffer, dim) in func.size_symbols.items():
            shape = np.shape(self.values[buffer])
            self.symbols[name] = shape[dim] if dim < len(shape) else 0
        self.symbols |= {name: self.values[param] for name, param in func.scalar_symbols.items()}
        for name, param in func.params.items():
            if tir.is_buffer(param.type):
                array, dtype = self.values[param], tir.buffer_dtype(param)
                shape = self.evaluate(tir.shape_of(param))
                is_array = isinstance(array, np.ndarray)
                if not is_array or array.shape != shape or array.dtype != dtype:
                    raise error_at(func, f"'{name}' must be a {dtype} array of shape {shape}")

    def evaluate(self, exprs: Iterable[Expr]) -> tuple[int, ...]:
        return tuple([expr.evaluate(self.symbols) for expr in exprs])

    def holds(self, conditions: Iterable[Expr]) -> bool:
        return all(condition.evaluate(self.symbols) >= 0 for condition in conditions)

    def run(self, body: Block, arguments: Sequence[Any] = ()) -> list[Any]:
        """Run the ops of `body`, and return the operands of its terminator."""
        self.values.update(zip(body.args, arguments, strict=False))
        for op in body.ops:
            operands = [self.values[operand] for operand in op.operands]
            if type(op) in (scf.YieldOp, scf.ConditionOp):
                return operands
            handler = _HANDLERS.get(op.name)
            results = handler(self, op, operands) if handler else [scalars.evaluate(op, operands)]
            self.values.update(zip(op.results, results or (), strict=True))
        return []

    def run_for(self, loop: tir.ForOp, _: object) -> None:
        for block, loops in self.reduction_loops.items():
            if loops and loops[0] is loop:
                self.started[block].clear()
        extent = loop.extent.evaluate(self.symbols)
        for index in range(extent):
            self.symbols[loop.var] = index
            self.run(loop.body)
        if extent <= 0:
            for block, loops in self.reduction_loops.items():
                if loop in loops:
                    self._start_empty_reduction(loop, block)

    def _start_empty_reduction(self, op: Operation, block: tir.BlockOp) -> None:
        """Run `init` for each spatial point of `block` under `op`, though nothing is reduced."""
        if op is block:
            self._enter(block, is_reached=False)
        elif isinstance(op, tir.ForOp):
            extent = op.extent.evaluate(self.symbols)
            inner = next(each for each in op.body.ops if each.is_ancestor(block))
            count = max(extent, 1) if op in self.reduction_loops[block] else extent
            for index in range(count):
                self.symbols[op.var] = index
                self._start_empty_reduction(inner, block)

    def run_block(self, block: tir.BlockOp, _: object) -> None:
        is_reached = self.holds(block.predicate)
        self._enter(block, is_reached)
        if is_reached:
            self.run(block.body)

    def _enter(self, block: tir.BlockOp, is_reached: bool) -> None:
        """Give the axes their values, and run `init` at the first sight of a spatial point."""
        axes = self.axes[block]
        self.symbols |= {axis.name: axis.binding.evaluate(self.symbols) for axis in axes}
        outside = [
            a for a in axes if not 0 <= self.symbols[a.name] < a.extent.evaluate(self.symbols)
        ]
        if is_reached and outside:
            name, extent = outside[0].name, outside[0].extent.evaluate(self.symbols)
            message = f"axis '{name}' has extent {extent}, but takes the value {self.symbols[name]}"
            raise error_at(block, message)
        if block.init is None or any(axis.kind == "spatial" for axis in outside):
            return
        reduced = {loop.var for loop in self.reduction_loops[block]}
        point = tuple(self.symbols[axis.name] for axis in axes if axis.kind == "spatial")
        point += tuple(self.symbols[loop.var] for loop in self.unbound_loops[block])
        is_first = not any(self.symbols[axis.name] for axis in axes if axis.kind == "reduce")
        is_new = point not in self.started[block] if reduced else is_first
        if is_new and self.holds(c for c in block.predicate if c.symbols.isdisjoint(reduced)):
            self.started[block].add(point)
            self.run(block.init)

    def run_alloc(self, op: tir.AllocOp, _: object) -> list[np.ndarray]:
        shape = [max(extent, 0) for extent in self.evaluate(tir.shape_of(op.buffer))]
        array = np.ones(shape, tir.buffer_dtype(op.buffer))
        if array.dtype != bool:
            array.reshape(-1).view(np.uint8)[:] = _UNINITIALISED
        return [array]

    def _element(self, op: tir.AccessOp) -> tuple[np.ndarray, tuple[int, ...]]:
        array = self.values[op.buffer]
        index = tuple(
            each.evaluate(self.symbols) if isinstance(each, Expr) else self.values[each]
            for each in op.indices
        )
        if not all(0 <= at < extent for at, extent in zip(index, array.shape, strict=True)):
            buffer = f"'{op.buffer.name_hint}'" if op.buffer.name_hint else "a buffer"
            message = f"index {list(index)} is out of bounds for {buffer} of shape {array.shape}"
            raise error_at(op, message)
        return array, index

    def run_load(self, op: tir.LoadOp, _: object) -> list[scalars.Scalar]:
        array, index = self._element(op)
        return [scalars.normalise(array[index], op.result.type)]

    def run_store(self, op: tir.StoreOp, _: object) -> None:
        array, index = self._element(op)
        value, dtype = self.values[op.value], array.dtype.name
        array[index] = value % (1 << bit_width(dtype)) if is_unsigned(dtype) else value

    def run_value(self, op: tir.ValueOp, _: object) -> list[scalars.Scalar]:
        return [scalars.normalise(op.expr.data.evaluate(self.symbols), op.result.type)]

    def run_test(self, op: tir.TestOp, _: object) -> list[scalars.Scalar]:
        return [scalars.normalise(self.holds(op.conditions.data), op.result.type)]

    def run_bind(self, op: tir.BindOp, operands: list[int]) -> None:
        (self.symbols[op.variable.data],) = operands

    def run_if(self, op: scf.IfOp, operands: list[int]) -> list[Any]:
        region = op.true_region if operands[0] else op.false_region
        return self.run(region.block) if region.blocks else []

    def run_while(self, op: scf.WhileOp, carried: list[Any]) -> list[Any]:
        while True:
            goes_on, *carried = self.run(op.before_region.block, carried)
            if not goes_on:
                return carried
            carried = self.run(op.after_region.block, carried)

    def run_instruction(self, op: tir.InstructionOp, _: object) -> None:
        self.run(op.description.block)

    def refuse_call(self, op: Operation, _: object) -> None:
        raise error_at(op, "the interpreter cannot call out of a kernel", "use tenloom.build")

    def run_assert(self, op: cf.AssertOp, operands: list[int]) -> None:
        if not operands[0]:
            raise error_at(op, op.msg.data)


_HANDLERS: dict[str, Callable[..., Sequence[object] | None]] = {
    tir.ForOp.name: _Interpreter.run_for,
    tir.BlockOp.name: _Interpreter.run_block,
    tir.AllocOp.name: _Interpreter.run_alloc,
    tir.LoadOp.name: _Interpreter.run_load,
    tir.StoreOp.name: _Interpreter.run_store,
    tir.ValueOp.name: _Interpreter.run_value,
    tir.TestOp.name: _Interpreter.run_test,
    tir.BindOp.name: _Interpreter.run_bind,
    tir.InstructionOp.name: _Interpreter.run_instruction,
    **dict.fromkeys(
        (tir.AddressOp.name, tir.StrideOp.name, tir.CallOp.name), _Interpreter.refuse_call
    ),
    scf.IfOp.name: _Interpreter.run_if,
    scf.WhileOp.name: _Interpreter.run_while,
    cf.AssertOp.name: _Interpreter.run_assert,
}
