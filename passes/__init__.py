"""Rewrites that stay within one level of the IR."""
