"""The ``bagwise`` command: parse, call the public API, print.

Nothing here imports NumPy until a command runs, so that ``--help`` is instant.
"""

from bagwise.cli.run import main

__all__ = ["main"]
