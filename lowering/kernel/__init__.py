"""The conversion from `tir` to upstream MLIR: affine, scf, memref and vector."""
