"""The passes on kernels."""

PASSES = {
    "tir-check-loops": "check_loops:CheckLoops",
    "tir-lower-blocks": "lower_blocks:LowerBlocks",
    "tir-simplify": "simplify:Simplify",
    "tir-compact-buffers": "compact_buffers:CompactBuffers",
}
