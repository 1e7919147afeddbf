"""Relax in Python: handles on the dataflow dialect, builders, and rewriting by pattern."""
