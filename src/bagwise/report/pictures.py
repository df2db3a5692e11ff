"""Pictures as data addresses, so that a page is one file."""

import warnings
from base64 import b64encode
from collections.abc import Callable
from io import BytesIO
from typing import Any

import numpy as np

from bagwise.report.plots import HEAT

STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "bagwise",
    "font.size": 10,
    "text.color": "#1c2430",
    "axes.edgecolor": "#8a94a0",
    "xtick.color": "#5b6675",
    "ytick.color": "#5b6675",
}


def drawn(plot: Callable[..., Any], subject: Any, width: float, height: float) -> str:
    """A plot as SVG. As the source of an image, it can hold no script and no link."""
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context(["default", STYLE]), warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((width, height), layout="constrained")
        plot(subject, ax=figure.subplots())
        figure.savefig(file := BytesIO(), format="svg", dpi=160, metadata={"Date": None})
    return _address("svg+xml", file)


def painted(values: np.ndarray, low: float, high: float) -> str:
    """A PNG with a pixel per value, and nothing where it is NaN."""
    from matplotlib.image import imsave

    imsave(file := BytesIO(), values, vmin=low, vmax=high, cmap=HEAT, format="png", origin="upper")
    return _address("png", file)


def photographed(picture: Any) -> str:
    """A Pillow image as JPEG, with colour at full resolution so that thin lines keep theirs."""
    picture.save(file := BytesIO(), "JPEG", quality=70, subsampling=0, optimize=True)
    return _address("jpeg", file)


def _address(kind: str, file: BytesIO) -> str:
    return f"data:image/{kind};base64,{b64encode(file.getvalue()).decode()}"
