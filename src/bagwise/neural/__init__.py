"""Multiple-instance networks, on PyTorch, which comes with the ``neural`` extra.

Asking for a network imports torch, or says how to install it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bagwise.extras import require

if TYPE_CHECKING:
    from bagwise.neural.attention_mil import AttentionMIL as AttentionMIL
    from bagwise.neural.bag_minet import BagMINet as BagMINet
    from bagwise.neural.instance_minet import InstanceMINet as InstanceMINet
    from bagwise.neural.minn import MINN as MINN

_HOMES = {
    "AttentionMIL": "attention_mil",
    "BagMINet": "bag_minet",
    "InstanceMINet": "instance_minet",
    "MINN": "minn",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bagwise.neural' has no attribute {name!r}")
    require("torch", "neural")
    return getattr(import_module(f"bagwise.neural.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
