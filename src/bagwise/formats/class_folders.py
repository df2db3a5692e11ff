"""Labels, and perhaps a fixed split, from the names of the folders that files lie in."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

import numpy as np

from bagwise.formats.label_table import Match
from bagwise.formats.messages import flag, listed
from bagwise.formats.options import Options

_TRAIN = re.compile("training|train", re.IGNORECASE)
_HELD_OUT = re.compile("validation|valid|val|dev|testing|test|holdout", re.IGNORECASE)


def by_folder(files: list[PurePath], options: Options) -> Match:
    """A file's first folder is its class, or its second below folders such as train and test.

    The paths start from the folder that is being read.
    """
    if options.named_columns:
        raise _needs_classes()
    parts = [file.parts[:-1] for file in files]
    placed = list(filter(None, parts))
    is_split = bool(placed) and all(_is_split(own[0]) for own in placed)
    fault = _flat_split(placed) if is_split else _split_in_disguise(placed)
    if options.require_labels and (fault or not placed):
        raise ValueError(fault) if fault else _needs_classes()

    fields: dict[str, Any] = {}
    notes = []
    if is_split and all(parts):
        fields["splits"] = np.array([own[0].lower() for own in parts])
        notes.append("The first level of folders is a fixed split.")
    if fault:
        notes.append(f"There are no labels. {fault}")
    elif all(parts):
        names = [unicodedata.normalize("NFC", own[1 if is_split else 0]) for own in parts]
        are_numbers = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in names)
        fields["labels"] = np.array(names).astype(np.int64 if are_numbers else str)
        notes.append("The label is the name of the folder.")
    elif placed:
        loose = listed(file for file, own in zip(files, parts, strict=True) if not own)
        notes.append(
            f"There are no labels, as some files are in no class's folder: {loose}. Fitting and "
            "evaluating pass over those, and label the rest by their folders."
        )
    return Match(np.arange(len(files)), fields, tuple(notes))


def _needs_classes() -> ValueError:
    return ValueError(
        "These files need a folder for each class, or else a table of labels, "
        f"named with {flag('labels')}; columns can be named only in such a table."
    )


def _is_split(name: str) -> bool:
    return bool(_TRAIN.fullmatch(name) or _HELD_OUT.fullmatch(name))


def _flat_split(parts: list[tuple[str, ...]]) -> str | None:
    if not (flat := {own[0] for own in parts if len(own) == 1}):
        return None
    whole = sorted({own[0] for own in parts} - flat)
    return (
        f"The files directly in {_folders(flat)} have no class; make a folder for each class "
        f"there, or name a table of labels with {flag('labels')}"
        + (f", or give only {_folders(whole[:1])}." if whole else ".")
    )


def _split_in_disguise(parts: list[tuple[str, ...]]) -> str | None:
    """Why the first level of folders cannot be trusted to be the classes, if it cannot."""
    inner: dict[str, set[str]] = defaultdict(set)
    for own in parts:
        inner[own[0]].update(own[1:2])
    fix = (
        "if they are a split, keep only folders named train, val and test, and if they are "
        f"classes, name a table of labels with {flag('labels')}"
    )
    # seg_train and seg_test differ only in that word, which bullet_train and test_tube do not.
    trains = {tuple(_TRAIN.split(name.lower())) for name in inner if _TRAIN.search(name)}
    if any(tuple(_HELD_OUT.split(name.lower())) in trains for name in inner):
        return f"The folders {_folders(inner)} look like a split and not like classes; {fix}."
    nested = {name: held for name, held in inner.items() if held}
    shared = set.intersection(*nested.values()) if len(nested) > 1 else set()
    are_alike = len(shared) > 1 and all(held == shared for held in nested.values())
    if are_alike or (len(shared) > 1 and any(map(_is_split, nested))):
        return (
            f"The folders {_folders(nested)} each hold {_folders(shared)}, so it is not clear "
            f"that they are the classes; {fix}."
        )
    return None


def _folders(names: Iterable[str]) -> str:
    return listed(f"{name}/" for name in sorted(names))
