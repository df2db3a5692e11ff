"""How a step lists its fitted state for the model file.

A step's ``_state`` maps attribute names to fields. A field turns its value into plain data
(numbers, text, lists, dicts, arrays, `Bags`, other steps), and checks such data on the way back,
so that a damaged file is refused before compiled code sees it. Dimensions are named: all that
share a name must agree, and None matches any length.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from bagwise.bags import Bags

Sizes: TypeAlias = dict[str, int]
Dimension: TypeAlias = str | int | None


class Field(ABC):
    def export(self, value: Any) -> Any:
        """The value as plain data."""
        return value

    @abstractmethod
    def restore(self, value: Any, sizes: Sizes) -> Any:
        """The value from plain data, or ValueError if that is not what the field describes."""


def export_fields(fields: Mapping[str, Field], owner: Any) -> dict[str, Any]:
    """The listed attributes of an object, as plain data."""
    return {name: field.export(getattr(owner, name, None)) for name, field in fields.items()}


def restore_fields(fields: Mapping[str, Field], stored: Any, sizes: Sizes) -> dict[str, Any]:
    """The listed attributes from plain data, checked in the order of the list."""
    _expect(isinstance(stored, dict), "is not a record")
    _expect(stored.keys() <= fields.keys(), f"has the unknown parts {stored.keys() - fields}")
    restored = {}
    for name, field in fields.items():
        try:
            restored[name] = field.restore(stored.get(name), sizes)
        except ValueError as error:
            raise ValueError(f"{name} {error}") from error
    return restored


class Value(Field):
    """A number, flag or text of one of the given types."""

    def __init__(self, *types: type) -> None:
        self.types = types

    def export(self, value: Any) -> Any:
        return value.item() if isinstance(value, np.generic) else value

    def restore(self, value: Any, sizes: Sizes) -> Any:
        _expect(isinstance(value, self.types), f"is not {self.types[0].__name__}")
        _expect(not isinstance(value, float) or np.isfinite(value), "is not finite")
        return value


class Choice(Field):
    """One of a few words."""

    def __init__(self, *words: str) -> None:
        self.words = words

    def restore(self, value: Any, sizes: Sizes) -> Any:
        _expect(isinstance(value, str) and value in self.words, f"is not one of {self.words}")
        return value


class Size(Field):
    """An integer that is the length of a dimension."""

    def __init__(self, dimension: str) -> None:
        self.dimension = dimension

    def export(self, value: Any) -> Any:
        return int(value)

    def restore(self, value: Any, sizes: Sizes) -> Any:
        _expect(isinstance(value, int) and value >= 0, "is not a count")
        _match((value,), (self.dimension,), sizes)
        return value


class Array(Field):
    """A dense array whose dtype is of one of NumPy's `kinds`, such as "f" or "iu"."""

    def __init__(self, kinds: str, *shape: Dimension, finite: bool = True) -> None:
        self.kinds, self.shape, self.finite = kinds, shape, finite

    def restore(self, value: Any, sizes: Sizes) -> Any:
        _expect(isinstance(value, np.ndarray), "is not an array")
        _expect(value.dtype.kind in self.kinds, f"has the type {value.dtype}")
        _match(value.shape, self.shape, sizes)
        if self.finite and value.dtype.kind == "f":
            _expect(np.isfinite(value).all(), "is not finite")
        return value


class Indices(Array):
    """Positions along a dimension that an earlier field has fixed."""

    def __init__(self, *shape: Dimension, into: str) -> None:
        super().__init__("iu", *shape)
        self.into = into

    def restore(self, value: Any, sizes: Sizes) -> Any:
        value = super().restore(value, sizes)
        _expect(((value >= 0) & (value < sizes[self.into])).all(), f"points outside {self.into}")
        return value


class Rows(Field):
    """Instances: a dense or CSR matrix of floats."""

    def __init__(self, rows: Dimension, columns: Dimension = "features") -> None:
        self.shape = (rows, columns)

    def restore(self, value: Any, sizes: Sizes) -> Any:
        is_sparse = sparse.issparse(value)
        _expect(is_sparse or isinstance(value, np.ndarray), "is not a matrix")
        _expect(value.dtype in (np.float32, np.float64), f"has the type {value.dtype}")
        _match(value.shape, self.shape, sizes)
        _expect(np.isfinite(value.data if is_sparse else value).all(), "is not finite")
        return value


class StoredBags(Field):
    """Training bags that prediction needs."""

    def __init__(self, bags: Dimension, features: Dimension = "features") -> None:
        self.bags, self.instances = bags, Rows(None, features)

    def restore(self, value: Any, sizes: Sizes) -> Any:
        _expect(isinstance(value, Bags), "is not a set of bags")
        _match(value.shape, (self.bags,), sizes)
        self.instances.restore(value.instances, sizes)
        return value


class Step(Field):
    """Another fitted step, which lists its own state."""

    def restore(self, value: Any, sizes: Sizes) -> Any:
        _expect(isinstance(value, BaseEstimator), "is not a model")
        return value


class Maybe(Field):
    """A field that may be absent. State added in a later release must be, for old files."""

    def __init__(self, field: Field) -> None:
        self.field = field

    def export(self, value: Any) -> Any:
        return None if value is None else self.field.export(value)

    def restore(self, value: Any, sizes: Sizes) -> Any:
        return None if value is None else self.field.restore(value, sizes)


class ListOf(Field):
    """A list. A dimension first named inside an item may differ from item to item."""

    def __init__(self, length: Dimension, item: Field) -> None:
        self.length, self.item = length, item

    def export(self, value: Any) -> Any:
        return [self.item.export(each) for each in value]

    def restore(self, value: Any, sizes: Sizes) -> Any:
        _expect(isinstance(value, list), "is not a list")
        _match((len(value),), (self.length,), sizes)
        return [self.item.restore(each, dict(sizes)) for each in value]


class Record(Field):
    """An object, such as a dataclass, that `build` makes from its listed attributes."""

    def __init__(self, build: Callable[..., Any], /, **fields: Field) -> None:
        self.build, self.fields = build, fields

    def export(self, value: Any) -> Any:
        return export_fields(self.fields, value)

    def restore(self, value: Any, sizes: Sizes) -> Any:
        return self.build(**restore_fields(self.fields, value, sizes))


class PerClass(Field):
    """A number for two classes, and an array with a number per class otherwise."""

    def export(self, value: Any) -> Any:
        return value.item() if isinstance(value, np.generic) else value

    def restore(self, value: Any, sizes: Sizes) -> Any:
        field = Array("biuf", "classes") if isinstance(value, np.ndarray) else Value(float, int)
        return field.restore(value, sizes)


FEATURES: dict[str, Field] = {
    "n_features_in_": Size("features"),
    "feature_names_in_": Maybe(Array("OU", "features")),
}


def _expect(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _match(shape: tuple[int, ...], dimensions: tuple[Dimension, ...], sizes: Sizes) -> None:
    _expect(len(shape) == len(dimensions), f"has {len(shape)} dimensions")
    for length, dimension in zip(shape, dimensions, strict=True):
        expected = sizes.setdefault(dimension, length) if isinstance(dimension, str) else dimension
        _expect(expected in (None, length), f"has the length {length} where {expected} belongs")
