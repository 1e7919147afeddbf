"""A tensor compiler in pure Python."""
