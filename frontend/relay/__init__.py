"""Relay in Python and as text. Expressions are handles on detached ops."""
