"""Distances and kernels between bags."""

from bagwise.kernels.cache import clear_cache
from bagwise.kernels.emd import emd_distances
from bagwise.kernels.sets import emd_kernel, graph_kernel, mean_kernel, minmax_kernel

__all__ = [
    "clear_cache",
    "emd_distances",
    "emd_kernel",
    "graph_kernel",
    "mean_kernel",
    "minmax_kernel",
]
