"""Analyses of kernels, and the passes that prepare them for lowering."""
