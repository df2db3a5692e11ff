"""A PASCAL VOC tree, as images with a label for each class of object."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from bagwise.bags import Dataset
from bagwise.formats.messages import counted, listed, warned
from bagwise.raw import IMAGE_SUFFIXES, Images, read_text

PRESENT, DIFFICULT, ABSENT = 1, 0, -1
_LISTS = ("train", "val", "trainval", "test")


class VocObject(NamedTuple):
    name: str
    difficult: bool
    box: tuple[float, float, float, float]
    """Left, top, right and bottom, counted from 0; the last two are one past the object."""


def voc_root(folder: Path) -> Path | None:
    """The tree that this folder is, or that it holds as VOCdevkit does."""
    if _is_tree(folder):
        return folder
    trees = [each for each in sorted(folder.glob("VOC*")) if _is_tree(each)]
    if len(trees) > 1:
        raise ValueError(f"{folder} holds several VOC trees; name one, such as {trees[0]}.")
    return trees[0] if trees else None


def _is_tree(folder: Path) -> bool:
    has_labels = (folder / "Annotations").is_dir() or (folder / "ImageSets" / "Main").is_dir()
    return has_labels and (folder / "JPEGImages").is_dir()


def read_voc(root: Path, classes: tuple[str, ...] = ()) -> Dataset:
    """An image has a label if it shows such an object that is not marked difficult.

    `classes` chooses among the labels; one alone gives a two-class set.
    """
    files = _image_files(root / "JPEGImages")
    presence = _from_annotations(root) or _from_class_lists(root)
    if not any(presence.values()):
        raise ValueError(f"{root} names no objects; for its images alone, give its JPEGImages.")
    parts, split_note = _split(root, presence)
    ids = sorted(parts or presence)
    for held, what in ((files, "file in JPEGImages"), (presence, "annotation")):
        if absent := [name for name in ids if name not in held]:
            raise ValueError(f"The image {absent[0]!r} of {root} has no {what}.")
    names = sorted({name for image in ids for name in presence[image]})
    if unknown := [name for name in classes if name not in names]:
        raise ValueError(f"{root} has no object {unknown[0]!r}; it has {listed(names, 20)}.")
    names = list(classes) or names
    table = np.array([[presence[image].get(name, ABSENT) for name in names] for image in ids])
    notes = [f"Read a PASCAL VOC tree: {len(ids)} images and {len(names)} classes of object."]
    if n_difficult := (table == DIFFICULT).sum():
        notes.append(f"A class whose objects are all difficult counts as absent ({n_difficult}×).")
    if n_unused := len(files) - len(ids):
        lost = f"{counted(n_unused, 'image')} with no annotation or in no split list"
        notes.append(warned(f"Left out {lost}: {listed(sorted(files.keys() - set(ids)))}."))
    return Dataset(
        Images([files[name] for name in ids], ids=ids),
        labels=(table[:, 0] if len(names) == 1 else table).clip(min=0),
        label_names=None if len(names) == 1 else np.array(names),
        splits=np.array([parts[name] for name in ids]) if len(set(parts.values())) > 1 else None,
        notes=(*notes, *split_note),
    )


def read_objects(annotation: Path) -> list[VocObject]:
    """The objects of one image. A person's parts, which are nested in it, are not objects."""
    try:
        elements = ElementTree.parse(annotation).findall("object")
        return [_object(element) for element in elements]
    except (ElementTree.ParseError, ValueError) as error:
        raise ValueError(f"{annotation} is not a VOC annotation: {error}.") from error


def _object(element: ElementTree.Element) -> VocObject:
    def text(path: str) -> str:
        if not (value := element.findtext(path, "").strip()):
            raise ValueError(f"an object has no {path}")
        return value

    left, top, right, bottom = (
        float(text(f"bndbox/{s}")) for s in ("xmin", "ymin", "xmax", "ymax")
    )
    difficult = element.findtext("difficult", "").strip().lower() in ("1", "true")
    return VocObject(text("name"), difficult, (left - 1, top - 1, right, bottom))


def _image_files(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in sorted(folder.glob("[!.]*")):
        if path.suffix.lower() in IMAGE_SUFFIXES and files.setdefault(path.stem, path) != path:
            raise ValueError(f"{files[path.stem]} and {path.name} have the same id; remove one.")
    return files


def _from_annotations(root: Path) -> dict[str, dict[str, int]]:
    presence = {}
    for annotation in sorted((root / "Annotations").glob("[!.]*.xml")):
        objects = read_objects(annotation)
        presence[annotation.stem] = {each.name: DIFFICULT for each in objects} | {
            each.name: PRESENT for each in objects if not each.difficult
        }
    return presence


def _from_class_lists(root: Path) -> dict[str, dict[str, int]]:
    """Lists such as cat_train.txt repeat what annotations say, and serve where there are none."""
    presence: dict[str, dict[str, int]] = defaultdict(dict)
    for path in sorted((root / "ImageSets" / "Main").glob("[!.]*_*.txt")):
        rows = [line.split() for line in read_text(path).splitlines() if line.strip()]
        if odd := [row for row in rows if row[1:] not in (["1"], ["0"], ["-1"])]:
            raise ValueError(f"{path} has {' '.join(odd[0])!r} where an id and 1, 0 or -1 belong.")
        if any(row[1] != "0" for row in rows):  # Lists of withheld test labels are all 0.
            for image, flag in rows:
                presence[image][path.stem.rpartition("_")[0]] = int(flag)
    return dict(presence)


def _split(root: Path, labelled: dict[str, dict[str, int]]) -> tuple[dict[str, str], list[str]]:
    """The challenge trains on trainval and tests on test; without test labels, train and val."""
    paths = [root / "ImageSets" / "Main" / f"{name}.txt" for name in _LISTS]
    train, val, trainval, test = (read_text(p).split() if p.is_file() else [] for p in paths)
    if any(name in labelled for name in test):
        train, held_out, sentence = trainval or train + val, test, "trainval, and tests on test"
    elif train and val:
        held_out, sentence = val, "train, and tests on val"
    else:
        train, held_out, sentence = trainval or train + val, [], ""
    if both := sorted(set(train) & set(held_out)):
        raise ValueError(
            f"The split lists of {root} have {both[0]!r} for training and for testing."
        )
    parts = dict.fromkeys(train, "train") | dict.fromkeys(held_out, "test")
    return parts, [f"The fixed split trains on {sentence}."] if train and held_out else []
