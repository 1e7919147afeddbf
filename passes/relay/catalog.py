"""The passes of this package, for the registry."""

PASSES = {
    "bind-params": "bind:BindParams",
    "bind-sizes": "bind:BindSizes",
    "infer-types": "infer_types:InferTypes",
    "inline-functions": "inline:InlineFunctions",
    "lift-lambdas": "lift_lambdas:LiftLambdas",
    "to-a-normal-form": "normal_forms:ToANormalForm",
    "to-graph-normal-form": "normal_forms:ToGraphNormalForm",
}
