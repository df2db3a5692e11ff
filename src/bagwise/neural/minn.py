"""MI-NN: one small sigmoid network over instances, and a soft maximum."""

from typing import Any

from torch import Generator, Tensor

from bagwise.neural.batch import Batch
from bagwise.neural.layers import Dense, Dropout
from bagwise.neural.network import Network
from bagwise.parameters import check_number


class MINN(Network):
    """MI-NN: the multi-instance neural network.

    Sigmoid units give each instance an output o between 0 and 1. Training minimises the squared
    error of the bag's soft maximum, log(Σ exp(M o)) / M. Prediction takes the true maximum.
    The paper could not be checked: this follows its usual description, with sizes of our own.

    An instance's score is the log-odds of its output. A bag has the score of its best instance.

    Parameters
    ----------
    hidden_layer_sizes : int or tuple of int
    sharpness : float
        M. The soft maximum of n instances exceeds the true one by at most log(n) / M.
    {shared}

    References
    ----------
    Ramon and De Raedt, "Multi instance neural networks", ICML workshop on attribute-value and
    relational learning, 2000.

    Examples
    --------
    >>> from bagwise.datasets import make_bags
    >>> data = make_bags(120, bag_size=4, n_features=3, shift=6, random_state=0)
    >>> model = MINN(random_state=0)
    >>> model.fit(data.bags[:80], data.labels[:80]).score(data.bags[80:], data.labels[80:]) > 0.85
    True
    """

    def __init__(
        self,
        *,
        hidden_layer_sizes: Any = (32,),
        sharpness: float = 50.0,
        dropout: float = 0.0,
        weight_decay: float = 0.1,
        learning_rate: float = 0.01,
        batch_size: int | str = "auto",
        max_epochs: int = 50,
        early_stopping: bool = False,
        validation_fraction: float = 0.2,
        patience: int = 10,
        class_weight: Any = None,
        pos_label: Any = None,
        device: str = "cpu",
        random_state: Any = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.sharpness = sharpness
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
        check_number("sharpness", self.sharpness, above=0)
        return [(widths[-1], self.n_tasks_)]

    def _tuning_grid(self) -> dict[str, list[Any]]:
        return {"weight_decay": [0.01, 0.1, 1.0], "sharpness": [10.0, 50.0]}

    def _first_layers(self, generator: Generator) -> list[Dense]:
        # A random head may rank the witnesses last, and a maximum then never sees them.
        # From 0 all instances tie, so the first steps follow the bags' means.
        layers = super()._first_layers(generator)
        layers[-1].weight.detach().zero_()
        return layers

    def _logits(self, layers: list[Dense], batch: Batch, drop: Dropout) -> Tensor:
        return batch.max(_instance_logits(layers, batch, drop))[None]

    def _loss(self, layers: list[Dense], batch: Batch, targets: Tensor, drop: Dropout) -> Tensor:
        outputs = _instance_logits(layers, batch, drop).sigmoid()
        soft_maximum = batch.log_sum_exp(self.sharpness * outputs) / self.sharpness
        return (soft_maximum - targets) ** 2


def _instance_logits(layers: list[Dense], batch: Batch, drop: Dropout) -> Tensor:
    *trunk, head = layers
    hidden = batch.instances
    for layer in trunk:
        hidden = drop(layer(hidden).sigmoid())
    return head(hidden)
