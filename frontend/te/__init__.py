"""Tensor expressions under TVM's names."""
