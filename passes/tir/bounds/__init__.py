"""Accesses out of bounds: found when compiling, or checked when running."""
