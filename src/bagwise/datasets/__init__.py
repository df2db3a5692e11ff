"""Data sets to try things on: the literature's benchmarks, bags of digits, and planted bags."""

from bagwise.datasets.digits import load_digit_bags
from bagwise.datasets.named import NAMES, fetch
from bagwise.datasets.planted import make_bags

__all__ = ["NAMES", "fetch", "load_digit_bags", "make_bags"]
