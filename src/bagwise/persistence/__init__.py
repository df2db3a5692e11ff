"""The model file: a zip of ``manifest.json`` and ``.npy`` arrays. See docs/model-file.md."""

from bagwise.persistence.model_file import load, save

__all__ = ["load", "save"]
