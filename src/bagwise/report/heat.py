"""Patches at coordinates, as a grid of cells."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

MAX_CELLS = 512
"""Along one side. A finer grid is coarsened, and a cell shows the top score within it."""


@dataclass(frozen=True)
class HeatGrid:
    scores: np.ndarray
    """A row per y, from the least; NaN where there is no instance."""
    origin: np.ndarray
    """The x and y at the centre of the first cell."""
    step: float
    witness: tuple[int, int]
    """The column and row of the top score."""


def heat_grid(rows: pd.DataFrame) -> HeatGrid | None:
    """Lay out one bag's rows of an explanation. None if they have no coordinates."""
    if not {"x", "y"} <= set(rows.columns):
        return None
    places = rows[["x", "y"]].apply(pd.to_numeric, errors="coerce").to_numpy(dtype=float)
    is_placed = np.isfinite(places).all(axis=1)
    if not is_placed.any():
        return None
    places, scores = places[is_placed], rows["score"].to_numpy(dtype=float)[is_placed]
    origin = places.min(axis=0)
    step = max(_patch_size(places), np.ptp(places, axis=0).max() / (MAX_CELLS - 1))
    columns, lines = np.floor((places - origin) / step + 0.5).astype(np.int64).T
    grid = np.full((lines.max() + 1, columns.max() + 1), np.nan)
    np.fmax.at(grid, (lines, columns), scores)
    top = scores.argmax()
    return HeatGrid(grid, origin, step, (int(columns[top]), int(lines[top])))


def _patch_size(places: np.ndarray) -> float:
    """The usual distance to the next patch.

    The least gap between coordinates would not do: each piece of tissue on a slide is often
    tiled from its own corner.
    """
    distinct = np.unique(places, axis=0)
    if len(distinct) == 1:
        return 1.0
    distances, _ = KDTree(distinct).query(distinct, k=2, p=np.inf)
    return float(np.quantile(distances[:, 1], 0.25, method="lower"))
