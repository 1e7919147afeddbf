"""The passes of this package, by name."""

PASSES = {"legalize-ops": "legalize_ops:LegalizeOps"}
