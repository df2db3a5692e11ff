"""A matrix over pairs of bags, filled a tile at a time, on several threads."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, combinations, product
from threading import Event
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from bagwise.bags import Bags, Matrix
from bagwise.solvers.threads import borrowed_threads
from bagwise.validation import as_bags, check_finite

TILE_INSTANCES = 384
"""Large enough that little time is spent in Python, and small enough for a few hundred bags to
keep several threads busy."""
MAX_BAG_PAIRS = 2**30
"""8 GiB of results."""


def as_bag_sets(bags: Any, other: Any) -> tuple[Bags, Bags | None]:
    """Check the arguments of a public distance or kernel."""
    bags = as_bags(bags)
    check_finite(bags)
    check_magnitude(bags)
    if other is None:
        return bags, None
    other = as_bags(other)
    check_finite(other)
    check_magnitude(other)
    if other.n_features != bags.n_features:
        raise ValueError(
            f"The bags have {bags.n_features} features, but the other bags {other.n_features}."
        )
    names, other_names = bags.feature_names, other.feature_names
    if names is None or other_names is None or np.array_equal(names, other_names):
        return bags, other
    if odd := sorted(set(names.tolist()) ^ set(other_names.tolist())):
        raise ValueError(f"Only one of the two sets of bags has the feature {odd[0]!r}.")
    columns = np.argsort(other_names)[np.argsort(np.argsort(names))]
    return bags, other.with_instances(other.instances[:, columns], names)


def check_magnitude(bags: Bags) -> None:
    """Refuse values so large that a sum of their squares could overflow."""
    largest = max(float(bags.instances.max()), -float(bags.instances.min()))
    if largest > 1e140:
        raise ValueError(f"A feature reaches {largest:.0e}, where distances overflow; scale it.")


def pair_shape(bags: Bags, other: Bags | None) -> tuple[int, int]:
    """The shape of the matrix, if it is not too large to hold."""
    shape = len(bags), len(bags if other is None else other)
    if shape[0] * shape[1] > MAX_BAG_PAIRS:
        raise ValueError(
            f"{shape[0]:,} by {shape[1]:,} bags are more than the {MAX_BAG_PAIRS:,} pairs that "
            "one matrix may hold; use fewer bags at a time, or a model without a bag kernel."
        )
    return shape


def take_run(bags: Bags, run: slice) -> tuple[Matrix, np.ndarray]:
    """The float64 instances of consecutive bags, and their offsets from 0."""
    offsets = bags.offsets[run.start : run.stop + 1]
    instances = bags.instances[offsets[0] : offsets[-1]]
    return instances.astype(np.float64, copy=False), offsets - offsets[0]


def for_each_tile(
    fill: Callable[[slice, slice], None], bags: Bags, other: Bags | None, n_jobs: int | None
) -> None:
    """Call ``fill(rows, columns)`` on tiles that cover `bags` × `other`.

    Without `other`, they cover one of each two mirror images. The tiles do not depend on
    `n_jobs`, so neither does any digit of the result.
    """
    runs = _runs(bags)
    other_runs = runs if other is None else _runs(other)
    tiles: Iterator[tuple[slice, slice]] = product(runs, other_runs)
    if other is None:  # Tiles on the diagonal are half the work, so they go last.
        tiles = chain(combinations(runs, 2), zip(runs, runs, strict=True))
    n_threads = min(effective_n_jobs(n_jobs), len(runs) * len(other_runs))
    is_over = Event()

    def work() -> None:
        try:
            # These iterators are written in C, and may be shared between threads.
            for rows, columns in tiles:
                fill(rows, columns)
                if is_over.is_set():
                    break
        finally:  # After an error or Ctrl-C, the other threads take no further tile.
            is_over.set()

    # joblib looks for results every 10 ms, which is a fifth of a whole small job.
    with borrowed_threads(), ThreadPoolExecutor(n_threads) as pool:
        helpers = [pool.submit(work) for _ in range(n_threads - 1)]
        work()
        for helper in helpers:
            helper.result()


def _runs(bags: Bags) -> list[slice]:
    """Cut the bags into runs, the largest first so that threads finish together."""
    offsets = bags.offsets
    runs: list[slice] = []
    start = 0
    while start < len(bags):
        stop = int(np.searchsorted(offsets, offsets[start] + TILE_INSTANCES, side="right")) - 1
        runs.append(slice(start, max(stop, start + 1)))
        start = runs[-1].stop
    return sorted(runs, key=lambda run: offsets[run.start] - offsets[run.stop])
