"""A picture with one of its regions marked."""

from typing import Any

import numpy as np
from scipy import ndimage

from bagwise.extras import require
from bagwise.image.pixels import open_picture, shrink
from bagwise.image.regions import RegionFeatures
from bagwise.raw import Images

_INK = (255, 110, 0)
_LINE = 2


def outlined(step: RegionFeatures, image: Images, region: int, longest: int) -> Any:
    """A small Pillow copy of one image: a line round the region, and the rest grey and hatched."""
    _, [regions] = step._segment(image)
    pixels = np.array(shrink(open_picture(image, 0), longest))
    rows, columns = (
        (np.arange(small) + 0.5) * full // small
        for small, full in zip(pixels.shape[:2], regions.size, strict=True)
    )
    inside = regions.labels(rows, columns) == region
    # Fading alone would not do: a pale object on a dark ground looks like the thing picked out.
    is_stripe = np.indices(inside.shape).sum(axis=0) % 8 < 2
    pixels[~inside] = np.where(is_stripe, 235, 140 + 0.3 * pixels.mean(axis=2))[~inside, None]
    pixels[ndimage.binary_dilation(inside, iterations=_LINE) & ~inside] = _INK
    # Without this stretch, the line round a background would seem to go round the object in it.
    is_edge = np.ones_like(inside)
    is_edge[_LINE:-_LINE, _LINE:-_LINE] = False
    pixels[inside & is_edge] = _INK
    return require("PIL.Image", "image").fromarray(pixels)
