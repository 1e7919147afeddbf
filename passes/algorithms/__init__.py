"""Choosing, for the target, a faster algorithm for an operator."""
