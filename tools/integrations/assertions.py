"""Comparing results in tests."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike


def assert_allclose(
    actual: ArrayLike, desired: ArrayLike, rtol: float = 1e-7, atol: float = 1e-7
) -> None:
    """As NumPy's, but with an absolute tolerance by default, and without broadcasting."""
    found, wanted = np.asarray(actual), np.asarray(desired)
    if found.shape != wanted.shape:
        raise AssertionError(f"the shape is {found.shape}, not {wanted.shape}")
    np.testing.assert_allclose(found, wanted, rtol, atol)
