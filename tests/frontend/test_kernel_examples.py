"""Each kernel example runs, and checks its own result against NumPy."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parents[2] / "examples" / "kernels").glob("*.py"))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_example(example):
    assert "np.testing.assert_" in example.read_text()
    runpy.run_path(str(example), run_name="__main__")
