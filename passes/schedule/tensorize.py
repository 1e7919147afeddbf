"""The primitive that swaps a tile for a hand-written kernel: tensorize."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import Commutative

from ...dialects import tir
from ...dialects.plugins import note_extension
from ...dialects.symbolic import ZERO, Expr, ExprAttr, ExprListAttr, Ranges, symbol
from ...dialects.tir import scope
from ...runtime.dtypes import float_info, is_float
from ..micro_kernels import MicroKernel, find_micro_kernel
from ..tir.access import buffers_written
from ..tir.interpreter import run_kernel
from ..tir.magnitudes import is_within, limits_of
from ..tir.structure import all_symbols, find_all, ranges_at, ranges_in
from .blockize import blockize, plan_tiling
from .caching import fresh_label
from .errors import ScheduleError, describe, refusal

# Each trial runs both kernels in the interpreter, which is slow. A second guards against luck.
_TRIALS = 2


@dataclass(frozen=True)
class TensorIntrin:
    """A small computation `desc`, and a kernel `impl` with the same parameters that does it faster.

    That the two agree cannot be proved, so they are compared on random inputs. An `impl` that calls
    a C function is trusted.
    """

    name: str
    desc: tir.FuncOp
    impl: tir.FuncOp
    trials: int = _TRIALS
    _registered: ClassVar[dict[str, TensorIntrin]] = {}

    def __post_init__(self) -> None:
        is_fixed = len(self.desc.buffers) == len(self.desc.params) and not self.desc.symbols
        if not is_fixed or self.desc.param_types != self.impl.param_types:
            raise ScheduleError(
                f"both kernels of '{self.name}' must take the same buffers of fixed shapes"
            )
        calls = find_all(self.impl, tir.CallOp)
        if any(call.packed for call in calls):
            raise ScheduleError(f"the implementation of '{self.name}' cannot make a packed call")
        for seed in range(0 if calls else self.trials):
            expected, actual = (_trial(func, seed) for func in (self.desc, self.impl))
            for name, wanted, got in zip(self.desc.params, expected, actual, strict=True):
                tolerance = (
                    float_info(got.dtype.name).resolution * 100 if is_float(got.dtype.name) else 0
                )
                if not np.allclose(got, wanted, tolerance, tolerance, equal_nan=True):
                    raise ScheduleError(
                        f"the two kernels of '{self.name}' leave different values in '{name}'"
                    )

    @classmethod
    def register(cls, name: str, desc: object, impl: object, override: bool = False) -> None:
        """Make two `PrimFunc`s available to `tensorize` under `name`."""
        desc, impl = getattr(desc, "op", desc), getattr(impl, "op", impl)
        if not isinstance(desc, tir.FuncOp) or not isinstance(impl, tir.FuncOp):
            raise ScheduleError(
                f"the description and the implementation of '{name}' must be kernels"
            )
        if name in cls._registered and not override:
            raise ScheduleError(f"'{name}' is registered already", notes=["pass override=True"])
        note_extension()
        cls._registered[name] = cls(name, desc.clone(), impl.clone())

    @classmethod
    def get(cls, name: str | MicroKernel | TensorIntrin) -> TensorIntrin:
        """The intrinsic that is registered under `name`, or else that of a micro-kernel."""
        if isinstance(name, TensorIntrin):
            return name
        if isinstance(name, str) and name in cls._registered:
            return cls._registered[name]
        kernel = name if isinstance(name, MicroKernel) else find_micro_kernel(name)
        if kernel is None:
            raise ScheduleError(
                f"no intrinsic is called {name!r}", notes=["use TensorIntrin.register"]
            )
        return _intrinsic_of(kernel)


@functools.cache
def _intrinsic_of(kernel: MicroKernel) -> TensorIntrin:
    """A trial would show nothing, since the interpreter runs an instruction's description."""
    return TensorIntrin(kernel.name, kernel.description, kernel.kernel, trials=0)


def _trial(func: tir.FuncOp, seed: int) -> list[np.ndarray]:
    """The parameters after a run on small integers, whose sums and products are exact."""
    random = np.random.default_rng(seed)
    arrays: list[np.ndarray] = []
    for buffer in func.buffers:
        shape = [int(extent) for extent in tir.shape_of(buffer)]
        arrays.append(np.array(random.integers(-4, 5, shape)).astype(tir.buffer_dtype(buffer)))
    run_kernel(func, arrays)
    return arrays


def tensorize(block_or_loop: tir.ForOp | tir.BlockOp, tensor_intrin: TensorIntrin) -> None:
    """Replace a nest that does what an intrinsic describes by its implementation.

    A loop is made a block first. The description leaves out the init, which runs before the tiles.

        for ii in 4: C[io * 4 + ii] += 1   ->   the body of impl, on C from io * 4
    """
    action = f"tensorize {describe(block_or_loop)} with '{tensor_intrin.name}'"
    if isinstance(block_or_loop, tir.ForOp):
        # Match before `blockize` too, so that a mismatch edits nothing.
        inner = plan_tiling(block_or_loop, action).block
        _match(block_or_loop, [block_or_loop], tensor_intrin, action, losing_init=inner)
        block = blockize(block_or_loop)
    else:
        block = block_or_loop
    windows = _match(block, list(block.body.ops), tensor_intrin, action)

    impl = tensor_intrin.impl.clone()
    scope.avoid_capture(impl.body, all_symbols(block))
    for param, theirs in zip(impl.buffers, tensor_intrin.desc.buffers, strict=True):
        for op in [use.operation for use in param.uses]:
            assert isinstance(op, tir.AccessOp)
            buffer, origin = windows[theirs]
            own = [ZERO] * (len(origin) - len(op.symbolic.data)) + list(op.symbolic.data)
            op.redirect(buffer, [start + index for start, index in zip(origin, own, strict=True)])
    for op in reversed(list(block.body.ops)):
        Rewriter.erase_op(op)
    for each in find_all(impl, tir.BlockOp):
        each.block_name = StringAttr(fresh_label(block, each.label or tensor_intrin.name))
    Rewriter.inline_block(impl.region.detach_block(0), InsertPoint.at_end(block.body))


Window = tuple[SSAValue, tuple[Expr, ...]]
"""The buffer that a parameter of the intrinsic stands for, and where in it the parameter starts."""


def _match(
    target: Operation,
    ops: Sequence[Operation],
    intrinsic: TensorIntrin,
    action: str,
    losing_init: tir.BlockOp | None = None,
) -> dict[SSAValue, Window]:
    matcher = _Matcher(
        losing_init, ranges_in(target) if isinstance(target, tir.BlockOp) else ranges_at(target)
    )
    try:
        matcher.match_ops(ops, list(intrinsic.desc.body.ops))
        matcher.check_windows(intrinsic)
    except _MismatchError as mismatch:
        raise refusal(target, f"cannot {action}: {mismatch}") from None
    return matcher.windows


class _MismatchError(Exception):
    """Says how a nest differs from a description."""


class _Matcher:
    """Compares a nest with a description, looking through blocks and loops of one iteration.

    Statements must come in one order. The values that they use are compared as expressions, so
    these may be computed in any order, and the operands of a sum or a product may be swapped.
    """

    def __init__(self, losing_init: tir.BlockOp | None, ranges: Ranges) -> None:
        self.ranges = ranges
        self.losing_init = losing_init
        """The block whose `init` is about to move out of the nest, and so is not compared."""
        self.ours: dict[str, Expr] = {}
        self.theirs: dict[str, Expr] = {}
        """Each side's symbols, in terms of the counters that both share."""
        self.counters: set[str] = set()
        self.values: dict[SSAValue, SSAValue] = {}
        self.windows: dict[SSAValue, Window] = {}
        self.statements = 0
        self.places: dict[Operation, int] = {}
        """How many statements precede each value. Two loads agree only if none lies between."""

    def _statements(
        self, ops: Sequence[Operation], meanings: dict[str, Expr]
    ) -> Iterator[Operation]:
        for op in ops:
            if isinstance(op, tir.BlockOp):
                if op.predicate:
                    raise _MismatchError(
                        f"{describe(op)} has a predicate, so a tile may be partial"
                    )
                if op.init is not None and op is not self.losing_init:
                    raise _MismatchError(f"{describe(op)} has an init: describe only the update")
                meanings |= {axis.name: axis.binding.substitute(meanings) for axis in op.axes}
                yield from self._statements(list(op.body.ops), meanings)
            elif isinstance(op, tir.ForOp) and op.extent == 1:
                meanings[op.var] = ZERO
                yield from self._statements(list(op.body.ops), meanings)
            elif op.results and not op.regions and not getattr(op, "dynamic", ()):
                self.places[op] = self.statements
            else:
                yield op

    def match_ops(self, ours: Sequence[Operation], theirs: Sequence[Operation]) -> None:
        expected = self._statements(theirs, self.theirs)
        for op in self._statements(ours, self.ours):
            wanted = next(expected, None)
            if wanted is None or wanted.name != op.name:
                other = "nothing" if wanted is None else f"'{wanted.name}'"
                raise _MismatchError(f"it has '{op.name}' where the description has {other}")
            self.statements += 1
            self._match_op(op, wanted)
        if (extra := next(expected, None)) is not None:
            raise _MismatchError(f"it lacks the description's '{extra.name}'")

    def _match_op(self, op: Operation, wanted: Operation) -> None:
        operands = list(zip(op.operands, wanted.operands, strict=False))
        if isinstance(op, tir.ForOp) and isinstance(wanted, tir.ForOp):
            if op.extent.substitute(self.ours) != wanted.extent.substitute(self.theirs):
                raise _MismatchError(f"{describe(op)} has extent {op.extent}, not {wanted.extent}")
            counter = f"__counter{len(self.counters)}"
            self.counters.add(counter)
            self.ranges = self.ranges.with_extent(counter, op.extent.substitute(self.ours))
            self.ours[op.var] = self.theirs[wanted.var] = symbol(counter)
        elif isinstance(op, tir.AccessOp) and isinstance(wanted, tir.AccessOp):
            self._match_access(op, wanted)
            # The buffers are matched as windows, which leaves only a stored value.
            operands = operands[:1] if isinstance(op, tir.StoreOp) else []
        elif scope.definitions(op) or _resolved(op, self.ours) != _resolved(wanted, self.theirs):
            raise _MismatchError(f"its '{op.name}' differs from the description's")
        if op.result_types != wanted.result_types or len(op.operands) != len(wanted.operands):
            raise _MismatchError(
                f"its '{op.name}' has other operands or types than the description's"
            )
        # xDSL leaves the trait off the floats' sum and product.
        may_swap = op.has_trait(Commutative) or op.name in ("arith.addf", "arith.mulf")
        self._match_operands(operands, may_swap)
        self.values.update(zip(wanted.results, op.results, strict=True))
        for region, other in zip(op.regions, wanted.regions, strict=True):
            ours = [each for body in region.blocks for each in body.ops]
            self.match_ops(ours, [each for body in other.blocks for each in body.ops])

    def _match_operands(self, pairs: Sequence[tuple[SSAValue, SSAValue]], may_swap: bool) -> None:
        before = dict(self.values), dict(self.windows)
        try:
            for ours, theirs in pairs:
                self._match_value(ours, theirs)
        except _MismatchError as mismatch:
            if not may_swap:
                raise
            self.values, self.windows = before
            (a, x), (b, y) = pairs
            try:
                self._match_operands([(b, x), (a, y)], may_swap=False)
            except _MismatchError:
                raise mismatch from None

    def _match_value(self, ours: SSAValue, theirs: SSAValue) -> None:
        if self.values.get(theirs) is ours:
            return
        op, wanted = ours.owner, theirs.owner
        if op not in self.places or wanted not in self.places:
            raise _MismatchError("it uses a value that the description does not")
        assert isinstance(op, Operation) and isinstance(wanted, Operation)
        if op.name != wanted.name or op.results.index(ours) != wanted.results.index(theirs):
            raise _MismatchError(f"it has '{op.name}' where the description has '{wanted.name}'")
        if isinstance(op, tir.LoadOp) and self.places[op] != self.places[wanted]:
            raise _MismatchError(f"it reads {describe(op.buffer)} at another time")
        self._match_op(op, wanted)

    def _match_access(self, op: tir.AccessOp, wanted: tir.AccessOp) -> None:
        extra = len(op.symbolic.data) - len(wanted.symbolic.data)
        same_dtype = tir.buffer_dtype(op.buffer) == tir.buffer_dtype(wanted.buffer)
        if op.dynamic or wanted.dynamic or extra < 0 or not same_dtype:
            raise _MismatchError(
                f"{describe(op.buffer)} does not fit the description's {describe(wanted.buffer)}"
            )
        pairs = zip(op.symbolic.data, [ZERO] * extra + list(wanted.symbolic.data), strict=True)
        origin = tuple(
            self.ranges.simplify(a.substitute(self.ours)) - b.substitute(self.theirs)
            for a, b in pairs
        )
        window = self.windows.setdefault(wanted.buffer, (op.buffer, origin))
        if window != (op.buffer, origin) or any(start.symbols & self.counters for start in origin):
            raise _MismatchError(
                f"it indexes {describe(op.buffer)} otherwise than the description does"
            )

    def check_windows(self, intrinsic: TensorIntrin) -> None:
        """The implementation may rely on its parameters being apart, and touch nothing else."""
        buffers = [buffer for buffer, _ in self.windows.values()]
        for param in buffers_written(intrinsic.desc.body):
            if buffers.count(self.windows[param][0]) > 1:
                raise _MismatchError(
                    f"{describe(self.windows[param][0])} stands for two parameters"
                )
        if set(self.windows) != set(intrinsic.desc.buffers):
            raise _MismatchError("the description must use each of its parameters, and no scratch")
        for param, limit in limits_of(intrinsic.desc).items():
            if not is_within(buffer := self.windows[param][0], limit):
                raise _MismatchError(f"{describe(buffer)} may hold values beyond ±{limit}")
        if any(
            op.dynamic and op.buffer.owner is intrinsic.impl.body
            for op in find_all(intrinsic.impl, tir.AccessOp)
        ):
            raise _MismatchError("the implementation indexes a parameter by data")


def _resolved(op: Operation, meanings: Mapping[str, Expr]) -> Mapping[str, object]:
    """The op's properties, with its symbolic integers in terms of the shared counters."""
    if any(isinstance(each, ExprAttr | ExprListAttr) for each in op.properties.values()):
        return {"expressions": [expr.substitute(meanings) for expr in scope.expressions(op)]}
    return op.properties
