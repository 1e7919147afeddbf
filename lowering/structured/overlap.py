"""Whether two memrefs of a function are known to share no memory."""

from __future__ import annotations

from collections import defaultdict

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, BlockArgument, SSAValue

from ..loops.editing import viewed


def _function_taking(value: SSAValue) -> func.FuncOp | None:
    block = value.owner
    if isinstance(block, Block) and block.prev_block is None:
        return function if isinstance(function := block.parent_op(), func.FuncOp) else None
    return None


class Overlaps:
    """Follows a parameter to each call of its function."""

    def __init__(self, module: ModuleOp) -> None:
        self._calls: dict[str, list[func.CallOp]] = defaultdict(list)
        for op in module.walk():
            if isinstance(op, func.CallOp):
                self._calls[op.callee.string_value()].append(op)
        self.trusted: set[func.FuncOp] = set()
        """The functions for which an answer took the arguments from outside to be apart."""

    def are_apart(self, first: SSAValue, second: SSAValue, callees: tuple[str, ...] = ()) -> bool:
        first, second = viewed(first), viewed(second)
        makers = memref.AllocOp | memref.AllocaOp | memref.GetGlobalOp
        traced = all(isinstance(it.owner, makers) or _function_taking(it) for it in (first, second))
        if first is second or not traced:
            return False
        ops = first.owner, second.owner
        if any(isinstance(op, memref.AllocOp | memref.AllocaOp) for op in ops):
            return True
        if (function := _function_taking(first) or _function_taking(second)) is None:
            return len({op.name_ for op in ops if isinstance(op, memref.GetGlobalOp)}) == 2
        self.trusted.add(function)
        name = function.sym_name.data

        def passed(value: SSAValue, call: func.CallOp) -> SSAValue:
            return call.operands[value.index] if isinstance(value, BlockArgument) else value

        return name not in callees and all(
            self.are_apart(passed(first, call), passed(second, call), (*callees, name))
            for call in self._calls[name]
        )
