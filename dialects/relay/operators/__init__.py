"""The operators, by family. Importing a family registers its operators."""

from . import (
    activations,
    arithmetic,
    casts,
    convolution,
    elementwise,
    logic,
    movement,
    normalization,
    pooling,
    products,
    reductions,
    views,
)

__all__ = [
    "activations",
    "arithmetic",
    "casts",
    "convolution",
    "elementwise",
    "logic",
    "movement",
    "normalization",
    "pooling",
    "products",
    "reductions",
    "views",
]
