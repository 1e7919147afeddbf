"""Which parts of a kernel are launches, and their sizes.

A launch is an outermost loop over blocks. Around launches stands only what the host can run:
allocations, arithmetic and checks on the parameters, and loops and conditions on those.
"""

from __future__ import annotations

import itertools
import math
import warnings
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import cf, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation
from xdsl.passes import ModulePass

from ....dialects import tir
from ....dialects.symbolic import ONE, Expr
from ....dialects.text import error_at
from ....dialects.tir import scope
from ....passes.autoschedule.recipes import fallback_of, is_scheduled
from ....passes.tir.structure import ancestors, bodies, find_all, kernels, ranges_at
from ....passes.tir.threads import loops_on
from .statements import Statement, run_once, statements, walk


@dataclass(frozen=True)
class FormLaunches(ModulePass):
    """Put all that a GPU must run in a loop over blocks. What has no bound loop gets one thread.

    A serial loop around bound ones stays outside, and launches them once in each iteration.
    """

    name = "tir-form-launches"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for func in kernels(op):
            _warn_if_unbound(func)
            _form_launches(func.body, set())


def _warn_if_unbound(func: tir.FuncOp) -> None:
    """A schedule that was written for a CPU keeps the default one away, and binds nothing."""
    loops = find_all(func, tir.ForOp)
    if is_scheduled(func) and not loops_on(tir.GPU_AXES, loops) and fallback_of(func) is None:
        name = func.sym_name.data.partition(".")[0]
        message = f"kernel '{name}' runs in one thread: its schedule binds no loop"
        warnings.warn(message, stacklevel=1)


def host_arithmetic(body: Block, outer: set[Operation]) -> set[Operation]:
    """`outer`, and the ops of a body of the host's that compute on parameters and those alone."""
    on_host = set(outer)
    for op in body.ops:
        if isinstance(op, tir.BindOp):
            break
        owners = (value.owner for value in op.operands)
        is_known = all(each in on_host or isinstance(each, Block) for each in owners)
        # A check that fails there keeps the launches after it from running.
        if is_known and (is_arithmetic(op) or isinstance(op, cf.AssertOp)):
            on_host.add(op)
    return on_host


def _form_launches(body: Block, outer: set[Operation]) -> None:
    on_host = host_arithmetic(body, outer)
    for is_bound, run in itertools.groupby(statements(body, on_host), _has_bound_loop):
        if not is_bound:
            run_once([op for statement in run for op in statement], "blockIdx.x")
            continue
        for statement in run:
            if _is_host_control(statement):
                for inner in bodies(statement[0]):
                    _form_launches(inner, on_host)
            elif not loops_on(tir.BLOCK_AXES, statement[:1]):
                run_once(statement, "blockIdx.x")


def _has_bound_loop(statement: Statement) -> bool:
    return bool(loops_on(tir.GPU_AXES, walk(statement)))


def is_arithmetic(op: Operation) -> bool:
    """Whether `op` only computes a value, which the host and any launch may do for themselves."""
    return isinstance(op, tir.ValueOp | tir.TestOp) or op.dialect_name() in ("arith", "math")


def _is_host_control(statement: Statement) -> bool:
    op = statement[0]
    is_serial = isinstance(op, tir.ForOp) and op.kind not in tir.GPU_AXES
    return len(statement) == 1 and (is_serial or isinstance(op, scf.IfOp))


def launches(module: ModuleOp) -> list[tir.ForOp]:
    loops = (it for func in kernels(module) for it in loops_on(tir.BLOCK_AXES, scope.walk(func)))
    return [loop for loop in loops if not loops_on(tir.BLOCK_AXES, ancestors(loop))]


def block_loops(launch: tir.ForOp) -> list[tir.ForOp]:
    """The loops that give the grid its sizes."""
    return [loop for loop in loops_on(tir.BLOCK_AXES, scope.walk(launch)) if loop.extent != 1]


def grid_size(launch: tir.ForOp) -> list[Expr]:
    extents = {loop.kind: loop.extent for loop in block_loops(launch)}
    return [extents.get(axis, ONE) for axis in tir.BLOCK_AXES]


def block_size(launch: tir.ForOp) -> dict[tir.LoopKind, int]:
    """The threads along each axis: as many as its longest loop needs."""
    sizes = dict.fromkeys(tir.THREAD_AXES, 1)
    for loop in loops_on(tir.THREAD_AXES, scope.walk(launch)):
        sizes[loop.kind] = max(sizes[loop.kind], most_iterations(loop))
    return sizes


def most_iterations(loop: tir.ForOp) -> int:
    if (longest := loop.extent.constant) is None:
        longest = ranges_at(loop).interval(loop.extent)[1]
    if math.isinf(longest):
        raise error_at(
            loop,
            f"loop '{loop.var}' cannot be {loop.kind}: its extent {loop.extent} has no fixed limit",
            "split it, and bind the inner loop",
        )
    return max(int(longest), 0)


def thread_loops(op: Operation, within: Operation | None = None) -> dict[str, tir.ForOp]:
    """By axis, the loop that says which thread runs `op`, of those in the scope of `within`."""
    loops = loops_on(tir.THREAD_AXES, ancestors(op))
    return {loop.kind: loop for loop in loops if within is None or not loop.is_ancestor(within)}
