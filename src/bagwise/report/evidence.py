"""The witness where it lies: a region in its picture, or a passage in its document."""

from typing import Any

from bagwise.evaluation.inputs import bag_ids
from bagwise.evaluation.wrappers import first_step
from bagwise.image import RegionFeatures
from bagwise.image.outline import outlined
from bagwise.raw import Documents, Images
from bagwise.report.pictures import photographed
from bagwise.text import PassageVectorizer

PICTURE_SIDE = 384
N_CONTEXT = 1200
"""Characters shown on either side of a passage."""


class Evidence:
    """Shows witnesses, if the model starts from images or documents and both are at hand."""

    def __init__(self, model: Any, X: Any) -> None:
        if (model is None) != (X is None):
            raise ValueError("To show regions or passages, pass both the model and X.")
        self.step = None if model is None else first_step(model)
        self.items: Any = None
        if isinstance(self.step, RegionFeatures | PassageVectorizer):
            X = getattr(X, "bags", X)
            self.items = (Images if isinstance(self.step, RegionFeatures) else Documents)._of(X)
            self.position = {name: at for at, name in enumerate(bag_ids(X).tolist())}
            if len(self.position) < len(self.items):
                raise ValueError("Some bags share an id, so the report cannot tell them apart.")

    def of(self, witness: dict[str, Any]) -> dict[str, Any]:
        """What the template shows, given the witness's row of an explanation."""
        shown: dict[str, Any] = {"picture": None, "passage": None}
        if self.items is None:
            return shown
        if (at := self.position.get(witness["bag"])) is None:
            raise ValueError(f"The table has the bag {witness['bag']!r}, but X does not.")
        if isinstance(self.step, RegionFeatures):
            picture = outlined(self.step, self.items[[at]], witness["instance"], PICTURE_SIDE)
            return shown | {"picture": photographed(picture)}
        text, start, end = self.items[at], witness["start"], witness["end"]
        before = "…" * (start > N_CONTEXT) + text[max(start - N_CONTEXT, 0) : start]
        after = text[end : end + N_CONTEXT] + "…" * (len(text) > end + N_CONTEXT)
        return shown | {"passage": (before, text[start:end], after)}
