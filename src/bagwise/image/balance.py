"""Scaling for two kinds of feature side by side."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from bagwise.bags import Bags
from bagwise.parameters import check_integer
from bagwise.state import FEATURES, Array, Field
from bagwise.validation import as_bags, check_finite, match_features, remember_features


class BalancedScaler(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Standardise instances so that the first few features weigh as much as all the others.

    Plain standardising would leave nine hand-crafted features beside 4,096 deep ones a 456th of
    each squared distance. Here each kind has half, and the mean variance is still 1.

    Parameters
    ----------
    n_first : int, default=9
        How many features are of the first kind.

    Attributes
    ----------
    mean_, scale_ : arrays of shape (n_features,)
        Instances become ``(x - mean_) / scale_``.

    Examples
    --------
    >>> scaled = BalancedScaler(n_first=1).fit_transform([[[0, 0, 0, 0]], [[9, 1, 2, 3]]])
    >>> scaled.instances.var(axis=0).round(2).tolist()
    [2.0, 0.67, 0.67, 0.67]
    """

    _state: ClassVar[dict[str, Field]] = FEATURES | {
        "mean_": Array("f", "features"),
        "scale_": Array("f", "features"),
    }

    def __init__(self, *, n_first: int = 9) -> None:
        self.n_first = n_first

    def fit(self, X: Any, y: Any = None) -> Self:
        """Measure the instances of the training bags."""
        bags = _dense(as_bags(X))
        n_first = check_integer("n_first", self.n_first)
        if n_first >= bags.n_features:
            raise ValueError(f"n_first must be below the {bags.n_features} features of the bags.")
        standard = StandardScaler().fit(bags.instances)
        variances = standard.var_ / standard.scale_**2  # 1, or 0 for a constant feature
        self.mean_, self.scale_ = standard.mean_, standard.scale_
        for kind in (slice(n_first), slice(n_first, None)):
            self.scale_[kind] *= np.sqrt(max(variances[kind].sum(), 1) / (bags.n_features / 2))
        remember_features(self, bags)
        return self

    def transform(self, X: Any) -> Bags:
        """The same bags, with scaled instances."""
        check_is_fitted(self)
        bags = _dense(match_features(self, as_bags(X)))
        dtype = bags.instances.dtype
        scaled = (bags.instances - self.mean_.astype(dtype)) / self.scale_.astype(dtype)
        return bags.with_instances(scaled, bags.feature_names)


def _dense(bags: Bags) -> Bags:
    if sparse.issparse(bags.instances):
        raise ValueError("BalancedScaler centres features, so it needs dense bags.")
    check_finite(bags)
    return bags
