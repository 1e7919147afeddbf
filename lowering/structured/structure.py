"""One view of all the `linalg` ops that are loops around a body."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import TensorType
from xdsl.dialects.linalg.ops import YieldOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap

from ...dialects.text import error_at
from ...dialects.upstream.linalg import structure_of

SIZES_DIFFER = "the sizes of the operands do not agree"


class Unsupported(Exception):
    """This way of compiling does not fit `op`, though another may."""

    def __init__(self, op: Operation, why: str = "") -> None:
        super().__init__(why or f"it uses {op.name}")
        self.op = op


def loops_of(map: AffineMap) -> list[int] | None:
    """The loop that each axis follows, if each has one of its own."""
    loops = [expr.position for expr in map.results if isinstance(expr, AffineDimExpr)]
    return loops if len(set(loops)) == len(map.results) else None


@dataclass(frozen=True)
class Structured:
    """At each point of the loops, `body` maps the operands' elements to the outputs' new ones."""

    op: Operation
    input_count: int
    maps: Sequence[AffineMap]
    body: Block
    yielded: Sequence[SSAValue]

    @staticmethod
    def of(op: Operation) -> Structured:
        (count, maps), body = structure_of(op), op.regions[0].block
        last = body.last_op
        if not isinstance(last, YieldOp) or last.operand_types != body.arg_types[count:]:
            raise error_at(op, f"the body of {op.name} must yield an element of each output")
        outputs = op.operand_types[count:]
        has_results = bool(op.results) or any(isinstance(it, TensorType) for it in outputs)
        if not outputs or (has_results and op.result_types != outputs):
            raise error_at(op, f"{op.name} needs an output, and a result for each that is a tensor")
        return Structured(op, count, maps, body, last.operands)

    @property
    def outputs(self) -> range:
        """Their positions among the operands."""
        return range(self.input_count, len(self.maps))

    @property
    def loop_count(self) -> int:
        return self.maps[0].num_dims

    def axes_along(self, loop: int) -> list[tuple[int, int]]:
        """The operands and axes that have the loop's extent as their size."""
        return [
            (position, axis)
            for position, map in enumerate(self.maps)
            for axis, expr in enumerate(map.results)
            if expr == AffineDimExpr(loop)
        ]

    def overwrites(self, position: int) -> bool:
        """Whether nothing depends on what an output held before."""
        loops = loops_of(self.maps[position])
        is_whole = loops is not None and len(loops) == self.loop_count
        return is_whole and self.body.args[position].first_use is None
