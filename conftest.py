"""Without torch, the networks' modules cannot be imported for their doctests."""

from importlib.util import find_spec

collect_ignore_glob = [] if find_spec("torch") else ["src/bagwise/neural/*"]
