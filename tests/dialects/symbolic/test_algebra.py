"""The normal form, the simplifier and the prover, against plain integer arithmetic."""

import itertools
import operator
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xdsl.context import Context
from xdsl.parser import Parser

from tenloom.dialects.symbolic import (
    Ranges,
    as_expr,
    ceildiv,
    invert,
    maximum,
    minimum,
    parse_expr,
    symbol,
)

i, j, n, m, x, r, p, q = map(symbol, "ijnmxrpq")
SYMBOLIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "min": minimum,
    "max": maximum,
}
PLAIN = SYMBOLIC | {"min": min, "max": max}

constants = st.sampled_from([-7, -4, -1, 1, 2, 3, 4, 6, 8, 12])
trees = st.recursive(
    st.sampled_from("ijnr") | constants,
    lambda inner: (
        st.tuples(st.sampled_from(["+", "+", "-", "*", "min", "max"]), inner, inner)
        | st.tuples(st.sampled_from(["*", "//", "%"]), inner, constants | st.just("n"))
    ),
    max_leaves=7,
)


def fold(tree, leaf, operations):
    if isinstance(tree, tuple):
        return operations[tree[0]](*(fold(part, leaf, operations) for part in tree[1:]))
    return leaf(tree)


def build(tree):
    return fold(tree, lambda v: symbol(v) if isinstance(v, str) else as_expr(v), SYMBOLIC)


def value(tree, point):
    return fold(tree, lambda v: point.get(v, v), PLAIN)


RANGES = Ranges().with_range("n", 1, None).with_range("r", -3, 2).with_extents({"i": n, "j": 4})
POINTS = [
    {"n": size, "r": offset, "i": row, "j": column}
    for size in (1, 2, 5, 13)
    for offset, row, column in itertools.product((-3, -1, 0, 2), range(size), range(4))
]


def check_against_brute_force(tree, fact):
    expr, assumed = build(tree), build(fact)
    ranges = RANGES.assuming([assumed])
    simple, nonnegative = ranges.simplify(expr), ranges.proves(expr)
    low, high = ranges.interval(expr)
    ends = RANGES.bounds(expr, {"i": n, "j": as_expr(4)})
    solved = invert([(expr, p), (assumed, q)], {"i": n, "j": as_expr(4)}, RANGES)
    for point in POINTS:
        expected, side = value(tree, point), value(fact, point)
        assert expr.evaluate(point) == expected
        if ends is not None:
            assert ends[0].evaluate(point) <= expected <= ends[1].evaluate(point)
        for name, solution in solved.items():
            assert solution.evaluate(point | {"p": expected, "q": side}) == point[name]
        if side >= 0:
            assert simple.evaluate(point) == expected
            assert low <= expected <= high
            assert expected >= 0 or not nonnegative


@settings(max_examples=300, deadline=None, derandomize=True)
@given(trees, trees)
def test_agrees_with_brute_force(tree, fact):
    check_against_brute_force(tree, fact)


@pytest.mark.slow
@settings(max_examples=5000, deadline=None, derandomize=True)
@given(trees, trees)
def test_agrees_with_brute_force_at_length(tree, fact):
    check_against_brute_force(tree, fact)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(trees)
def test_text_round_trips(tree):
    expr = build(tree)
    assert parse_expr(Parser(Context(), expr.format("floordiv", "mod"))) is expr
    assert eval(str(expr), {"min": min, "max": max}, POINTS[-2]) == value(tree, POINTS[-2])
    assert pickle.loads(pickle.dumps(expr)) is expr


def test_normal_form():
    assert n + m is m + n
    assert (n + 1) * (n - 1) is n * n - 1
    assert (n * m * 384) // (n * m) == 384
    assert (i * 8 + 3) // 4 is i * 2


def test_digits_rejoin():
    assert Ranges().simplify((x // 12 * 3 + x // 4 % 3) * 4 + x % 4) is x
    assert Ranges().simplify((x // n // m * m + x // n % m) * n + x % n) is x


def test_range_of_a_remainder_is_never_empty():
    low, high = Ranges(sizes=True).interval((n * 320 + 255) % 256)
    assert low <= 63 and high >= 255


def test_lanes_wrap_around():
    lanes = Ranges().with_extents({"x": 16, "i": 5}).simplify((x * 4 + i) % 64)
    assert [lanes.evaluate({"x": 15, "i": lane}) for lane in range(5)] == [60, 61, 62, 63, 0]


def test_a_negative_rest_is_not_dropped():
    ranges = Ranges().with_range("r", -1, 7).with_range("x", 2, 2)
    assert ranges.simplify(15 - (x * 8 + r)).evaluate({"x": 2, "r": -1}) == 0
    assert not ranges.proves(x * 8 + r - 16)


def test_a_long_chain_of_bounds_is_prompt():
    ranges = Ranges().with_extent("v0", 100)
    for k in range(1, 64):
        ranges = ranges.with_extent(f"v{k}", symbol(f"v{k - 1}") + 1)
    assert ranges.proves(symbol("v0") - symbol("v63"))
    assert not ranges.proves(symbol("v63") - symbol("v0"))


def test_proves_facts_about_uneven_tiles():
    tiles = Ranges(sizes=True).with_extents({"i": ceildiv(n, 8), "j": 8})
    assert tiles.proves_less(i * 8, n)
    assert not tiles.proves_less(i * 8 + j, n)
    assert tiles.assuming([n - i * 8 - j - 1]).proves_less(i * 8 + j, n)
    assert Ranges(sizes=True).with_extent("x", n * m).proves_less(x // m, n)


def test_inverts_splits_and_fusions():
    extents = {"i": as_expr(10), "j": as_expr(6)}
    flat = i * 6 + j
    solved = invert([(flat // 4, p), (flat % 4, q)], extents, Ranges().with_extents(extents))
    assert {name: e.evaluate({"p": 3, "q": 1}) for name, e in solved.items()} == {"i": 2, "j": 1}
    assert invert([(i + j, p)], extents, Ranges().with_extents(extents)) == {}
