"""Relay's text format: what is printed parses back, and bad text gets a located error."""

import random
import re

import ml_dtypes
import numpy as np
import pytest

import tenloom
from tenloom import relay
from tenloom.dialects.dtypes import DTYPES, integer_limits
from tenloom.lowering.pipeline import lower
from tenloom.passes.relay.interpreter import interpret

PROGRAM = """def @double(%x, Primitive=1) {
  add(%x, %x)
}

def @main(%"input:0": Tensor[(n, ?, n * 2), float32], %t: (int8, (bool,)), %f: fn (int8) -> ?) {
  let %g = fn (%i: int32) -> int32 {
    %0 = equal(%i, 0);
    if (%0) {
      -1
    } else {
      %1 = subtract(%i, 1);
      %g(%1)
    }
  };
  let %a: int8 = %t.0;
  %2 = concatenate((%"input:0", %"input:0"), axis=2);
  %3 = reshape(%2, newshape=[n, -1, n / 2]);
  %4 = nn.leaky_relu(%3, alpha=1e-05);
  %5 = cast(%4, dtype="float64");
  %6 = @double(0.5f64);
  %7 = %g(3);
  (%5, %6, %7, @double, const([1, 2], Tensor[(2), uint8]), True, 7i64)
}
"""


def test_printing_is_the_inverse_of_parsing():
    module = tenloom.parse(PROGRAM)
    assert str(module) == PROGRAM
    assert str(tenloom.parse(module.mlir())) == PROGRAM


def test_operators_comments_and_else_if():
    module = tenloom.parse("""#[version = "0.0.5"]
    def @main(%x: int32) {  // A comment.
      if (%x < 0 || !(%x != 100)) { -%x } /* ty=int32 */
      else if (%x == 0) { (let %y = 2; %y) } else { 1 + 2 * %x - 8 / 2 - 1 }
    }""")
    assert [interpret(module.op, [x]) for x in (-3, 100, 0, 5)] == [3, -100, 2, 6]


def test_an_expression_becomes_main():
    x = relay.var("x", shape=(2,))
    assert str(tenloom.parse(str(x * x))) == str(tenloom.IRModule.from_expr(x * x))


@pytest.mark.parametrize("dtype", DTYPES)
def test_constants_keep_every_bit(dtype):
    if "float" in dtype:
        limits = ml_dtypes.finfo(dtype)
        values = [-0.0, 0.1, limits.max, limits.smallest_subnormal, -np.inf, np.nan, 1e4]
    else:
        values = [0, 1] if dtype == "bool" else integer_limits(dtype)
    arrays = [np.array(value, dtype) for value in (*values, values, [values] * 200, [])]
    module = tenloom.IRModule.from_expr(relay.Tuple(map(relay.const, arrays)))
    for got, array in zip(interpret(tenloom.parse(module.astext()).op, []), arrays, strict=True):
        assert (got.dtype, got.shape, got.tobytes()) == (array.dtype, array.shape, array.tobytes())


def test_weights_are_printed_only_on_request():
    module = tenloom.IRModule.from_expr(relay.const(np.ones(1000)))
    assert str(module) == "def @main() {\n  meta[relay.Constant][0]\n}\n"
    with pytest.raises(tenloom.TenloomError, match="astext"):
        tenloom.parse(str(module))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def @main() { %x }", "1:15: error: %x is not defined here"),
        ("def @main() {\n  ad(1, 2)\n}", "2:3: error: there is no operator 'ad'"),
        ("def @main() { 1", "1:16: error: expected '}', but found the end"),
        ("def @main() { 300u8 }", "1:15: error: this constant does not fit in uint8"),
        ("def @main() { @f() }", "1:15: error: relay.call: the module has no graph function @f"),
        ("def @f() { 1 }\ndef @f() { 2 }", "2:1: error: redefinition of '@f'"),
        ("def @main() { sum(1, axes=0) }", "1:15: error: cannot apply sum: it has no attribute"),
        ("def @main() { 1 + 1f }", "1:17: error: cannot apply add to int32 and float32"),
        ("def @main() { (1, 2).2 }", "1:21: error: (int32, int32) has no field 2"),
        ("def @main() { (let %y = 1; 2) + %y }", "1:33: error: %y is not defined here"),
        ("def @main() { /* 1 }", "1:15: error: this comment is not closed"),
        ("def @main() {" + "(" * 5000, "error: the text is nested more than"),
    ],
)
def test_error(text, message):
    with pytest.raises(tenloom.TenloomError, match=re.escape(message)):
        tenloom.parse(text)


RUNNABLE = """def @apply(%f, %x) { %f(%x) }
def @main(%x: Tensor[(n, 4), float32], %t: (int64, bool)) -> Tensor[(?, 4), float32] {
  let %s = match_cast(to_shape(%t.0), Shape[(k)]);
  let %f = fn (%y) { if (%t.1) { %f(%y + %x) } else { reshape(%y, newshape=[k, 4]) } };
  %0 = @apply(%f, %x);
  concatenate((%0, const([1, 2, 3, 4], Tensor[(1, 4), float32])), axis=0)
}"""


def mutants(text, count):
    rng = random.Random(0)
    tokens = re.findall(r'[%@]?"[^"]*"|[%@!]?(?:\de-|[\w.])+|->|[<>=!]=|&&|\|\||\S', text)
    extras = ["9" * 30, "0", "-", "?", "1e999", "%9", "()", '"\\ud800"', "é", "/*", "None", "[]"]
    for _ in range(count):
        mutant = list(tokens)
        for _ in range(rng.choice([1, 1, 1, 2, 3])):
            at = rng.randrange(len(mutant))
            alike = [token for token in tokens if token[0] == mutant[at][0]] or tokens
            others = rng.choice([alike, alike, tokens, extras])
            mutant[at : at + rng.choice([0, 1, 1, 1])] = rng.choices(
                others, k=rng.choice([0, 1, 1])
            )
        yield " ".join(mutant)


@pytest.mark.parametrize("count", [150, pytest.param(2000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("text", [PROGRAM, RUNNABLE], ids=["printed", "runnable"])
def test_mutated_text_succeeds_or_gets_a_located_error(text, count):
    parsed = 0
    for mutant in mutants(text, count):
        try:
            module = tenloom.parse(mutant, "mutant.relay")
            tenloom.parse(module.astext())
            parsed += 1
            lower(module.op, "affine")
        except tenloom.TenloomError as error:
            assert error.location is not None, mutant
            assert error.location.file == "mutant.relay", mutant
    assert 0 < parsed < count


def test_a_variable_with_a_number_for_a_name_is_not_taken_for_a_temporary():
    x, v = relay.var("0", shape=(2,)), relay.var("1")
    square = x * x
    body = relay.Let(v, square + square, (v - square) * v + x)
    reread = tenloom.parse(tenloom.IRModule.from_expr(body).astext())
    np.testing.assert_array_equal(interpret(reread.op, [np.float32([2, 3])]), [34, 165])
