"""The passes of this package, for the registry."""

PASSES = {
    "canonicalize-ops": "canonicalize:CanonicalizeOps",
    "combine-parallel-matmuls": "combine_matmuls:CombineParallelMatmuls",
    "convert-layout": "convert_layout:ConvertLayout",
    "dead-code-elimination": "dce:DeadCodeElimination",
    "eliminate-common-subexpr": "cse:EliminateCommonSubexpr",
    "fold-constant": "fold_constant:FoldConstant",
    "fold-explicit-padding": "fold_padding:FoldExplicitPadding",
    "fold-scale-axis": "fold_scale_axis:FoldScaleAxis",
    "fuse-ops": "fuse_ops:FuseOps",
    "recognize-operators": "recognize:RecognizeOperators",
    "simplify-expr": "simplify_expr:SimplifyExpr",
    "simplify-inference": "canonicalize:SimplifyInference",
}
