"""What the caller of `read` asked for."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Options:
    """The arguments of `read`, with column names as text and lists as tuples."""

    bag: str | None = None
    label: tuple[str, ...] = ()
    group: str | None = None
    instance: str | None = None
    split: str | None = None
    instance_label: str | None = None
    labels: Any = None
    ignore: tuple[str, ...] = ()
    allow_missing: bool = False
    require_labels: bool = True
    features: tuple[str, ...] | None = None
    n_features: int | None = None
    sheet: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    lazy: bool | str = False

    @property
    def named_columns(self) -> list[str]:
        """The columns that were given a role."""
        names = (self.bag, *self.label, self.group, self.instance, self.split, self.instance_label)
        return [name for name in names if name is not None]
