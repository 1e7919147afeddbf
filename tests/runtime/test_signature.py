"""Signatures and the expressions in their shapes."""

import pytest
from xdsl.dialects import func

from tenloom import TenloomError
from tenloom.dialects.signature import get_signature, set_signature
from tenloom.runtime.shapes import evaluate_dim
from tenloom.runtime.signature import Parameter, Signature


@pytest.mark.parametrize("dim", ["(n + 1) // 2", "-n % 3", "min(n, 4, m) * max(m - n, 0)", "7"])
def test_dimensions_mean_what_python_says(dim):
    for sizes in ({"n": 5, "m": 9}, {"n": 0, "m": 1}):
        assert evaluate_dim(dim, sizes) == eval(dim, dict(sizes))


@pytest.mark.parametrize("dim", ["n ** 2", "n / 2", "f(n)", "n.real", "1.5", "(", "", "-" * 9999])
def test_nothing_else_is_evaluated(dim):
    with pytest.raises(TenloomError, match="is not a dimension"):
        evaluate_dim(dim, {"n": 1})


def test_round_trip_through_an_attribute():
    parameters = (
        Parameter("input", "x", "uint8", ("n", None, 2), path=(1, 0)),
        Parameter("buffer", "y", "bool", ("n * 2",), noalias=True),
    )
    function = func.FuncOp.external("f", [], [])
    assert get_signature(function) is None
    for returns in (None, 0, (), (1, (0,))):
        set_signature(function, Signature(parameters, returns))
        assert get_signature(function) == Signature(parameters, returns)


def test_every_symbol_needs_an_argument():
    with pytest.raises(TenloomError, match="no argument gives the size 'n', which 'x' needs"):
        Signature((Parameter("input", "x", "int8", ("2 * n",)),))


def test_the_rank_is_limited_to_numpys():
    assert len(Parameter("input", "x", "int8", (1,) * 64).shape) == 64
    with pytest.raises(TenloomError, match="'x' has 65 dimensions"):
        Parameter("input", "x", "int8", (1,) * 65)
