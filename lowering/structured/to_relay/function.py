"""Reading a function's ops, in order, into a graph."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence

from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import DYNAMIC_INDEX, TensorType, UnrankedTensorType
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap

from ....dialects import dataflow, relay, tir
from ....dialects.relay import Requirement, Tensor
from ....dialects.relay.types import ANONYMOUS_PREFIX
from ....dialects.symbolic import ONE, ZERO, as_expr, symbol
from ....dialects.upstream import linalg
from ...loops.editing import terminator
from ..kernel_writer import Kernel, dtype_for
from ..linalg_kernels import kernel_of
from ..sizes import UNSIGNED, symbolic_result
from ..structure import Structured, Unsupported
from . import scalars
from .graph import Graph, Spread
from .structured_ops import Raising
from .tensor_ops import READERS
from .values import Meaning, Values


class FunctionReader:
    def __init__(self, function: func.FuncOp, callees: Mapping[str, func.FuncOp]) -> None:
        self.function, self.callees = function, callees
        self.graph = Graph(function)
        self.values = Values(self.graph)
        self.kernels: dict[dataflow.CallTirOp, tir.FuncOp] = {}
        """Each call of a kernel that is not yet in the module."""
        self.inlined: list[func.FuncOp] = []
        self._calling = [function]

    def read(self) -> relay.FuncOp:
        """Raises `Unsupported` for a function that is no plain graph, and then changes nothing."""
        block, arguments = self.graph.block, self.function.args
        unnamed = (symbol(f"{ANONYMOUS_PREFIX}{number}") for number in itertools.count())
        for argument in arguments:
            shape = [next(unnamed) if it == DYNAMIC_INDEX else it for it in _shape(argument.type)]
            dtype = dtype_for(argument.type, self.function)
            block.insert_arg(Tensor(shape, dtype).type, argument.index)
        yielded = self._read_body(self.function, [Spread.of(param) for param in block.args])
        results = [self.values.whole(value) for value in yielded]
        returned = results[0] if len(results) == 1 else self.graph.add(relay.TupleOp(results))
        block.add_op(relay.ReturnOp(returned))
        for op in reversed(list(block.ops)):
            if op.results and all(it.first_use is None for it in op.results):
                block.erase_op(op)
        names = [it.name_hint or f"arg{it.index}" for it in arguments]
        return relay.FuncOp(self.function.sym_name.data, Region(block), names, returned.type)

    def _read_body(self, function: func.FuncOp, arguments: Sequence[Meaning]) -> Sequence[SSAValue]:
        """Give the values that `function` returns."""
        if len(function.body.blocks) != 1:
            raise Unsupported(function, f"@{function.sym_name.data} is not one block")
        self.values.meanings.update(zip(function.args, arguments, strict=True))
        *ops, last = function.body.block.ops
        for op in ops:
            self._read(op)
        return last.operands

    def _read(self, op: Operation) -> None:
        self.graph.source = op
        for result, meaning in zip(op.results, self._meanings_of(op), strict=True):
            if isinstance(meaning, Spread):
                pairs = zip(_shape(result.type), meaning.shape, strict=True)
                declared = [size if it == DYNAMIC_INDEX else as_expr(it) for it, size in pairs]
                meaning = self.graph.fit(meaning, declared)
            self.values.meanings[result] = meaning

    def _meanings_of(self, op: Operation) -> Sequence[Meaning]:
        values = self.values
        if any(isinstance(it, UnrankedTensorType) for it in op.result_types):
            raise Unsupported(op, "a tensor has no rank")
        if (size := symbolic_result(op, values.known_size)) is not None:
            return [size]
        if op.name in UNSIGNED and all(values.known_size(it) is not None for it in op.operands):
            sizes = [values.size(operand) for operand in op.operands]
            for size in sizes:
                self.graph.require(Requirement(size, ">=", ZERO, "a size is negative"))
            return [UNSIGNED[op.name](*sizes)]
        if isinstance(op, linalg.STRUCTURED):
            return self._structured(Structured.of(op))
        if isinstance(op, func.CallOp):
            return self._call(op)
        if isinstance(op, scf.IfOp):
            return [self._stretched_if_one(op)]
        if op.name in READERS:
            return [READERS[op.name](values, op)]
        return [self._elementwise(op)]

    def _elementwise(self, op: Operation) -> Spread:
        if scalars.operator_for(op) is None:
            raise Unsupported(op)
        operands = [self.values.tensor(value) for value in op.operands]
        shape = max((it.shape for it in operands), key=len)
        values = [self.graph.fit(it, shape).value if it.shape else it.value for it in operands]
        return Spread(scalars.apply(self.graph, op, values), shape)

    def _call(self, op: func.CallOp) -> list[Meaning]:
        callee, meanings = self.callees[op.callee.string_value()], self.values.meanings
        if callee in self._calling:
            raise Unsupported(op, "it is recursive")
        self.inlined.append(callee)
        self._calling.append(callee)
        returned = self._read_body(callee, [meanings[value] for value in op.operands])
        self._calling.pop()
        return [meanings[value] for value in returned]

    def _structured(self, structured: Structured) -> Sequence[Spread]:
        if not structured.op.results:
            raise Unsupported(structured.op)
        raising = Raising(self.values, structured)
        if (results := raising.results()) is not None:
            return results
        outputs = [raising.operands[position] for position in structured.outputs]
        is_fresh = all(map(structured.overwrites, structured.outputs))
        return self._call_kernel(kernel_of(structured), outputs, is_fresh)

    def _call_kernel(
        self, kernel: Kernel, outputs: Sequence[Spread], is_fresh: bool
    ) -> list[Spread]:
        """Unless `is_fresh`, the kernel updates copies of `outputs`."""
        graph, values, count = self.graph, self.values, len(kernel.func.buffers)
        sizes = {
            name: values.size(value) if axis is None else values.tensor(value).shape[axis]
            for name, (value, axis) in kernel.symbols.items()
        }
        for requirement in kernel.requirements:
            graph.require(requirement.substitute(sizes))
        inputs = [values.whole(value) for value in kernel.arguments[: count - len(outputs)]]
        starts = [] if is_fresh else [graph.whole(output) for output in outputs]
        integers = [values.size(value) for value in kernel.arguments[count:]]
        types = [Tensor(output.shape, output.dtype).type for output in outputs]
        type_ = types[0] if len(types) == 1 else relay.tuple_type(types)
        call = dataflow.CallTirOp("", [*inputs, *starts], type_, integers)
        if starts:
            call.set_updated(range(len(inputs), count))
        self.kernels[call] = kernel.func
        result = graph.add(call)
        if len(types) == 1:
            return [Spread.of(result)]
        return [Spread.of(graph.add(relay.ItemOp(result, at))) for at in range(len(types))]

    def _stretched_if_one(self, op: scf.IfOp) -> Spread:
        """`if size == 1: broadcast(x) else: x`, which is how TOSA broadcasts an unknown size."""
        test = op.cond.owner
        stretch, axis = _stretch_in(op)
        for inner in (*op.true_region.ops, *op.false_region.ops):
            if inner.name in ("tensor.empty", "tensor.dim", "arith.constant"):
                self._read(inner)
            elif inner is not stretch and not isinstance(inner, scf.YieldOp):
                raise Unsupported(op)
        self.graph.source = op
        data, output = map(self.values.tensor, stretch.operands)
        size, shape = data.shape[axis], output.shape
        if not isinstance(test, arith.CmpiOp) or scalars.predicate(test) != "eq":
            raise Unsupported(op)
        if [self.values.known_size(it) for it in test.operands] != [size, ONE]:
            raise Unsupported(op)
        data = self.graph.fit(data, [*shape[:axis], size, *shape[axis + 1 :]])
        if size == shape[axis]:
            return data
        return Spread.of(self.graph.op("broadcast_to", self.graph.whole(data), shape=shape))


def _stretch_in(op: scf.IfOp) -> tuple[linalg.GenericOp, int]:
    """The op by which the first branch repeats what the second yields, and along which axis."""
    if len(op.results) != 1:
        raise Unsupported(op)
    stretch = terminator(op.true_region.block).operands[0].owner
    source = terminator(op.false_region.block).operands[0]
    if not isinstance(stretch, linalg.GenericOp) or list(stretch.inputs) != [source]:
        raise Unsupported(op)
    copy = Structured.of(stretch)
    whole = AffineMap.identity(copy.loop_count)
    if list(copy.yielded) == [copy.body.args[0]] and copy.maps[1] == whole:
        for axis in range(copy.loop_count):
            first = (*whole.results[:axis], AffineExpr.constant(0), *whole.results[axis + 1 :])
            if copy.maps[0].results == first:
                return stretch, axis
    raise Unsupported(op)


def _shape(type_: Attribute) -> Sequence[int]:
    return type_.get_shape() if isinstance(type_, TensorType) else ()
