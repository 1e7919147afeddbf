"""A special instruction, and the kernel that `tensorize` puts in the place of its description."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from xdsl.dialects import func
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import Rewriter
from xdsl.utils.exceptions import VerifyException

from ...dialects import tir
from ...dialects.symbolic import ZERO, Expr, ExprLike, as_expr, product, symbol
from ...dialects.text import parse_module
from ...runtime.errors import TenloomError
from ...runtime.forking import cached_property
from ..tir.access import accesses, enclosing_bounds
from ..tir.lower_blocks import lower_blocks
from ..tir.reduction import wrap_in_loops
from ..tir.structure import find_all, ranges_in

Element = tuple[SSAValue, Sequence[Expr]]
"""A buffer, and indices into it."""


class MicroKernel:
    """A small computation that targets with certain features have instructions for.

    `description` is a kernel, or its text. It is what a loop nest is matched with, what runs where
    a feature is missing, and what the implementation is tested against. `implementation` is the
    text of a `func.func`. It takes each of the description's buffers as one flat vector, and
    returns those that are written.
    """

    def __init__(
        self, name: str, description: object, implementation: str, features: Iterable[str] = ()
    ) -> None:
        self.name = name
        self.implementation = implementation
        self.features = frozenset([features] if isinstance(features, str) else features)
        self._description = description

    @cached_property
    def description(self) -> tir.FuncOp:
        """Text is parsed when it is first needed, since most programs need no micro-kernel."""
        given = getattr(self._description, "op", self._description)
        kernel = parse_module(given).ops.first if isinstance(given, str) else given
        if not isinstance(kernel, tir.FuncOp):
            raise TenloomError(f"the description of '{self.name}' must be a kernel")
        spanned = (_is_spanned(kernel, param) for param in kernel.buffers)
        if len(kernel.buffers) != len(kernel.params) or not all(spanned):
            raise TenloomError(
                f"the description of '{self.name}' must take only buffers of fixed shapes, "
                "and reach both ends of each"
            )
        return kernel.clone()

    @cached_property
    def kernel(self) -> tir.FuncOp:
        """The description's equal, which moves its operands through registers.

        a[0:4] = A[0:4]; c[0:8] = C[0:8];  tir.instruction(a, c);  C[0:8] = c[0:8]
        """
        kernel = self.description.clone()
        lower_blocks(kernel)
        description = Block([kernel.body.detach_op(op) for op in list(kernel.body.ops)])
        registers = {param: self._move_to_register(param) for param in kernel.buffers}
        instruction = tir.InstructionOp(
            self.name,
            [alloc.buffer for alloc in registers.values()],
            sorted(self.features),
            Region(description),
            self._implementation(),
        )
        kernel.body.add_ops(registers.values())
        kernel.body.add_ops(self.copy(it, at.buffer, inward=True) for it, at in registers.items())
        kernel.body.add_op(instruction)
        for param, alloc in registers.items():
            if alloc.buffer in instruction.written:
                kernel.body.add_op(self.copy(param, alloc.buffer, inward=False))
        try:
            instruction.verify_()
        except VerifyException as error:
            raise TenloomError(f"in the micro-kernel '{self.name}', {error.args[0]}") from None
        return kernel

    def position(self, param: SSAValue, indices: Sequence[Expr]) -> Expr:
        """Where in its register an element of a parameter lies."""
        position = ZERO
        for index, extent in zip(indices, tir.shape_of(param), strict=True):
            position = position * extent + index
        return position

    def copy(self, param: SSAValue, register: SSAValue, inward: bool) -> Operation:
        """A nest that copies a parameter to its register or back, with a vector for each row."""
        *rows, lanes = tir.shape_of(param) or (as_expr(1),)
        loops: list[tuple[str, Expr, tir.LoopKind]] = [
            (f"row{dim}", extent, "unrolled") for dim, extent in enumerate(rows)
        ]
        names = [*(name for name, _, _ in loops), "lane"] if tir.shape_of(param) else []
        element = list(map(symbol, names))
        ends = (param, element), (register, [self.position(param, element)])
        return wrap_in_loops(copy_vector(*ends, lanes, inward), loops)

    def _move_to_register(self, param: SSAValue) -> tir.AllocOp:
        """Point the accesses of `param` at flat scratch."""
        type_ = tir.buffer_type([product(tir.shape_of(param))], tir.buffer_dtype(param))
        alloc = tir.AllocOp(type_, "local", f"{param.name_hint or 'operand'}_register")
        for use in list(param.uses):
            (access,) = find_all(use.operation, tir.AccessOp)
            access.redirect(alloc.buffer, [self.position(param, access.symbolic.data)])
        return alloc

    def _implementation(self) -> Region:
        is_text = isinstance(self.implementation, str)
        function = parse_module(self.implementation).ops.first if is_text else None
        if not isinstance(function, func.FuncOp) or len(function.body.blocks) != 1:
            raise TenloomError(
                f"the implementation of '{self.name}' must be the text of a func.func of one block"
            )
        *_, last = function.body.block.ops
        Rewriter.replace_op(last, tir.YieldOp(*last.operands))
        return function.body.clone()


def copy_vector(memory: Element, register: Element, lanes: ExprLike, inward: bool) -> tir.ForOp:
    """A vectorized loop over the symbol `lane`, from memory to the register if `inward`."""
    source, target = (memory, register) if inward else (register, memory)
    load = tir.LoadOp(*source)
    return tir.ForOp("lane", lanes, [load, tir.StoreOp(load.result, *target)], "vectorized")


def _is_spanned(kernel: tir.FuncOp, param: SSAValue) -> bool:
    """Whether a kernel touches both ends of each axis, so that all between is within bounds."""
    ranges = ranges_in(kernel)
    touched = accesses(kernel.body, ranges, param)
    return not kernel.symbols and all(
        enclosing_bounds(touched, dim, ranges) == (0, extent - 1)
        for dim, extent in enumerate(tir.shape_of(param))
    )
