"""The suite's random programs, in every dtype and on every target, against their meanings."""

import random

import numpy as np

import tenloom
from tenloom import relay
from tenloom.dialects.dtypes import DTYPES, is_sub_byte
from tenloom.dialects.symbolic import symbol
from tenloom.lowering.pipeline import pipeline
from tenloom.passes.manager.runner import run_passes
from tenloom.passes.relay.interpreter import interpret
from tenloom.relay import nn
from tenloom.transform import PassContext

from ..lowering.graph import test_random_programs as language
from ..lowering.legalize import test_operators as operators
from ..lowering.legalize.cases import FAMILIES
from ..passes.graph import test_random_graphs as graphs
from ..passes.schedule import test_random_schedules as schedules
from .trial import assert_close, tolerance_of

CASES = [case for cases in FAMILIES.values() for case in cases]
NUMBERS = [dtype for dtype in DTYPES if dtype != "bool" and not is_sub_byte(dtype)]


class Graph(graphs.Generator):
    """With more dtypes and operators, and a seed for each step."""

    dtypes = ("float32",) * 6 + tuple(NUMBERS)

    def build(self, trial):
        shape = [self.choose([1, 2, 3, 4, 5, 8]) for _ in range(self.choose([0, 1, 1, 2, 2, 3]))]
        shape.append(self.choose(graphs.SIZES))
        for axis, name in ((0, "n"), (-1, "m")):
            if self.random.random() < 0.15:
                shape[axis] = symbol(name)
        nodes = [self.parameter(shape, self.choose(self.dtypes))]
        for step in trial.steps:
            self.random.seed(step)
            self.grow(nodes, 1)
        if trial.precision:
            nodes.append(self.layer_to_narrow(nodes[-1]))
        body = relay.Tuple([it.expr for it in (nodes[-1], *self.random.sample(nodes, 1))])
        return tenloom.IRModule.from_expr(relay.Function(self.params, body))

    def layer_to_narrow(self, x):
        depth = x.shape[-1].constant if x.rank else None
        if x.dtype not in ("float32", "float16", "bfloat16") or depth is None:
            return x
        copies = -(-self.choose([16, 32, 64, 96]) // depth)
        wide = relay.tile(relay.tanh(x.expr), [copies])
        shape = [self.choose([16, 17, 32, 48]), copies * depth]
        return x.computed(nn.dense(wide, self.constant(shape, x.dtype, shape[1])))

    def step_rearrange(self, x, nodes):
        if not 0 < x.rank < 5:
            return None
        axis, mode = self.random.randrange(x.rank), self.choose(["edge", "reflect", "wrap"])
        widths = [(self.choose([0, 1]), self.choose([0, 2])) for _ in x.shape]
        moves = [
            lambda: relay.reverse(x.expr, axis),
            lambda: relay.repeat(x.expr, self.choose([2, 3]), axis),
            lambda: relay.tile(x.expr, [self.choose([1, 2]) for _ in x.shape]),
            lambda: relay.stack([x.expr, relay.reverse(x.expr, 0)], axis),
            lambda: relay.broadcast_to(x.expr, [2, *x.shape]),
            lambda: relay.reshape(x.expr, x.shape[::-1]),
            lambda: relay.sort(x.expr, axis),
            lambda: nn.pad(x.expr, widths, pad_mode=mode),
        ]
        return x.moved(self.choose(moves)())

    def step_along_axis(self, x, nodes):
        if not x.rank:
            return None
        axis = self.random.randrange(x.rank)
        if x.exact and self.random.random() < 0.5:
            return x.moved(self.choose([relay.argmax, relay.argmin])(x.expr, axis, keepdims=True))
        return x.computed(relay.cumsum(x.expr, axis))

    def step_quantized_layer(self, x, nodes):
        if not x.exact or x.dtype != "float32" or not x.rank or not x.shape[-1].constant:
            return None
        scale, dtype = relay.const(2**-5), self.choose(["int8", "uint8"])
        zero = relay.const(self.choose([0, 3, 100]), dtype)
        data = relay.dequantize(relay.quantize(x.expr, scale, zero), scale, zero)
        is_image = x.rank == 4 and x.shape[1].constant is not None
        window = self.choose([1, 3])
        inner = [x.shape[1].constant, window, window] if is_image else [x.shape[-1].constant]
        levels = self.numbers.integers(-128, 128, [self.choose(graphs.SIZES), *inner], "int8")
        weight = relay.dequantize(relay.const(levels), relay.const(2**-8), relay.const(0, "int8"))
        return x.computed(
            nn.conv2d(data, weight, padding=1) if is_image else nn.dense(data, weight)
        )


def check_graph(trial, shown):
    """A graph, from the builder or through either text format, against the interpreter."""
    graph = Graph(trial.seed)
    module = graph.build(trial)
    shown.append(text := module.astext())
    source = [
        lambda: module,
        lambda: tenloom.parse(text),
        lambda: tenloom.parse(module.mlir(weights=True)),
    ]
    model = trial.compile(source[trial.seed % 3](), trial.precision)
    dtypes = [dtype for dtype in DTYPES if dtype in text]
    if trial.precision:
        # The weights are rounded as the pass rounds them, and the other operand to about 8 bits.
        dtypes.append("bfloat16")
        with PassContext(opt_level=trial.opt_level, precision=trial.precision):
            passes = pipeline(None, trial.target)
            count = [it.name for it in passes].index("narrow-precision") + 1
            run_passes(passes[:count], module.op)
    for _ in range(2):
        arguments = graph.arguments()
        for pair in zip(model(*arguments), interpret(module.op, arguments), strict=True):
            assert_close(*pair, tolerance_of(dtypes))


def check_operator(trial, shown):
    """One operator in one dtype, on ordinary and corner values, against its NumPy meaning."""
    chance = random.Random(trial.seed)
    programs = []
    while not programs:
        sizes = {"n": chance.randint(0, 5), "m": chance.choice([*range(10), 15, 16, 17, 33])}
        case, dtype = chance.choice(CASES), chance.choice(list(DTYPES))
        programs += operators.programs_of(case, [dtype], chance.choice([None, *[sizes] * 5]))
    shown.append(f"{programs[0]} at {programs[0].fixed}")
    programs[0].check(trial.compile(operators.module_of(programs))["f0"])


def check_control_flow(trial, shown):
    """Branches, loops and closures, against plain Python."""
    module, cases = language.random_program(trial.seed, depth=min(len(trial.steps), 2))
    shown.append(str(module))
    model = trial.compile(module)
    for arguments, expected in cases:
        np.testing.assert_array_equal(model(*arguments), expected)


def check_schedule(trial, shown):
    """A kernel after random primitives, against the kernel before them."""
    func, values = schedules.make_kernel(random.Random(trial.seed))
    schedule = tenloom.tir.Schedule(func)
    for step in trial.steps[:2]:
        schedules.take_random_steps(schedule, random.Random(step), thorough=False)
    shown += [func.script(), *schedule.trace.as_python()]
    schedules.check_results(func, schedule.mod["main"], values)
