"""The passes that check bounds."""

PASSES = {
    "tir-check-bounds": "static:CheckBounds",
    "tir-assert-bounds": "dynamic:AssertBounds",
    "tir-assert-data-bounds": "dynamic:AssertDataBounds",
}
