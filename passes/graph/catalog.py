"""The passes of this package, for the registry."""

PASSES = {
    "canonicalize-ops": "canonicalize:CanonicalizeOps",
    "convert-layout": "convert_layout:ConvertLayout",
    "dead-code-elimination": "dce:DeadCodeElimination",
    "eliminate-common-subexpr": "cse:EliminateCommonSubexpr",
    "fold-constant": "fold_constant:FoldConstant",
    "fold-scale-axis": "fold_scale_axis:FoldScaleAxis",
    "fuse-ops": "fuse_ops:FuseOps",
    "simplify-expr": "simplify_expr:SimplifyExpr",
    "simplify-inference": "canonicalize:SimplifyInference",
}
