"""Scikit-learn's steps, stored by their public attributes alone.

Where a step also needs private ones, it is first fitted on a stand-in, so that the installed
release sets whatever it needs in its own way.
"""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_selection import VarianceThreshold
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics import check_scoring
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    RobustScaler,
    StandardScaler,
)

from bagwise.persistence.calibration import CalibratedMember, Curve
from bagwise.persistence.steps import Kind
from bagwise.state import (
    FEATURES,
    Array,
    Field,
    Indices,
    ListOf,
    Maybe,
    Record,
    Rows,
    Size,
    Sizes,
    Step,
    Value,
)


class _Pipeline(Kind):
    def holds_fitted(self, fitted: bool) -> bool:
        return fitted

    def parameters(self, step: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        chosen, defaults = super().parameters(step)
        return chosen | {"memory": None}, defaults

    def build(self, chosen: dict[str, Any], defaults: dict[str, Any]) -> Any:
        # A cache is a folder of pickles, which a file must not be able to point at.
        pipeline = super().build(chosen | {"memory": None}, defaults)
        if not pipeline.steps or not all(
            isinstance(name, str) and (isinstance(step, BaseEstimator) or step in _SKIPPED)
            for name, step in pipeline.steps
        ):
            raise ValueError("a pipeline holds something that is not a named step")
        return pipeline

    def export(self, step: Any) -> dict[str, Any]:
        return {}


class _Frozen(Kind):
    def holds_fitted(self, fitted: bool) -> bool:
        return True


class _Search(Kind):
    def export(self, step: Any) -> dict[str, Any]:
        if not step.refit:
            raise ValueError(
                f"Cannot save {type(step).__name__} with refit=False, which keeps no fitted model."
            )
        return super().export(step)

    def _install(self, step: Any, state: dict[str, Any]) -> None:
        super()._install(step, state)
        if not 0 <= step.best_index_ < len(step.cv_results_["params"]):
            raise ValueError("best_index_ points outside the candidates")
        scoring = step.scoring
        if not step.multimetric_:
            step.scorer_ = check_scoring(step.best_estimator_, scoring)
            return
        names = scoring if isinstance(scoring, dict) else {name: name for name in scoring}
        step.scorer_ = {key: check_scoring(step.best_estimator_, names[key]) for key in names}


class _Calibration(Kind):
    def export(self, step: Any) -> dict[str, Any]:
        if step.method not in ("sigmoid", "isotonic"):
            raise ValueError(
                f"Cannot save CalibratedClassifierCV with method={step.method!r}; "
                "use 'sigmoid' or 'isotonic'."
            )
        return super().export(step)

    def _install(self, step: Any, state: dict[str, Any]) -> None:
        if not state["calibrated_classifiers_"]:
            raise ValueError("there is no calibrated model")
        super()._install(step, state)


class _Threshold(Kind):
    def export(self, step: Any) -> dict[str, Any]:
        # Around a fitted model it predicts without a fit of its own.
        if not hasattr(step, "estimator_"):
            return {"estimator_": step.estimator}
        return super().export(step)

    def _install(self, step: Any, state: dict[str, Any]) -> None:
        if step.threshold != "auto" and not isinstance(step.threshold, Real):
            raise ValueError("the threshold is not a number")
        super()._install(step, state)


class _Imputer(Kind):
    def export(self, step: Any) -> dict[str, Any]:
        state = super().export(step)
        state["statistics_"] = step.statistics_.astype(np.float64)
        return state | {"flagged": step.indicator_.features_ if step.add_indicator else None}

    def _install(self, step: Any, state: dict[str, Any]) -> None:
        stand_in = np.full((2, state["n_features_in_"]), float(step.missing_values != 1))
        if (flagged := state.pop("flagged")) is not None:
            stand_in[0, flagged] = step.missing_values
        super()._install(step.fit(stand_in), state)


class _Nystroem(Kind):
    def _install(self, step: Any, state: dict[str, Any]) -> None:
        n_components = len(state["normalization_"])
        stand_in = Nystroem(n_components=n_components, random_state=0).fit(
            np.arange(n_components)[:, None] * 100.0
        )
        step.__dict__ = vars(stand_in) | vars(step)
        super()._install(step, state)


class _Count(Field):
    """A number of samples: one for all features, or one for each where some were missing."""

    def restore(self, value: Any, sizes: Sizes) -> Any:
        is_array = isinstance(value, np.ndarray)
        field = Array("iuf", "features") if is_array else Value(int, float, np.number)
        return field.restore(value, sizes)


class _Score(Field):
    """A number that may be NaN."""

    def export(self, value: Any) -> Any:
        return float(value)

    def restore(self, value: Any, sizes: Sizes) -> Any:
        if not isinstance(value, float):
            raise ValueError("is not a number")
        return value


_SKIPPED = (None, "passthrough")
# A feature that is missing throughout has NaN for its statistics.
_PER_FEATURE = Array("f", "features", finite=False)
_PER_COMPONENT = Array("f", "components", finite=False)
_CLASSES = Array("biufOUS", "classes")
_WRAPPER: dict[str, Field] = FEATURES | {"n_features_in_": Maybe(Size("features"))}
_PROJECTION: dict[str, Field] = FEATURES | {
    "components_": Array("f", "components", "features"),
    "explained_variance_": _PER_COMPONENT,
    "explained_variance_ratio_": _PER_COMPONENT,
    "singular_values_": _PER_COMPONENT,
}
_SEARCH: dict[str, Field] = {
    "best_estimator_": Step(),
    "best_index_": Value(int),
    "best_params_": Value(dict),
    "best_score_": _Score(),
    "cv_results_": Value(dict),
    "feature_names_in_": Maybe(Array("OU", None)),
    "multimetric_": Value(bool),
    "n_splits_": Value(int),
    "refit_time_": Value(float),
}
_CURVE = Record(
    Curve,
    a_=Maybe(Value(float)),
    b_=Maybe(Value(float)),
    X_thresholds_=Maybe(Array("f", "knots")),
    y_thresholds_=Maybe(Array("f", "knots")),
)
_MEMBER = Record(
    CalibratedMember, estimator=Step(), calibrators=ListOf(None, _CURVE), classes=_CLASSES
)


def _per_feature(*names: str, optional: bool = False) -> dict[str, Field]:
    return FEATURES | dict.fromkeys(names, Maybe(_PER_FEATURE) if optional else _PER_FEATURE)


# The keys are written in model files, so they never change.
SCIKIT_KINDS: dict[str, Kind] = {
    "pipeline": _Pipeline(Pipeline, {}),
    "grid-search": _Search(GridSearchCV, _SEARCH),
    "randomized-search": _Search(RandomizedSearchCV, _SEARCH),
    "calibrated-classifier": _Calibration(
        CalibratedClassifierCV,
        _WRAPPER | {"classes_": _CLASSES, "calibrated_classifiers_": ListOf(None, _MEMBER)},
    ),
    "fixed-threshold-classifier": _Threshold(
        FixedThresholdClassifier, _WRAPPER | {"estimator_": Step()}
    ),
    "frozen-estimator": _Frozen(FrozenEstimator, {}),
    "standard-scaler": Kind(
        StandardScaler,
        _per_feature("mean_", "var_", "scale_", optional=True) | {"n_samples_seen_": _Count()},
    ),
    "min-max-scaler": Kind(
        MinMaxScaler,
        _per_feature("min_", "scale_", "data_min_", "data_max_", "data_range_")
        | {"n_samples_seen_": _Count()},
    ),
    "max-abs-scaler": Kind(
        MaxAbsScaler, _per_feature("scale_", "max_abs_") | {"n_samples_seen_": _Count()}
    ),
    "robust-scaler": Kind(RobustScaler, _per_feature("center_", "scale_", optional=True)),
    "normalizer": Kind(Normalizer, _WRAPPER),
    "simple-imputer": _Imputer(
        SimpleImputer,
        _per_feature("statistics_") | {"flagged": Maybe(Indices(None, into="features"))},
    ),
    "variance-threshold": Kind(VarianceThreshold, _per_feature("variances_")),
    "pca": Kind(
        PCA,
        _PROJECTION
        | {
            "mean_": _PER_FEATURE,
            "n_components_": Size("components"),
            "n_samples_": Value(int),
            "noise_variance_": _Score(),
        },
    ),
    "truncated-svd": Kind(TruncatedSVD, _PROJECTION),
    "nystroem": _Nystroem(
        Nystroem,
        FEATURES
        | {
            "components_": Rows("components"),
            "component_indices_": Array("iu", "components"),
            "normalization_": Array("f", "components", "components"),
        },
    ),
}
