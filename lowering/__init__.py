"""Conversions between levels, from Relay down to object code."""
