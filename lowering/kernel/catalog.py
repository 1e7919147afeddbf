"""The conversion out of `tir`."""

PASSES = {"tir-to-affine": "tir_to_affine:TirToAffine"}
