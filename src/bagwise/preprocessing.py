"""Scikit-learn's transformers, applied to the instances of bags."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from bagwise.bags import Bags
from bagwise.segments import segment_repeat
from bagwise.state import FEATURES, Field, Step
from bagwise.validation import as_bags, check_finite, match_features, remember_features


class InstanceWise(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Apply a scikit-learn transformer to every instance, keeping the bags.

    Parameters
    ----------
    transformer : transformer
        Fitted on the instances of all training bags. If it takes labels, each instance has
        its bag's.

    Attributes
    ----------
    transformer_ : transformer
        The fitted copy.

    Examples
    --------
    >>> from sklearn.preprocessing import StandardScaler
    >>> InstanceWise(StandardScaler()).fit_transform([[[1.0]], [[3.0]]]).instances.tolist()
    [[-1.0], [1.0]]
    """

    _state: ClassVar[dict[str, Field]] = FEATURES | {"transformer_": Step()}

    def __init__(self, transformer: Any) -> None:
        self.transformer = transformer

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit a copy of the transformer on all instances."""
        bags = as_bags(X)
        check_finite(bags, allow_nan=_takes_nan(self.transformer))
        if y is not None:
            if len(labels := np.asarray(y.toarray() if hasattr(y, "toarray") else y)) != len(bags):
                raise ValueError(f"There are {len(labels)} labels for {len(bags)} bags.")
            y = segment_repeat(labels, bags.offsets)
        self.transformer_ = clone(self.transformer).fit(bags.instances, y)
        remember_features(self, bags)
        return self

    def transform(self, X: Any) -> Bags:
        """The same bags, with transformed instances."""
        check_is_fitted(self)
        bags = match_features(self, as_bags(X))
        check_finite(bags, allow_nan=_takes_nan(self.transformer_))
        instances = self.transformer_.transform(bags.instances)
        return bags.with_instances(instances, self._names_out(bags))

    def _names_out(self, bags: Bags) -> Any:
        steps = getattr(self.transformer_, "steps", [("", self.transformer_)])
        if bags.feature_names is None or not all(
            hasattr(step, "get_feature_names_out") for _, step in steps
        ):
            return None
        return self.transformer_.get_feature_names_out(bags.feature_names)


def _takes_nan(transformer: Any) -> bool:
    if isinstance(transformer, Pipeline):
        return _takes_nan(transformer[0])
    return (
        not hasattr(transformer, "__sklearn_tags__") or get_tags(transformer).input_tags.allow_nan
    )
