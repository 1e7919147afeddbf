"""Random sequences of primitives on varied kernels: each step is refused, or changes no result.

The reference is the interpreter on the unscheduled kernel. Inputs are small whole numbers, so
every order of summation gives the same bits.
"""

import functools

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, note, seed, settings
from hypothesis import strategies as st

import tenloom
from tenloom import te, tir
from tenloom.dialects.text import print_module, verify
from tenloom.dialects.tir import shape_of
from tenloom.ir import assert_structural_equal
from tenloom.script import from_source

GUARD_BYTES, GUARD = 256, 0xA5


def chain(n, m, _):
    A = te.placeholder((n, m), name="A")
    B = te.compute((n, m), lambda i, j: A[i, j] * 2, "B")
    C = te.compute((n, m), lambda i, j: B[i, j] + i, "C")
    return [A, te.compute((m, n), lambda j, i: C[i, j] - j, "D")]


def diamond(n, m, _):
    A = te.placeholder((n, m), "int32", "A")
    B = te.compute((n, m), lambda i, j: A[i, j] + 1, "B")
    C = te.compute((n, m), lambda i, j: B[i, j] * 3, "C")
    D = te.compute((n, m), lambda i, j: B[n - 1 - i, j] - 2, "D")
    return [A, C, te.compute((n, m), lambda i, j: C[i, j] ^ D[i, j], "E")]


def stencil(n, m, _):
    A = te.placeholder((n + 2, m), name="A")
    B = te.compute((n + 2, m), lambda i, j: A[i, j] - 1, "B")
    return [A, te.compute((n, m), lambda i, j: B[i, j] + B[i + 2, j] * 2, "C")]


def matmul(n, m, depth):
    A, B = te.placeholder((n, depth), name="A"), te.placeholder((depth, m), name="B")
    k = te.reduce_axis((0, depth), "k")
    C = te.compute((n, m), lambda i, j: te.sum(A[i, k] * B[k, j], k), "C")
    return [A, B, te.compute((n, m), lambda i, j: te.max(C[i, j], 0), "D")]


def convolution(n, channels, _):
    A, W = te.placeholder((channels, n), name="A"), te.placeholder((channels, 3), name="W")
    P = te.compute(
        (channels, n + 2),
        lambda c, x: te.if_then_else(te.all(x >= 1, x <= n), A[c, x - 1], 0.0),
        "P",
    )
    c, r = te.reduce_axis((0, channels), "c"), te.reduce_axis((0, 3), "r")
    return [A, W, te.compute((n,), lambda x: te.sum(P[c, x + r] * W[c, r], [c, r]), "C")]


def normalise_rows(n, m, _):
    A = te.placeholder((n, m), "int32", "A")
    k, r = te.reduce_axis((0, m), "k"), te.reduce_axis((0, m), "r")
    top = te.compute((n,), lambda i: te.max(A[i, k], axis=k), "top")
    B = te.compute((n, m), lambda i, j: A[i, j] - top[i], "B")
    total = te.compute((n,), lambda i: te.sum(B[i, r], r), "total")
    return [A, te.compute((n, m), lambda i, j: B[i, j] * total[i], "C")]


def sum_from_scratch(n, m, depth):
    A, k = te.placeholder((n, m), "int32", "A"), te.reduce_axis((0, depth), "k")
    B = te.compute((n, m), lambda i, j: A[i, j] + i, "B")
    C = te.compute((n, m), lambda i, j: te.sum(B[i, j] * k, k, init=B[i, j]), "C")
    return [A, te.compute((n, m), lambda i, j: C[n - 1 - i, j] * 3, "D")]


def sum_to_scalar(n, m, _):
    A = te.placeholder((n, m), "int64", "A")
    i, j = te.reduce_axis((0, n), "i"), te.reduce_axis((0, m), "j")
    return [A, te.compute((), lambda: te.sum(A[i, j], [i, j], init=5), "B")]


def argmax(n, m, _):
    def combine(best, new):
        return te.Select(new[1] > best[1], new[0], best[0]), te.max(best[1], new[1])

    reducer = te.comm_reducer(combine, lambda *_: (te.const(-1, "int64"), te.const(-9.0)))
    A, k = te.placeholder((n, m), name="A"), te.reduce_axis((0, m), "k")
    at, top = te.compute((n,), lambda i: reducer((k.astype("int64"), A[i, k]), k), "B")
    return [A, at, te.compute((n,), lambda i: top[i] * 2, "C")]


def ordered_fold(n, m, depth):
    horner = te.comm_reducer(lambda total, x: total * 3 - x, lambda dtype: te.const(1, dtype))
    A = te.placeholder((n, m, depth), "int32", "A")
    j, k = te.reduce_axis((0, m), "j"), te.reduce_axis((0, depth), "k")
    return [A, te.compute((n,), lambda i: horner(A[i, j, k], [j, k]), "B")]


def pool_and_flatten(n, m, _):
    A, r = te.placeholder((n, m * 2), name="A"), te.reduce_axis((0, 2), "r")
    B = te.compute((n, m * 2), lambda i, j: A[i, j] + 1, "B")
    C = te.compute((n, m), lambda i, j: te.min(B[i, j * 2 + r], axis=r), "C")
    return [A, te.compute((n * m,), lambda f: C[f // te.max(m, 1), f % te.max(m, 1)], "D")]


def crop_and_regroup(n, m, _):
    A = te.placeholder((n + 2, m * 2), "int32", "A")
    B = te.compute((n + 2, m * 2), lambda i, j: A[i, j] + 1, "B")
    C = te.compute((m, n + 1, 2), lambda j, i, k: B[i + 1, j * 2 + k] * 2, "C")
    return [A, te.compute((m, n), lambda j, i: C[j, n - 1 - i, 1] - 3, "D")]


def two_outputs(n, m, _):
    A, index = te.placeholder((n + 1, m), name="A"), te.placeholder((n,), "uint8", "index")
    B, C = te.compute(
        (n, m), lambda i, j: (A[i, j] + 1, A[te.min(index[i].astype("int32"), n), j]), "B"
    )
    return [A, index, B, te.compute((n, m), lambda i, j: C[i, j] * 2, "D")]


SCRIPTS = {
    "recurrence": """
    for i, j in T.grid(n, m):
        with T.block("B"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vi + 1, vj] = B[vi, vj + 1] + A[vi, vj]
    """,
    "scan": """
    S = T.alloc_buffer((n, m), "int32")
    for i, j in T.grid(n, m):
        with T.block("S"):
            vi, vj = T.axis.opaque(n, i), T.axis.spatial(range(m), j)
            S[vi, vj] = A[vi, vj] + vi
    for i, j in T.grid(n, m):
        with T.block("B"):
            vi, vj = T.axis.scan(n, i), T.axis.spatial(m, j)
            B[vi + 1, vj] = B[vi, vj] * 2 + S[vi, vj]
    for i, j in T.grid(n, m):
        with T.block("total"):
            vi, vj = T.axis.opaque(n, i), T.axis.reduce(m, j)
            with T.init():
                B[vi, m] = 0
            B[vi, m] += S[vi, vj]
    """,
    "time_steps": """
    S = T.alloc_buffer((n, m), "int32")
    for step in range(2):
        for i, j in T.grid(n, m):
            with T.block("keep"):
                vi, vj = T.axis.remap("SS", [i, j])
                if A[vi, vj] < 5:
                    S[vi, vj] = A[vi, vj]
        for i, j in T.grid(n, m):
            with T.block("advance"):
                vi, vj = T.axis.remap("SS", [i, j])
                A[vi, vj] = S[vi, vj] + 4
    """,
    "copy_and_copy_back": """
    S = T.alloc_buffer((n, m), "int32")
    for i, j in T.grid(n, m):
        with T.block("save"):
            vi, vj = T.axis.remap("SS", [i, j])
            S[vi, vj] = A[vi, vj]
    for i, j in T.grid(n, m):
        with T.block("change"):
            vi, vj = T.axis.remap("SS", [i, j])
            A[vi, vj] = S[vi, vj] * 2 + 1
    for i, j in T.grid(n, m):
        with T.block("use"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vi, vj + 1] = A[vi, vj] - S[vi, vj]
    """,
    "add_to_what_is_there": """
    S = T.alloc_buffer((n, m), "int32")
    for i, j, k in T.grid(n, m, 3):
        with T.block("sum"):
            vi, vj, vk = T.axis.remap("SSR", [i, j, k])
            with T.init():
                S[vi, vj] = 0
            S[vi, vj] += A[vi, vj] + vk
    for i, j in T.grid(n, m):
        with T.block("update"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vi, vj] += S[vi, vj]
    for i, j in T.grid(n, m):
        with T.block("first_column"):
            vi, vj = T.axis.remap("SS", [i, j])
            A[vi, vj] += S[vi, 0]
    """,
    "triangle_without_blocks": """
    for i in range(n):
        for j in range(T.min(i + 1, m)):
            if A[i, j] > 0:
                B[i, 0] += A[i, j]
    for i, j in T.grid(n, m):
        B[i + 1, j] = B[i, j] - A[i, j]
    """,
    "partial_writes": """
    S = T.alloc_buffer((n, m), "int32")
    for i in range(n):
        for j in range(m):
            with T.block("fill"):
                vi, vj = T.axis.remap("SS", [i, j])
                S[vi, vj] = A[vi, vj] + 7
        for j in range(m):
            with T.block("odd"):
                vi, vj = T.axis.remap("SS", [i, j])
                T.where(j % 2 == 1)
                B[vi, vj] = S[vi, m - 1 - vj]
    for i, j in T.grid(n, m):
        with T.block("positive"):
            vi, vj = T.axis.remap("SS", [i, j])
            if S[vi, vj] > 7:
                A[vi, vj] = 0
    """,
}
HEADER = (
    '@T.prim_func\ndef main(A: T.Buffer((n, m), "int32"), B: T.Buffer((n + 1, m + 1), "int32")):'
)
DEFINITIONS = [
    chain,
    chain,
    diamond,
    stencil,
    matmul,
    matmul,
    convolution,
    convolution,
    normalise_rows,
    sum_from_scratch,
    sum_to_scalar,
    argmax,
    ordered_fold,
    pool_and_flatten,
    crop_and_regroup,
    two_outputs,
]
SIZES = [4, 3, 8, 5, 1, 6, 7, 0, 12, 2]


def make_kernel(random):
    """A kernel, and a value for each size that it leaves symbolic."""
    values = {name: random.choice(SIZES) for name in ("n", "m", "depth")}
    sizes = {
        name: te.var(name) if random.random() < 0.25 else value for name, value in values.items()
    }
    source = random.choice([*DEFINITIONS, *SCRIPTS.values()])
    if isinstance(source, str):
        return from_source(HEADER + source, sizes), values
    tensors = source(*sizes.values())
    symbols = [size for size in sizes.values() if not isinstance(size, int)]
    return te.create_prim_func([*tensors, *symbols]), values


def index_map(random, rank):
    order, cut, size = (
        random.sample(range(rank), rank),
        random.randrange(rank or 1),
        random.choice([2, 3, 4]),
    )
    return random.choice(
        [
            lambda *x: [x[at] for at in order],
            lambda *x: [
                *x[:cut],
                *(i // size for i in x[cut : cut + 1]),
                *x[cut + 1 :],
                *(i % size for i in x[cut : cut + 1]),
            ],
            lambda *x: [x[0] * size + x[1], *x[2:]] if rank > 1 else x,
            lambda *x: [x[0] + x[-1], *x[1:]] if rank else x,
        ]
    )


PAIR = "@T.prim_func\ndef f(x: T.Buffer(2), y: T.Buffer(2)):\n  for i in range(2): y[i] = "
tir.TensorIntrin.register(
    "twice a pair", from_source(PAIR + "x[i] * 2"), from_source(PAIR + "x[i] + x[i]"), override=True
)


def random_steps(sch, random):
    """A call of each primitive, with arguments that are plausible but often illegal."""
    pick, loops, blocks = random.choice, sch.get_all_loops(), sch.get_blocks()
    if not loops:
        return {"add_unit_loop": lambda: sch.add_unit_loop(pick(blocks))}
    loop, factor = pick(loops), pick([1, 2, 2, 3, 4, 4, 5, 8, 16])
    block = pick(blocks) if blocks else None
    nest = (block and sch.get_loops(block)) or loops
    own, at = pick(nest), random.randrange(len(nest))
    steps = {
        "split": lambda: sch.split(
            loop, pick([[None, factor], [factor, None], [2, None, factor], [factor, 3]])
        ),
        "fuse": lambda: sch.fuse(*nest[max(at - pick([1, 1, 2]), 0) : max(at, 1) + 1]),
        "reorder": lambda: sch.reorder(
            *random.sample(nest, random.randint(min(2, len(nest)), len(nest)))
        ),
        "merge": lambda: sch.merge(loop, pick(loops)),
        "loop_partition": lambda: sch.loop_partition(
            loop, pick([[factor], [None, 1], [1, None, 2], [loop.extent // factor * factor]])
        ),
        "add_unit_loop": lambda: sch.add_unit_loop(pick([loop, block or loop])),
        "parallel": lambda: sch.parallel(loop),
        "vectorize": lambda: sch.vectorize(pick([loop, nest[-1]])),
        "unroll": lambda: sch.unroll(loop),
        "annotate": lambda: sch.annotate(loop, pick(["unroll", "prefetch"]), factor),
    }
    if block is None:
        return steps
    multiples, index = [pick([1, 1, 2, 4]) for _ in block.axes], pick([-1, -1, -1, -2, 0, 1])
    steps |= {
        "cache_read": lambda: sch.cache_read(
            block, pick([0, 1]), "local", pick([[], [pick(blocks)]])
        ),
        "cache_write": lambda: sch.cache_write(block, pick([0, 0, 1]), "local"),
        "reindex": lambda: sch.reindex(
            block, pick([("read", 0), ("read", 1), ("write", 0)]), pick([None, None, 0, 1])
        ),
        "reindex_cache_read": lambda: sch.reindex_cache_read(
            block, pick([0, 1]), "local", index_map(random, len(block.axes))
        ),
        "reindex_cache_write": lambda: sch.reindex_cache_write(
            block, 0, "local", index_map(random, len(block.axes))
        ),
        "compute_at": lambda: sch.compute_at(
            pick(sch.get_producers(block) or blocks), own, pick([True, False]), index
        ),
        "reverse_compute_at": lambda: sch.reverse_compute_at(
            pick(sch.get_consumers(block) or blocks), own, pick([True, False]), index
        ),
        "compute_inline": lambda: sch.compute_inline(block),
        "reverse_compute_inline": lambda: sch.reverse_compute_inline(block),
        "decompose_reduction": lambda: sch.decompose_reduction(block, own),
        "rfactor": lambda: sch.rfactor(own, pick([0, 1, -1])),
        "transform_block_layout": lambda: sch.transform_block_layout(
            block, index_map(random, len(block.axes))
        ),
        "round_up": lambda: sch.round_up(block, multiples),
        "pad_einsum": lambda: sch.pad_einsum(block, multiples),
        "decompose_padding": lambda: sch.decompose_padding(block, own),
        "storage_align": lambda: sch.storage_align(block, 0, 0, factor * 2, 1),
        "set_scope": lambda: sch.set_scope(block, 0, "shared"),
        "blockize": lambda: sch.blockize(own),
        "tensorize": lambda: sch.tensorize(
            nest[-1] if nest[-1].extent == 2 else sch.split(nest[-1], [None, 2])[1], "twice a pair"
        ),
    }
    stores = [op for op in block.walk() if op.name == "tir.store"]
    if stores and stores[0].buffer.owner is not sch.func.body:
        mapping = index_map(random, len(stores[0].indices))
        steps["transform_layout"] = lambda: sch.transform_layout(
            block, stores[0].buffer.name_hint, mapping
        )
    return steps


OFTEN = ["split"] * 4 + ["compute_at", "reverse_compute_at"] * 3 + ["reorder", "fuse", "merge"] * 2
OFTEN += ["rfactor", "vectorize", "parallel", "cache_write", "decompose_reduction"]
OFTEN += ["rfactor", "reverse_compute_inline", "decompose_padding", "tensorize", "transform_layout"]
OFTEN += ["blockize"]


def take_random_steps(sch, random, thorough):
    """Up to ten primitives, each tried with several arguments until it is accepted."""
    for _ in range(random.randint(2, 10)):
        name = random.choice([*random_steps(sch, random), *OFTEN])
        text = thorough and print_module(sch.func)
        for _ in range(5):
            step, count = random_steps(sch, random).get(name, list), len(sch.steps)
            try:
                step()
                break
            except tir.ScheduleError:
                if any(each.primitive == "split" for each in sch.steps[count:]):
                    break  # The split that prepares for tensorize stands.
                assert not text or print_module(sch.func) == text, "a refusal changed the kernel"


def guarded_arguments(func, values):
    """Arguments that are the same at each call, and the memory around each buffer."""
    random, arguments, memories = np.random.default_rng(0), [], []
    for param in func.params:
        if isinstance(param, tir.PrimExpr):
            arguments.append(values[str(param)])
            continue
        data = random.integers(-3, 5, [n.evaluate(values) for n in shape_of(param.value)])
        data = np.array(data, dtype=np.int64).astype(param.dtype)
        memories.append(np.full(data.nbytes + 2 * GUARD_BYTES, GUARD, np.uint8))
        arguments.append(
            memories[-1][GUARD_BYTES:-GUARD_BYTES].view(data.dtype).reshape(data.shape)
        )
        arguments[-1][...] = data
    return arguments, memories


def check_results(func, scheduled, values):
    verify(scheduled.op)
    expected, _ = guarded_arguments(func, values)
    tir.interpret(func, *expected)
    for run in (functools.partial(tir.interpret, scheduled), tenloom.build(scheduled)):
        actual, memories = guarded_arguments(func, values)
        run(*actual)
        for got, wanted in zip(actual, expected, strict=True):
            np.testing.assert_array_equal(got, wanted)
        for memory in memories:
            assert (memory[:GUARD_BYTES] == GUARD).all() and (memory[-GUARD_BYTES:] == GUARD).all()


def check_printing(func, sch):
    assert_structural_equal(from_source(sch.mod.script()), sch.mod)
    tir.Trace.parse(sch.trace.mlir()).apply_to_schedule(replayed := tir.Schedule(func))
    assert replayed.mod.mlir() == sch.mod.mlir()


def check_random_sequence(random, thorough):
    """Only a thorough check prints the kernel, which takes as long as all the rest."""
    func, values = make_kernel(random)
    sch = tir.Schedule(func)
    try:
        take_random_steps(sch, random, thorough)
        check_results(func, sch.mod["main"], values)
        if thorough:
            check_printing(func, sch)
    except Exception:
        steps = [line for line in sch.trace.as_python() if "get_" not in line]
        note("\n".join([func.script(), str(values), *steps, sch.mod.mlir()]))
        raise


def sequences(count, first_seed):
    options = settings(
        max_examples=count,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    return lambda test: seed(first_seed)(options(given(st.randoms(use_true_random=True))(test)))


def test_a_tile_whose_predicate_leaves_one_value_of_an_axis():
    func = te.create_prim_func(crop_and_regroup(1, 3, None))
    sch = tir.Schedule(func)
    sch.reverse_compute_inline("D")
    sch.blockize(sch.get_loops("C")[-1])
    check_results(func, sch.mod["main"], {})


@sequences(30, first_seed=1)
def test_a_sample_of_sequences(random):
    check_random_sequence(random, thorough=True)


@pytest.mark.slow
@sequences(5000, first_seed=2)
def test_five_thousand_sequences(random):
    check_random_sequence(random, thorough=False)
