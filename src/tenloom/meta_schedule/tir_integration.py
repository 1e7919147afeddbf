"""Tuning kernels, and scheduling them as tuned."""

from ..tools.tuner.fronts.meta_schedule import compile_tir, tune_tir

__all__ = ["compile_tir", "tune_tir"]
