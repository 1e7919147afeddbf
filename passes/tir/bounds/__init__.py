"""Accesses out of bounds: reported when compiling where that is certain, or checked when running."""
