"""What every step does with the bags that it is given."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from bagwise.bags import Bags, Dataset
from bagwise.lazy import LazyBags
from bagwise.raw import Documents, RawBags


def as_streamable(X: Any) -> Bags | LazyBags:
    """As `as_bags`, but bags on disk stay there."""
    if not isinstance(X, LazyBags):
        return as_bags(X)
    if len(X) == 0:
        raise ValueError("There are no bags.")
    return X


def as_bags(X: Any, who: str = "This step") -> Bags:
    """Take `Bags` or a sequence of matrices. One bare matrix is ambiguous, and refused."""
    if isinstance(X, LazyBags):
        raise X._refusal(who)
    if isinstance(X, Bags):
        if len(X) == 0:
            raise ValueError("There are no bags.")
        return X
    if isinstance(X, RawBags):
        step = "text.PassageVectorizer" if isinstance(X, Documents) else "image.RegionFeatures"
        raise ValueError(f"These {X._noun}s have no features yet; start a pipeline with {step}.")
    if isinstance(X, Dataset):
        raise ValueError("Got a Dataset where bags are expected; pass its .bags.")
    if isinstance(X, str) or not np.iterable(X):
        raise ValueError(f"Expected Bags or a list of 2-D arrays, not {type(X).__name__}.")
    if _is_one_matrix(X):
        raise ValueError(
            "Expected bags, but got one 2-D matrix. If it is one bag, pass [X]; if its rows "
            "belong to several bags, pass Bags.from_groups(X, bag_ids)."
        )
    return Bags.from_arrays(X)


def checked(bags: Bags | LazyBags, step: Any, *, allow_nan: bool = False) -> Any:
    """The bags with a step's features, all finite. Bags on disk are checked as they load."""
    if isinstance(bags, LazyBags):
        return bags._then(partial(checked, step=step, allow_nan=allow_nan))
    bags = match_features(step, bags)
    check_finite(bags, allow_nan=allow_nan)
    return bags


def check_finite(bags: Bags, *, allow_nan: bool = False) -> None:
    """Refuse NaN and infinity, naming the first place where there is one."""
    is_sparse = sparse.issparse(bags.instances)
    values = bags.instances.data if is_sparse else bags.instances
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(np.einsum(values, range(values.ndim), [])):
            return
    is_bad = np.isinf(values) if allow_nan else ~np.isfinite(values)
    if not is_bad.any():
        return
    first = int(is_bad.argmax())
    if is_sparse:
        row = int(np.searchsorted(bags.instances.indptr, first, side="right")) - 1
        column = bags.instances.indices[first]
    else:
        row, column = divmod(first, bags.n_features)
    bag = np.searchsorted(bags.offsets, row, side="right") - 1
    feature = column if bags.feature_names is None else repr(str(bags.feature_names[column]))
    raise ValueError(
        f"Bag {bags._name(bag)} has {'NaN' if np.isnan(values.flat[first]) else 'infinity'} "
        f"in instance {row - bags.offsets[bag]}, feature {feature}."
    )


def remember_features(step: Any, bags: Bags | LazyBags) -> None:
    """Note on a step which features it is fitted on."""
    step.n_features_in_ = bags.n_features
    vars(step).pop("feature_names_in_", None)
    if bags.feature_names is not None:
        step.feature_names_in_ = bags.feature_names.astype(object)


def match_features(step: Any, bags: Bags) -> Bags:
    """Give a fitted step its features: by name where both sides have names, else by position."""
    wanted = getattr(step, "feature_names_in_", None)
    if wanted is None or bags.feature_names is None:
        if bags.n_features != step.n_features_in_:
            raise ValueError(
                f"The bags have {bags.n_features} features, "
                f"but the model was fitted on {step.n_features_in_}."
            )
        return bags
    if np.array_equal(wanted, bags.feature_names):
        return bags
    columns = _find_columns(wanted.tolist(), bags.feature_names.tolist())
    return bags.with_instances(bags.instances[:, columns], wanted)


def _find_columns(wanted: list[str], present: list[str]) -> list[int]:
    """Where each wanted name is. Letter case matters only where it tells two names apart."""
    exact = {name: column for column, name in enumerate(present)}
    spellings = Counter(name.casefold() for name in {*wanted, *present})
    unclaimed = {name.casefold(): exact[name] for name in exact.keys() - set(wanted)}
    for name in wanted:
        if name not in exact and spellings[name.casefold()] == 2 and name.casefold() in unclaimed:
            exact[name] = unclaimed[name.casefold()]
    if missing := [name for name in wanted if name not in exact]:
        more = f" and {len(missing) - 5} more" if len(missing) > 5 else ""
        raise ValueError(
            "The bags lack features that the model was fitted on: "
            f"{', '.join(map(repr, missing[:5]))}{more}."
        )
    return [exact[name] for name in wanted]


def _is_one_matrix(X: Any) -> bool:
    if isinstance(X, list | tuple):
        row = X[0] if X else None
        is_flat = isinstance(row, list | tuple) or getattr(row, "ndim", None) == 1
        return is_flat and np.isscalar(next(iter(row), None))  # type: ignore[arg-type]
    return getattr(X, "ndim", None) == 2
