"""The pipelines, by the names that `tenloom-opt -p` takes."""

PASSES = {
    "lower-to-affine": "pipeline:LowerToAffine",
    "lower-to-scf": "pipeline:LowerToScf",
    "lower-to-llvm": "pipeline:LowerToLlvm",
}
