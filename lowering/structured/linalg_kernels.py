"""The kernel of one structured op."""

from __future__ import annotations

from xdsl.dialects.builtin import MemRefType, ShapedType, TensorType
from xdsl.dialects.linalg.ops import IndexOp
from xdsl.ir import BlockArgument, SSAValue

from ...dialects import tir
from ...dialects.symbolic import Expr, symbol
from .kernel_writer import Kernel, KernelWriter
from .nests import Nest
from .sizes import apply_map
from .structure import SIZES_DIFFER, Structured, Unsupported

_WITHOUT_EFFECTS = {
    *("linalg.index", "linalg.yield", "tensor.extract", "memref.load", "scf.if", "scf.yield"),
    *("affine.apply", "affine.min", "affine.max"),
}


def kernel_of(structured: Structured) -> Kernel:
    """Its last buffers are the outputs, which it updates."""
    for op in structured.body.walk():
        if op.dialect_name() not in ("arith", "math") and op.name not in _WITHOUT_EFFECTS:
            raise Unsupported(op)
    return _Writer(structured).write()


class _Writer(KernelWriter):
    def __init__(self, structured: Structured) -> None:
        super().__init__(structured.op)
        self.structured = structured
        self.buffers: dict[int, SSAValue] = {}
        """The parameter for each operand that is no scalar."""

    def write(self) -> Kernel:
        structured, name = self.structured, self.root.name.removeprefix("linalg.")
        self._declare_operands()
        loops = range(structured.loop_count)
        self.begin({f"i{loop}": self._size(*structured.axes_along(loop)[0]) for loop in loops})
        values = [self.value(value) for value in structured.yielded]
        for position, value in zip(structured.outputs, values, strict=True):
            buffer = self.buffers[position]
            indices = self.place(buffer, self._indices(position))
            self.block.add_op(tir.StoreOp(value, buffer, indices))
        self.body.add_ops(Nest(self.loops, self.block).stages(name))
        return self.finish(name)

    def _declare_operands(self) -> None:
        """A memref is one parameter however often it is an operand, so that the nest can tell."""
        slots: dict[int, int] = {}
        for position, value in enumerate(self.root.operands):
            if isinstance(value.type, MemRefType) and value in self.arguments.values():
                slots[position] = slots[list(self.root.operands).index(value)]
            elif isinstance(value.type, ShapedType):
                slots[position] = self.new_buffer(value, len(self.body.args)).index

        def size(position: int, axis: int) -> Expr:
            return tir.shape_of(self.body.args[slots[position]])[axis]

        for loop in range(self.structured.loop_count):
            first, *others = self.structured.axes_along(loop)
            for other in others:
                self.unify(size(*first), size(*other), SIZES_DIFFER)
        self.buffers = {position: self.body.args[slot] for position, slot in slots.items()}

    def buffer(self, argument: SSAValue) -> SSAValue:
        """A tensor that the body reads does not change, even if an output starts from it."""
        param = super().buffer(argument)
        is_output = any(param is self.buffers[position] for position in self.structured.outputs)
        if is_output and isinstance(argument.type, TensorType):
            return self.new_buffer(argument)
        return param

    def _size(self, position: int, axis: int) -> Expr:
        return tir.shape_of(self.buffers[position])[axis]

    def _indices(self, position: int) -> list[Expr]:
        return apply_map(self.structured.maps[position], [symbol(var) for var in self.loops])

    def _scalar_operand(self, value: SSAValue) -> SSAValue | None:
        if value.owner is self.structured.body and isinstance(value, BlockArgument):
            return None if value.index in self.buffers else self.root.operands[value.index]
        return None

    def find_symbolic(self, value: SSAValue) -> Expr | None:
        if isinstance(value.owner, IndexOp):
            return symbol(f"i{value.owner.dim.value.data}")
        operand = self._scalar_operand(value)
        return super().find_symbolic(value) if operand is None else self.symbolic(operand)

    def compute(self, value: SSAValue) -> SSAValue:
        if (operand := self._scalar_operand(value)) is not None:
            return self.value(operand)
        if value.owner is self.structured.body and isinstance(value, BlockArgument):
            return self.load(self.buffers[value.index], self._indices(value.index))
        return super().compute(value)
