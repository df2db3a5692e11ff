"""The one training loop.

It lowers the mean over bags of  Σ_tasks weight · loss(bag, task)  by Adam on shuffled batches.
Weight decay is kept out of the gradient (AdamW): Adam would scale up a penalty's gradient wherever
the data's is weak, and the whole network can then shrink to 0 before it has learnt anything.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor

from bagwise.labels import Task
from bagwise.neural.batch import Batch, Batches
from bagwise.neural.layers import Dense, Dropout

Loss: TypeAlias = Callable[[list[Dense], Batch, Tensor, Dropout], Tensor]
"""From layers, a batch and its 0/1 targets to losses, both of shape (n_bags, n_tasks)."""


@dataclass(frozen=True)
class Schedule:
    learning_rate: float
    weight_decay: float
    dropout: float
    batch_size: int
    max_epochs: int
    patience: int


@dataclass(frozen=True)
class Trained:
    layers: list[Dense]
    losses: list[float]
    """The mean over training bags in each epoch."""
    held_out_losses: list[float]


@torch.enable_grad()
def train(
    layers: list[Dense],
    loss: Loss,
    batches: Batches,
    tasks: list[Task],
    is_held_out: np.ndarray,
    schedule: Schedule,
    generator: torch.Generator,
    random_state: np.random.RandomState,
) -> Trained:
    """Give the last epoch's layers or, if bags are held out, those that did best on them."""
    optimiser = _adam(layers, schedule)
    targets, weights = (
        torch.tensor(np.column_stack(columns), dtype=torch.float32, device=generator.device)
        for columns in ([task.positive for task in tasks], [task.weights for task in tasks])
    )

    def summed_loss(chosen: np.ndarray, drop: Dropout) -> float:
        """Where gradients are on, it also adds that of the mean to the layers."""
        total = 0.0
        for run, batch in batches.blocks(chosen):
            part = (weights[run] * loss(layers, batch, targets[run], drop)).sum()
            if part.requires_grad:
                (part / len(chosen)).backward()
            total += part.item()
        return _finite(total)

    training, held_out = np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
    # Even batches, since a last one of a single bag would end each epoch with a jolt.
    n_steps = -(-len(training) // schedule.batch_size)
    best, losses, held_out_losses = layers, [], []
    for epoch in range(schedule.max_epochs):
        total = 0.0
        for chosen in np.array_split(random_state.permutation(training), n_steps):
            optimiser.zero_grad()
            total += summed_loss(chosen, Dropout(schedule.dropout, generator))
            optimiser.step()
        losses.append(total / len(training))
        if held_out.size:
            with torch.no_grad():
                held_out_losses.append(summed_loss(held_out, Dropout()) / len(held_out))
                epochs_since_best = epoch - np.argmin(held_out_losses)
                if epochs_since_best == 0:
                    best = [Dense(layer.weight.clone(), layer.bias.clone()) for layer in layers]
            if epochs_since_best >= schedule.patience:
                break
    _finite(sum(layer.weight.detach().sum().item() for layer in best))
    return Trained(best, losses, held_out_losses)


def _adam(layers: list[Dense], schedule: Schedule) -> torch.optim.AdamW:
    groups = [
        {"params": [layer.weight for layer in layers], "weight_decay": schedule.weight_decay},
        {"params": [layer.bias for layer in layers], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, lr=schedule.learning_rate, fused=True)


def _finite(value: float) -> float:
    if not np.isfinite(value):
        raise ValueError("Training overflowed; standardise the features, or lower learning_rate.")
    return value


def hold_out(tasks: list[Task], share: float, random_state: np.random.RandomState) -> np.ndarray:
    """Mark about this share of the bags, in whole groups, and evenly over the classes.

    Both sides of every task keep a group to train on.
    """
    positive = np.column_stack([task.positive for task in tasks])
    groups = np.arange(len(positive)) if tasks[0].groups is None else tasks[0].groups
    names, group_of_bag = np.unique(groups, return_inverse=True)
    has_side = np.zeros((len(names), 2 * len(tasks)), bool)
    np.logical_or.at(has_side, group_of_bag, np.hstack([positive, ~positive]))

    shuffled = random_state.permutation(len(names))
    spare = np.delete(shuffled, has_side[shuffled].argmax(axis=0))
    if not spare.size:
        raise ValueError(
            "There are too few bags, or groups of bags, to hold any out; set early_stopping=False."
        )
    by_class = spare[np.lexsort(has_side[spare].T)]
    count = np.clip(round(share * len(names)), 1, len(spare))
    evenly = (2 * np.arange(count) + 1) * len(spare) // (2 * count)
    return np.isin(group_of_bag, by_class[evenly])
