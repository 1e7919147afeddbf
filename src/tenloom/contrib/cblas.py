"""A product by NumPy's BLAS. Importing this registers `tvm.contrib.cblas.matmul`."""

from ..driver.adapters.blas import matmul

__all__ = ["matmul"]
