"""The PASCAL VOC experiment of the MILDMS paper: which of the classes does an image show?

    python benchmarks/voc.py VOCdevkit/VOC2007 --network vgg16.tv_in1k --fine-tune 36

Models see image labels only; the true boxes serve to score the witnesses. A tree with split lists
is trained and tested on them, and any other is cross-validated. As in the challenge, an image
whose objects of a class are all difficult is not scored for that class.

AP        average precision, with the interpolation of VOC 2010 onwards, or else --eleven-point
accuracy  of present against absent; "all absent" is what never finding anything scores
overlap   positive images whose witness box has an intersection over union of 0.5 with a true box
touch     positive images whose witness box meets a true box at all
inside    the share of the witness's own pixels that lie in a true box
chance    the same three for a region of the image drawn at random
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bagwise import InstanceWise, read, witnesses
from bagwise.catalog import estimator_class
from bagwise.formats.voc import read_objects, voc_root
from bagwise.image import BalancedScaler, DeepRegionFeatures, RegionFeatures
from bagwise.image.regions import BOX
from bagwise.segments import segment_split


def average_precision(truth, scores, eleven_point=False):
    precision, recall, _ = precision_recall_curve(truth, scores)
    envelope = np.maximum.accumulate(precision[:-1])  # Recall falls along these arrays.
    if eleven_point:
        return np.mean([envelope[recall[:-1] >= level / 10].max() for level in range(11)])
    return -np.diff(recall) @ envelope


def best_overlaps(boxes, true_boxes):
    """For each box, its greatest intersection over union with a true box."""
    one, other = np.asarray(boxes)[:, None], np.asarray(true_boxes)[None]
    sides = np.minimum(one[..., 2:], other[..., 2:]) - np.maximum(one[..., :2], other[..., :2])
    common = sides.clip(min=0).prod(axis=2)
    areas = sum((box[..., 2:] - box[..., :2]).prod(axis=2) for box in (one, other))
    return (common / (areas - common)).max(axis=1)


def shares_inside(image, true_boxes):
    """For each region of an image, the share of its pixels that lie in a true box."""
    masks = RegionFeatures().masks(image)
    is_boxed = np.zeros(masks.shape[1:], bool)
    for left, top, right, bottom in np.array(true_boxes, int).clip(min=0):
        is_boxed[top:bottom, left:right] = True
    return masks[:, is_boxed].sum(axis=1) / masks.sum(axis=(1, 2))


def build(options):
    estimator = estimator_class(options.model)()
    chosen = {"random_state": 0, "class_weight": "balanced"}
    estimator.set_params(**{k: v for k, v in chosen.items() if k in estimator.get_params()})
    if options.features == "regions":
        return make_pipeline(RegionFeatures(n_jobs=-1), InstanceWise(StandardScaler()), estimator)
    joined = options.features == "both"
    deep = DeepRegionFeatures(
        options.network,
        context=options.context,
        hand_crafted=joined,
        fine_tune=options.fine_tune,
        random_state=0,
        n_jobs=-1,
    )
    scaler = BalancedScaler() if joined else InstanceWise(StandardScaler())
    return make_pipeline(deep, scaler, estimator)


def held_out_results(data, options):
    """For each test image: its position, scores, witnesses and the boxes of its regions."""
    if data.splits is None:
        folds = KFold(options.folds, shuffle=True, random_state=0).split(data.labels)
    else:
        folds = [[np.flatnonzero(data.splits == part) for part in ("train", "test")]]
    for train, test in folds:
        model = build(options).fit(data.bags[train], data.labels[train])
        bags = model[:-1].transform(data.bags[test])
        boxes = segment_split(np.column_stack([bags.metadata[side] for side in BOX]), bags.offsets)
        scores, tops = model[-1].decision_function(bags), witnesses(model[-1], bags)
        yield from zip(test, scores, tops, boxes, strict=True)


def score_class(name, scores, tops, boxes, images, objects, eleven_point):
    own = [[each for each in image if each.name == name] for image in objects]
    truth = np.array([any(not each.difficult for each in image) for image in own])
    scored = truth | [not image for image in own]
    if not truth.any():
        return {}
    witness, chance = [], []
    for at in np.flatnonzero(truth):
        true_boxes = [each.box for each in own[at]]
        overlaps = best_overlaps(boxes[at], true_boxes)
        by_region = np.array([overlaps >= 0.5, overlaps > 0, shares_inside(images[at], true_boxes)])
        witness.append(by_region[:, tops[at]])
        chance.append(by_region.mean(axis=1))
    figures = {
        "AP": average_precision(truth[scored], scores[scored], eleven_point),
        "accuracy": np.mean((scores[scored] > 0) == truth[scored]),
        "all absent": np.mean(~truth[scored]),
    }
    for column, measure in enumerate(("overlap", "touch", "inside")):
        figures[measure] = np.mean(witness, axis=0)[column]
        figures[f"{measure} by chance"] = np.mean(chance, axis=0)[column]
    return figures


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tree", type=Path)
    parser.add_argument("--model", default="mildms")
    parser.add_argument("--features", choices=["regions", "deep", "both"], default="both")
    parser.add_argument("--network", default=DeepRegionFeatures().network)
    parser.add_argument("--context", type=float, default=DeepRegionFeatures().context)
    parser.add_argument("--fine-tune", type=int, default=0, metavar="EPOCHS")
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--eleven-point", action="store_true", help="the AP of VOC 2007")
    options = parser.parse_args()
    if (root := voc_root(options.tree)) is None or not (root / "Annotations").is_dir():
        parser.error(f"{options.tree} needs the folders JPEGImages and Annotations")
    warnings.filterwarnings("once", "The labels")
    data = read(root)
    print(*data.notes, sep="\n")
    test, scores, tops, boxes = zip(*held_out_results(data, options), strict=True)
    objects = [read_objects(root / "Annotations" / f"{data.bags.ids[i]}.xml") for i in test]
    columns = zip(data.label_names, np.transpose(scores), np.transpose(tops), strict=True)
    table = pd.DataFrame(
        {
            name: score_class(
                name, *own, boxes, data.bags[list(test)], objects, options.eleven_point
            )
            for name, *own in columns
        }
    ).T
    table.loc["mean"] = table.mean()
    print((100 * table).round(1).to_string())


if __name__ == "__main__":
    main()
