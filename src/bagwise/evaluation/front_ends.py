"""The first steps of a model for images or documents."""

from collections.abc import Mapping
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from bagwise.bags import Bags
from bagwise.image import BalancedScaler, DeepRegionFeatures, RegionFeatures
from bagwise.parameters import check_choice
from bagwise.preprocessing import InstanceWise
from bagwise.raw import Documents, Images
from bagwise.text import PassageVectorizer

FEATURES = ("regions", "deep", "both")


def front_end_steps(
    X: Any, features: str | None, settings: Mapping[str, Any], *, scale: bool
) -> list[Any]:
    """The step that makes bags of `X`, and whatever scaling those bags need."""
    if isinstance(X, Documents):
        if features is not None:
            raise ValueError(f"The features {features!r} are for images; these are documents.")
        return [_configured(PassageVectorizer(), settings)]
    if not isinstance(X, Images):
        raise ValueError("Say what these are: wrap them in text.Documents or image.Images.")
    if features is None:
        features = "regions" if settings.keys() <= RegionFeatures().get_params().keys() else "deep"
    is_joined = check_choice("features", features, FEATURES) == "both"
    step = RegionFeatures() if features == "regions" else DeepRegionFeatures(hand_crafted=is_joined)
    step = _configured(step, settings)
    if getattr(step, "hand_crafted", False):
        return [step, BalancedScaler()]
    return [step, InstanceWise(StandardScaler())] if scale else [step]


def input_kind(step: Any) -> str:
    """What a model takes, given its first step."""
    if isinstance(step, PassageVectorizer):
        return "documents"
    return "images" if isinstance(step, RegionFeatures) else "features"


def check_input(step: Any, X: Any) -> None:
    """A front end refuses ready-made bags itself; this is the converse."""
    if isinstance(X, Documents | Images) and hasattr(step, "n_features_in_"):
        raise ValueError(f"This model takes bags of ready-made features, but got {X._noun}s.")


def extract_once(model: Any, X: Any, n_jobs: int | None) -> tuple[Any, Bags]:
    """Take off a first step that learns nothing, and apply it, since every fold would."""
    step = model[0] if isinstance(model, Pipeline) and len(model) > 1 else None
    if not isinstance(step, RegionFeatures) or step._learns_from_data:
        return model, X
    step = clone(step).set_params(n_jobs=step.n_jobs or n_jobs)
    return model[1:], step.fit_transform(X)


def _configured(step: Any, settings: Mapping[str, Any]) -> Any:
    known = step.get_params()
    if unknown := [key for key in settings if key not in known]:
        raise ValueError(
            f"{type(step).__name__}, which makes these features, has no parameter "
            f"{unknown[0]!r}; it has {', '.join(known)}."
        )
    return step.set_params(**settings)
