"""Dense layers and dropout. They draw from a generator of their own, never from torch's."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Self

import torch
from torch import Tensor


@dataclass(frozen=True)
class Dense:
    weight: Tensor
    """Of shape (n_inputs, n_outputs)."""
    bias: Tensor

    @classmethod
    def glorot(cls, shape: tuple[int, int], generator: torch.Generator) -> Self:
        """A layer to be trained, on the generator's device."""
        weight = torch.empty(shape, dtype=torch.float32, device=generator.device)
        bound = sqrt(6 / sum(shape))
        weight.uniform_(-bound, bound, generator=generator)
        return cls(weight.requires_grad_(), weight.new_zeros(shape[1], requires_grad=True))

    def __call__(self, inputs: Tensor) -> Tensor:
        multiply = torch.sparse.addmm if inputs.is_sparse else torch.addmm
        return multiply(self.bias, inputs, self.weight)


@dataclass(frozen=True)
class Dropout:
    """With its defaults it drops nothing, as prediction needs."""

    rate: float = 0.0
    generator: torch.Generator | None = None

    def __call__(self, values: Tensor) -> Tensor:
        if self.rate == 0:
            return values
        draws = torch.empty_like(values).uniform_(generator=self.generator)
        return values * draws.ge_(self.rate).div_(1 - self.rate)


def relu_trunk(layers: Sequence[Dense], instances: Tensor) -> list[Tensor]:
    """The activations of each layer in turn."""
    activations = [instances]
    for layer in layers:
        activations.append(layer(activations[-1]).relu())
    return activations[1:]
