"""What a TensorIR script means, and how its mistakes are reported."""

import ast
import random
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import tenloom
from tenloom import tir
from tenloom.script import from_source
from tenloom.script import tir as T

HEADER = '@T.prim_func\ndef f(A: T.Buffer((8,), "int32"), B: T.Buffer[(8,), "int32"]):\n'
DATA = np.array([3, -7, 0, 12, 5, -1, 8, 2], np.int32)


def kernel(body, **names):
    return from_source(HEADER + textwrap.indent(textwrap.dedent(body).strip(), "    "), names)


BODIES = [
    "for i in range(7, 0, -2):\n  B[i] = A[i] // 2 + A[i] % 3",
    "for i in range(5, 2):\n  B[i] = 1",
    "for i in range(8):\n  B[i] = min(A[i], 4) + max(i, 2, 3) + abs(A[i]) ** 2",
    "for i in range(8):\n  if i < 7 and A[i + 1] > 0 or not i:\n    B[i] = i",
    "for i in range(8):\n  B[i] = A[i - 1] if 0 < i <= 5 else -1",
    "x = A[0]\nA[0] = 9\nB[0], B[1] = x, A[0]\nB[0], B[1] = B[1], B[0]",
    "for i in range(A[2], A[4]):\n  for j in range(i):\n    B[i] += A[j] << 1",
    "while A[3] > 0:\n  A[3] -= 5\n  B[0] += 1",
    "for i in range(8):\n  if A[i] < 0:\n    B[i] = 1\n  elif A[i]:\n    B[i] = 2",
]


@pytest.mark.parametrize("body", BODIES)
def test_a_script_means_what_python_means(body):
    expected = {"A": DATA.copy(), "B": np.zeros(8, np.int32)}
    exec(body, dict(expected))
    func = kernel(body)
    for run in (lambda *arrays: tir.interpret(func, *arrays), tenloom.build(func)):
        run(*(actual := [DATA.copy(), np.zeros(8, np.int32)]))
        np.testing.assert_array_equal(actual, list(expected.values()))


def test_captured_values_and_functions():
    def make(size, dtype, doubles):
        def adjust(x):
            return x + len(dtype)

        @T.prim_func
        def fill(A: "T.Buffer((size,), dtype)"):
            for i in range(A.shape[0]):
                if doubles:
                    A[i] = adjust(i * 2)
                else:
                    A[i] = undefined  # noqa: F821

        return fill

    tir.interpret(make(3, "int8", True), result := np.zeros(3, np.int8))
    assert result.tolist() == [4, 6, 8]


def test_tvm_spellings():
    func = kernel("""
    for i in T.serial(T.int64(0), T.int64(8)):
        B[i] = T.int64(2)
        B[i] += T.shift_right(T.if_then_else(A[i] > 0, A[i], 0, dtype="int32"), 1)
        T.evaluate(0)
    """)
    tir.interpret(func, DATA, result := np.zeros(8, np.int32))
    np.testing.assert_array_equal(result, 2 + DATA.clip(0) // 2)


def test_axes_and_views_need_not_start_at_zero():
    func = kernel("""
    for i in range(2, 4):
        with T.block():
            vi = T.axis.remap("S", [i])
            Pair = T.match_buffer(B[vi * 2 : vi * 2 + 2], (2,), "int32")
            for j in range(2):
                Pair[j] = A[vi] + j
    """)
    tir.interpret(func, DATA, result := np.zeros(8, np.int32))
    assert result.tolist() == [0, 0, 0, 0, 0, 1, 12, 13]


@pytest.mark.parametrize("channels", [1, 3])
def test_a_summed_axis_that_is_declared_spatial(channels):
    body = """
    for i, c, k in T.grid(2, channels, 2):
        with T.block("B"):
            vi, vc, vk = T.axis.remap("SSR", [i, c, k])
            with T.init():
                B[vi] = 0
            B[vi] += A[vi + vc + vk]
    """
    if channels == 1:
        tenloom.build(kernel(body, channels=1))(DATA, result := np.zeros(8, np.int32))
        assert result[:2].tolist() == [-4, -7]
    else:
        with pytest.raises(tenloom.TenloomError, match="declares 'vc' spatial"):
            kernel(body, channels=channels)


BLOCK = "for i in range(7):\n  with T.block('B'):\n    vi = T.axis.spatial(7, i)\n    "
MISTAKES = [
    ("B[0] = C[0]", "3:12: error: 'C' is not defined"),
    ("B[0] = A[0, 1]", "3:12: error: 'A' has 1 dimensions, not 2"),
    ("B[0] = A[0] + T.float32(1)", "cannot store float32 in 'B'"),
    ("B[0] = T.float32(0.5)", "0.5 is not a value of int32"),
    ("B[0] = T.nothing(1)", "3:12: error: 'T' has no 'nothing'"),
    ("s = 0\nfor i in range(8):\n  s += A[i]", "5:7: error: cannot assign to 's' here"),
    ("for i in range(8):\n  x = A[i]\nB[0] = x", "'x' is not defined"),
    ("for i in T.grid(2, 2):\n  pass", "one name for each of 2 loops"),
    ("for i in range(8):\n  break", "4:7: error: this kind of statement"),
    ("vi = T.axis.spatial(8, 0)", "must stand directly in a T.block"),
    ("n = T.int64()\nB[n] = 0", "4:5: error: symbol 'n' is not defined"),
    ("A[0] + 1", "this value is not used"),
    ("B[0] = (", "never closed"),
    (BLOCK + "T.reads(A[vi])\n    B[vi] = A[vi + 1]", r"7:17: error: block 'B' reads A\[vi \+ 1\]"),
    (BLOCK + "T.writes(A[0:8])\n    B[vi] = 0", "which its T.writes leaves out"),
    (BLOCK + "T.where(A[i] > 0)", "put any other condition in an if"),
    (BLOCK + "B[0] = A[vi]", "different values of it write the same element"),
]


@pytest.mark.parametrize(("body", "message"), MISTAKES)
def test_a_mistake_is_located(body, message):
    with pytest.raises(tenloom.TenloomError, match=message) as caught:
        kernel(body)
    assert caught.value.location.excerpt()


def test_a_mistake_in_a_file_points_into_it():
    with pytest.raises(
        tenloom.TenloomError, match=r"test_parser.py:\d+:23: error: 'a' needs a shape"
    ):

        @T.prim_func
        def unmatched(a: T.handle):
            pass


def test_source_that_python_does_not_keep():
    program = f"from tenloom.script import tir as T\n{HEADER}    B[0] = 1\n"
    with pytest.raises(tenloom.TenloomError, match="from_source"):
        exec(program, {})
    done = subprocess.run(
        [sys.executable, "-c", program + "f.show()"], capture_output=True, text=True
    )
    assert "B[0] = T.int32(1)" in done.stdout


def mutants(count):
    """Valid scripts with a subtree, a line or a few characters changed."""
    rng = random.Random(7)
    scripts = [
        kernel(body).script()
        for body in [
            *BODIES,
            BLOCK + "T.where(i < 6)\n    S = T.alloc_buffer((2,))\n    B[vi] = 1",
            BLOCK + "with T.init():\n      B[vi] = 0\n    B[vi] += A[vi]",
        ]
    ]
    words = [
        "T",
        "A",
        "None",
        "()",
        "-1",
        "2**70",
        "1.5",
        "'x'",
        "[]",
        "T.int32()",
        "T.handle",
        "A[0:2]",
        "T.init()",
        "T.grid(2)",
        "T.mlir('%0 = arith.addi %arg0, %x : i32', 1)",
        "lambda: 0",
        "True",
    ]
    pieces = words + [
        ast.unparse(node)
        for text in scripts
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.expr)
    ]
    for _ in range(count):
        text = rng.choice(scripts)
        lines = text.splitlines()
        node = rng.choice(
            [each for each in ast.walk(ast.parse(text)) if isinstance(each, ast.expr)]
        )
        line, kind = lines[node.lineno - 1], rng.random()
        if kind < 0.75:
            piece = rng.choice(rng.choice([words, pieces]))
            lines[node.lineno - 1] = line[: node.col_offset] + piece + line[node.end_col_offset :]
        elif kind < 0.9:
            lines.insert(
                rng.randrange(len(lines)), lines.pop(node.lineno - 1) if kind < 0.8 else line
            )
        else:
            lines[node.lineno - 1] = (
                line[: node.col_offset] + rng.choice('\0(é:\t\\"') + line[node.col_offset :]
            )
        yield "\n".join(lines)


@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore:invalid escape")
@pytest.mark.parametrize("count", [400, pytest.param(6000, marks=pytest.mark.slow)])
def test_a_mutated_script_is_an_error_or_a_kernel_that_round_trips(count):
    accepted = 0
    for text in mutants(count):
        try:
            func = from_source(text)
        except tenloom.TenloomError as error:
            assert error.location is not None or "\0" in text, text
            continue
        tenloom.ir.assert_structural_equal(from_source(func.script()), func)
        accepted += 1
    assert count / 20 < accepted < count / 2
