from pathlib import Path

import numpy as np
import pytest

import tenloom


@pytest.fixture(scope="session")
def kernels_path():
    return Path(__file__).with_name("kernels.mlir")


@pytest.fixture(scope="session")
def kernels(kernels_path):
    return tenloom.compile(kernels_path)


@pytest.fixture(scope="session")
def saved_kernels(kernels, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "kernels.tlm"
    kernels.save(path)
    return path


@pytest.fixture
def check_main():
    """Checks a model's `main` against NumPy."""

    def check(model, rows=5):
        x = np.arange(rows * 3, dtype="float32").reshape(rows, 3)
        y, (half,) = model(x, 0.5)
        np.testing.assert_array_equal(y, x * [1, 2, 3] + 0.5)
        np.testing.assert_array_equal(half, x[: (rows + 1) // 2, 0])

    return check
