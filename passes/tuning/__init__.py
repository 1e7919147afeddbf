"""Tuning logs: what a search found, and applying it when compiling."""
