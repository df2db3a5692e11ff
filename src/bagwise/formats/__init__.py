"""Reading users' own files."""

from bagwise.formats.reading import read

__all__ = ["read"]
