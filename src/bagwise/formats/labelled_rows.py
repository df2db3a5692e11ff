"""From a matrix with a bag id and a label for each row to a data set."""

from typing import Any

import numpy as np
from scipy import sparse

from bagwise.bags import Bags, Dataset
from bagwise.formats.messages import quoted
from bagwise.formats.options import Options
from bagwise.labels import positive_index
from bagwise.segments import segment_max, segment_min, segment_split
from bagwise.validation import check_finite

MAX_DENSE_WIDTH, MIN_DENSE_SHARE = 1000, 0.25
"""A matrix this narrow and this full is sparse only in storage, as Elephant's is."""


def rows_dataset(
    matrix: Any,
    ids: np.ndarray,
    labels: np.ndarray | None,
    options: Options,
    notes: list[str],
    **extras: Any,
) -> Dataset:
    """Labels that differ within a bag are the instances' own: one positive makes the bag so."""
    if named := [*options.ignore, *(options.named_columns if options.labels is None else ())]:
        raise ValueError(f"This layout has no named columns, so there is no {quoted(named[0])}.")
    if sparse.issparse(matrix) and _is_better_dense(matrix, options):
        matrix = matrix.toarray(order="C")
    metadata = extras.pop("metadata", {}) | {"row": np.arange(matrix.shape[0])}
    bags = Bags.from_groups(matrix, ids, metadata=metadata, **extras)
    bags.ids = np.array(np.asarray(bags.ids).tolist())
    order = bags.metadata.pop("row")
    check_finite(bags, allow_nan=options.allow_missing)
    if labels is None or options.labels is not None:
        return Dataset(bags, notes=tuple(notes))

    classes, codes = np.unique(labels[order], return_inverse=True)
    least, greatest = segment_min(codes, bags.offsets), segment_max(codes, bags.offsets)
    if (least == greatest).all():
        return Dataset(bags, classes[least], notes=tuple(notes))
    if len(classes) > 2:
        bag = (least != greatest).argmax()
        raise ValueError(
            f"Bag {bags._name(bag)} has two labels: "
            f"{quoted(classes[least[bag]])} and {quoted(classes[greatest[bag]])}."
        )
    positive = positive_index(classes)
    note = f"The labels are the instances'; a bag is {quoted(classes[positive])} if one of them is."
    return Dataset(
        bags,
        classes[greatest if positive else least],
        instance_labels=segment_split(classes[codes], bags.offsets),
        notes=(*notes, note),
    )


def _is_better_dense(matrix: Any, options: Options) -> bool:
    n_rows, width = matrix.shape
    # A model fitted on dense bags needs dense ones, however empty the new bags happen to be.
    is_for_a_model = options.n_features is not None
    is_full = matrix.nnz >= MIN_DENSE_SHARE * n_rows * width
    return width <= MAX_DENSE_WIDTH and (is_full or is_for_a_model)
