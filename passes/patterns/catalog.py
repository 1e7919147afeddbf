"""The passes of this package, by name."""

PASSES = {"apply-dpl": "apply_dpl:ApplyDplPass"}
