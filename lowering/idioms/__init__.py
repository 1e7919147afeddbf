"""Upstream ops that people and other compilers write, in terms of those that back ends take."""
