"""MI-Net: pool the instances' embeddings, then classify the bag."""

from typing import Any

import torch
from torch import Tensor

from bagwise.neural.batch import POOLINGS, Batch
from bagwise.neural.layers import Dense, Dropout, relu_trunk
from bagwise.neural.network import Network
from bagwise.parameters import check_choice

_PAPER_WIDTHS = {
    "plain": [256, 128, 64],
    "deep-supervision": [256, 128, 64],
    "residual": [128, 128, 128],
}


class BagMINet(Network):
    """MI-Net: a network that pools its instances' embeddings into one for the bag.

    It can learn that a bag needs several things, or the absence of one, so an added instance may
    lower a bag's score. An instance's score is the log-odds of a bag that holds it alone.

    Parameters
    ----------
    variant : {"plain", "deep-supervision", "residual"}
        "plain" classifies the pooled last layer. "deep-supervision" gives every layer a
        classifier, trains them all and averages their probabilities. "residual" classifies the
        sum of the pooled layers, which must be equally wide.
    hidden_layer_sizes : int or tuple of int, optional
        The widths of the ReLU layers: by default (256, 128, 64), or three of 128 for "residual".
    pooling : {"max", "mean", "log-sum-exp"}
        Applied to each coordinate. The last is log(mean(exp(h))).
    {shared}

    References
    ----------
    Wang, Yan, Tang, Bai and Liu, "Revisiting multiple instance neural networks", Pattern
    Recognition 74, 2018.

    Examples
    --------
    >>> from bagwise.datasets import make_bags
    >>> data = make_bags(120, bag_size=4, n_features=3, shift=6, random_state=0)
    >>> model = BagMINet(variant="residual", max_epochs=20, random_state=0)
    >>> model.fit(data.bags[:80], data.labels[:80]).score(data.bags[80:], data.labels[80:]) > 0.85
    True
    """

    def __init__(
        self,
        *,
        variant: str = "plain",
        hidden_layer_sizes: Any = None,
        pooling: str = "max",
        dropout: float = 0.5,
        weight_decay: float = 1.0,
        learning_rate: float = 0.001,
        batch_size: int | str = "auto",
        max_epochs: int = 30,
        early_stopping: bool = False,
        validation_fraction: float = 0.2,
        patience: int = 10,
        class_weight: Any = None,
        pos_label: Any = None,
        device: str = "cpu",
        random_state: Any = None,
    ) -> None:
        self.variant = variant
        self.hidden_layer_sizes = hidden_layer_sizes
        self.pooling = pooling
        self.dropout = dropout
        self.weight_decay = weight_decay
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.class_weight = class_weight
        self.pos_label = pos_label
        self.device = device
        self.random_state = random_state

    def _widths(self) -> list[int]:
        variant = check_choice("variant", self.variant, _PAPER_WIDTHS)
        return _PAPER_WIDTHS[variant] if self.hidden_layer_sizes is None else super()._widths()

    def _head_shapes(self, widths: list[int]) -> list[tuple[int, int]]:
        check_choice("pooling", self.pooling, POOLINGS)
        if self.variant == "residual" and len(set(widths)) > 1:
            raise ValueError(
                f"The residual variant adds up its layers, so hidden_layer_sizes must be equal, "
                f"not {widths}."
            )
        supervised = widths if self.variant == "deep-supervision" else widths[-1:]
        return [(width, self.n_tasks_) for width in supervised]

    def _logits(self, layers: list[Dense], batch: Batch, drop: Dropout) -> Tensor:
        depth = len(self._widths())
        trunk, heads = layers[:depth], layers[depth:]
        hidden = relu_trunk(trunk, batch.instances)
        if self.variant == "plain":
            hidden = hidden[-1:]
        pooled = [batch.pool(drop(values), self.pooling) for values in hidden]
        if self.variant == "residual":
            pooled = [torch.stack(pooled).sum(0)]
        return torch.stack([head(vector) for head, vector in zip(heads, pooled, strict=True)])
