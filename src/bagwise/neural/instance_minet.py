"""mi-Net: classify each instance, then pool the probabilities."""

from typing import Any

from torch import Tensor

from bagwise.bags import Bags
from bagwise.labels import Task
from bagwise.neural.batch import POOLINGS, Batch
from bagwise.neural.layers import Dense, Dropout, relu_trunk
from bagwise.neural.network import Network
from bagwise.parameters import check_choice


class InstanceMINet(Network):
    """mi-Net: a network that gives each instance a probability, and pools those.

    An instance's score is the log-odds that it is positive. With max pooling a bag has the score
    of its best instance, so this is the deep network that keeps to the standard assumption.

    Parameters
    ----------
    hidden_layer_sizes : int or tuple of int
        The widths of the ReLU layers.
    pooling : {"max", "mean", "log-sum-exp"}
        The last is log(mean(exp(p))), which lies between the other two.
    {shared}

    References
    ----------
    Wang, Yan, Tang, Bai and Liu, "Revisiting multiple instance neural networks", Pattern
    Recognition 74, 2018.

    Examples
    --------
    >>> from bagwise.datasets import make_bags
    >>> data = make_bags(120, bag_size=4, n_features=3, shift=6, random_state=0)
    >>> model = InstanceMINet(max_epochs=20, random_state=0)
    >>> model.fit(data.bags[:80], data.labels[:80]).score(data.bags[80:], data.labels[80:]) > 0.85
    True
    """

    def __init__(
        self,
        *,
        hidden_layer_sizes: Any = (256, 128, 64),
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

    def _head_shapes(self, widths: list[int]) -> list[tuple[int, int]]:
        check_choice("pooling", self.pooling, POOLINGS)
        return [(widths[-1], self.n_tasks_)]

    def _first_probability(self, bags: Bags, task: Task) -> float:
        # Under a maximum, the labels vouch for one positive instance in each positive bag.
        return task.positive.sum() / (bags.n_instances if self.pooling == "max" else len(bags))

    def _logits(self, layers: list[Dense], batch: Batch, drop: Dropout) -> Tensor:
        *trunk, head = layers
        logits = head(drop(relu_trunk(trunk, batch.instances)[-1]))
        if self.pooling == "max":
            return batch.max(logits)[None]
        return batch.pool(logits.sigmoid(), self.pooling).logit(eps=1e-6)[None]
