"""Functions of `linalg` and `tensor` ops as graphs of our operators."""
