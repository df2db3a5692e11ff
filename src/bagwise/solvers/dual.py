"""The variables and constraints of an SVM's dual; `svm.py` states the problem."""

import numpy as np


class Dual:
    """The variables of a problem.

    Parameters
    ----------
    points : integer array of shape (n_variables,)
        Each variable's point. A point may have several variables.
    signs : array of shape (n_variables,)
        The labels y, as ±1.
    caps : array of shape (n_groups,)
        A cap of 0 leaves the group out.
    offsets : array of shape (n_groups + 1,), optional
        Where each group's variables start. By default each variable is a group.
    """

    def __init__(
        self,
        points: np.ndarray,
        signs: np.ndarray,
        caps: np.ndarray,
        offsets: np.ndarray | None = None,
    ) -> None:
        self.points = np.ascontiguousarray(points, np.int64)
        self.signs = np.ascontiguousarray(signs, np.float64)
        self.caps = np.ascontiguousarray(caps, np.float64)
        self.offsets = np.arange(len(points) + 1) if offsets is None else offsets
        if not len(self.points) == len(self.signs) == self.offsets[-1]:
            raise ValueError("Each variable needs one point and one sign.")
        if len(self.caps) != len(self.offsets) - 1:
            raise ValueError("Each group needs one cap.")
        self.is_grouped = len(self.caps) < len(self.points)
        self.groups = self.offsets[:-1]
        if self.is_grouped:
            self.groups = np.repeat(np.arange(len(self.caps)), np.diff(self.offsets))

    def per_group(self, reduction: np.ufunc, values: np.ndarray) -> np.ndarray:
        return reduction.reduceat(values, self.offsets[:-1]) if self.is_grouped else values

    def restricted(self, variables: np.ndarray) -> "Dual":
        """The problem on these sorted variables alone, with their points numbered from 0."""
        groups = self.groups[variables]
        offsets = np.flatnonzero(np.diff(groups, prepend=-1, append=-1))
        caps = self.caps[groups[offsets[:-1]]]
        return Dual(np.arange(len(variables)), self.signs[variables], caps, offsets)
