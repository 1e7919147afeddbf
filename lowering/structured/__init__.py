"""Programs in `linalg`, `tensor` and `affine`, taken to the graphs and kernels that we schedule."""
