"""The passes of this package, by name."""

PASSES = {
    "time-kernels": "profiling:TimeKernels",
    "affine-to-scf": "affine_to_scf:AffineToScf",
    "expand-math": "expand_math:ExpandMath",
    "outline-parallel-loops": "outline_parallel:OutlineParallelLoops",
    "scf-to-cf": "scf_to_cf:ScfToCf",
    "convert-to-llvm": "to_llvm.conversion:ConvertToLlvm",
}
