"""The lower-level constructs of TVM's TensorIR script."""

import numpy as np
import pytest

import tenloom
from tenloom import TenloomError
from tenloom.script import from_source
from tenloom.script import tir as T

SCALE = 10


def run(kernel, size):
    table, out = np.arange(12, dtype="int32").reshape(3, 4), np.zeros(size, "int32")
    tenloom.build(from_source(kernel.script()), check_bounds=True)(table, out)
    return out.tolist()


def test_views_of_allocations_and_parameters():
    @T.prim_func
    def kernel(a: T.handle, B: T.Buffer((6,), "int32")):
        A = T.match_buffer(a, (3, 4), "int32", elem_offset=0, strides=[4, 1])
        odd = T.decl_buffer((2, 3), "int32", data=A.data, strides=[2, 4], elem_offset=1)
        table = T.allocate_const([100, 200], "int32", [2])
        with T.allocate([6], "int32", "local") as memory:
            rows = T.decl_buffer((2, 3), "int32", data=memory)
            flat = T.Buffer((6,), "int32", data=rows.data)
            for i, j in T.grid(2, 3):
                rows[i, j] = odd[i, j] + table[i]
            for i in range(6):
                B[i] = flat[A[0, 0] + i]

    assert run(kernel, 6) == [101, 105, 109, 203, 207, 211]


@T.macro
def add_row(source, target, row, factor=1):
    for i in range(4):
        target[i] += source[row, i] * factor * SCALE


@T.macro(hygienic=False)
def bump():
    B[0] += SCALE  # noqa: F821


def test_macros():
    @T.prim_func
    def kernel(A: T.Buffer((3, 4), "int32"), B: T.Buffer((4,), "int32")):
        SCALE = 1  # noqa: F841
        for i in range(2):
            add_row(A, B, i, factor=i + 1)
        bump()

    assert run(kernel, 4) == [81, 110, 140, 170]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("B = T.decl_buffer((4,), 'int32', data=A.data)", "holds float32, not int32"),
        ("B = T.alloc_buffer((4,), strides=[2])", "is dense"),
        ("B = T.decl_buffer((4,), data=A.data, strides=[1, 1])", "has 2 strides"),
        (
            "B = T.decl_buffer((2, 2), data=A.data, strides=[1, 2]); "
            "C = T.match_buffer(B[0:2, 0:2], (4,))",
            "not known to be a box",
        ),
    ],
)
def test_mistakes(line, message):
    with pytest.raises(TenloomError, match=message):
        from_source(f"@T.prim_func\ndef f(A: T.Buffer(4)):\n  {line}")
