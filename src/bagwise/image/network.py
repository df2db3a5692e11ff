"""Pretrained networks from timm: finding them safely, running them, and fine-tuning them.

A name may come from a model file. So it must be in timm's own table, and weights are read only
from safetensors files: timm's loader, left alone, would fall back on pickles.
"""

import re
from collections.abc import Callable
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from bagwise.extras import require

# Crops in memory at once. Fine-tuning adds up gradients over several such parts of its batch.
CHUNK = 32
_MOMENTUM = 0.9
_WEIGHT_DECAY = 5e-4
# torch has one random generator, so folds that run in threads take turns with it.
_GENERATOR = Lock()


def weights_file(name: Any, weights: Any) -> Path:
    """The user's file if there is one, or else the published weights, downloaded on first use."""
    published = _published(name)
    if weights is not None:
        if not isinstance(weights, str | Path) or not Path(weights).is_file():
            raise ValueError(f"weights must be the path of a .safetensors file, not {weights!r}.")
        return Path(weights)
    if published is None or not published.hf_hub_id:
        raise ValueError(f"timm publishes no weights for {name!r}; give a file as weights.")
    hub = require("huggingface_hub", "vision")
    repository, _, revision = published.hf_hub_id.partition("@")
    place = {"repo_id": repository, "filename": "model.safetensors", "revision": revision or None}
    if isinstance(local := hub.try_to_load_from_cache(**place), str):
        return Path(local)
    errors = require("huggingface_hub.errors", "vision")
    try:
        return Path(hub.hf_hub_download(**place))
    except (OSError, errors.EntryNotFoundError) as error:
        raise OSError(
            f"Could not download model.safetensors of {repository} from the Hugging Face Hub; "
            "check the connection, or give a copy of that file as weights."
        ) from error


def _published(name: Any) -> Any:
    timm = require("timm", "vision")
    if isinstance(name, str) and re.fullmatch(r"\w+(\.[\w-]+)?", name) and timm.is_model(name):
        try:
            return timm.models.get_pretrained_cfg(name)
        except RuntimeError:  # The architecture is known, but not the tag after the dot.
            pass
    raise ValueError(
        f"{name!r} is not a timm model, such as 'resnet18.a1_in1k' or 'vgg16.tv_in1k'; "
        "timm.list_pretrained() lists them."
    )


class Network:
    """A timm model less its classifier, which for VGG-16 leaves the second dense layer on top."""

    def __init__(self, name: str, file: Path, device: Any, tuned: Any = None) -> None:
        self.torch = torch = require("torch", "vision")
        timm, safetensors = require("timm", "vision"), require("safetensors", "vision")
        self.device = _device(torch, device)
        try:
            # Building a model draws random weights, which must not move the user's generator.
            with _GENERATOR, torch.random.fork_rng(devices=[]):
                source = {"state_dict": require("safetensors.torch", "vision").load_file(file)}
                if not source["state_dict"]:  # timm would take that for no source at all.
                    raise RuntimeError("The file holds no tensors.")
                model = timm.create_model(
                    name, pretrained=True, num_classes=0, pretrained_cfg_overlay=source
                )
        except (safetensors.SafetensorError, RuntimeError, KeyError) as error:
            raise ValueError(f"{file} is not a safetensors file of weights for {name}.") from error
        if tuned is not None:
            try:
                model.load_state_dict({key: torch.tensor(value) for key, value in tuned.items()})
            except RuntimeError as error:
                raise ValueError(f"The fine-tuned weights do not fit {name}.") from error
        self.model = model.eval().to(self.device, memory_format=self._layout(model))
        config = timm.data.resolve_model_data_config(model)
        self.size: tuple[int, int] = config["input_size"][1:]
        self.mean, self.std = (
            torch.tensor(config[key], device=self.device).view(-1, 1, 1) for key in ("mean", "std")
        )

    def embed(self, crops: np.ndarray) -> np.ndarray:
        """From uint8 crops of shape (n, height, width, 3) to a float32 row each."""
        with self.torch.inference_mode():
            parts = [self._forward(crops[at : at + CHUNK]) for at in range(0, len(crops), CHUNK)]
            return self.torch.cat(parts).cpu().numpy()

    def fine_tune(
        self,
        crops: np.ndarray,
        targets: np.ndarray,
        *,
        epochs: int,
        batch_size: int,
        learning_rate: float,
        seed: int,
        report: Callable[[int, int], None],
    ) -> np.ndarray:
        """Train all layers under a new classifier, by SGD, and give each epoch's mean loss.

        `targets` has a class number per crop, for a softmax, or a 0/1 row, for a sigmoid per label.
        """
        torch, n = self.torch, len(crops)
        functional = torch.nn.functional
        if targets.ndim == 1:
            n_outputs, loss_of = int(targets.max()) + 1, functional.cross_entropy
            wanted = torch.tensor(targets, dtype=torch.int64, device=self.device)
        else:
            n_outputs, loss_of = targets.shape[1], functional.binary_cross_entropy_with_logits
            wanted = torch.tensor(targets, dtype=torch.float32, device=self.device)
        shuffle = np.random.default_rng(seed).permutation
        batches = (
            (epoch, batch)
            for epoch in range(epochs)
            for batch in np.split(shuffle(n), range(batch_size, n, batch_size))
        )
        losses = np.zeros(epochs)
        gpus = [self.device] if self.device.type == "cuda" else []
        with _GENERATOR, torch.random.fork_rng(devices=gpus):
            torch.manual_seed(seed)
            head = torch.nn.Linear(self.embed(crops[:1]).shape[1], n_outputs).to(self.device)
            optimiser = torch.optim.SGD(
                [*self.model.parameters(), *head.parameters()],
                lr=learning_rate,
                momentum=_MOMENTUM,
                weight_decay=_WEIGHT_DECAY,
            )
            self._train_mode()
            for step, (epoch, batch) in enumerate(batches, 1):
                optimiser.zero_grad()
                for part in np.split(batch, range(CHUNK, len(batch), CHUNK)):
                    loss = loss_of(head(self._forward(crops[part])), wanted[part.tolist()])
                    (loss * len(part) / len(batch)).backward()
                    losses[epoch] += loss.item() * len(part) / n
                if not np.isfinite(losses[epoch]):
                    raise ValueError("Fine-tuning diverged; lower learning_rate.")
                optimiser.step()
                report(step, epochs * -(-n // batch_size))
        self.model.eval()
        return losses

    def weights(self) -> dict[str, np.ndarray]:
        state = self.model.state_dict()
        return {key: value.cpu().contiguous().numpy() for key, value in state.items()}

    def _forward(self, crops: np.ndarray) -> Any:
        pixels = self.torch.tensor(crops, device=self.device).permute(0, 3, 1, 2)
        return self.model((pixels / 255 - self.mean) / self.std).flatten(1)

    def _layout(self, model: Any) -> Any:
        """Crops arrive with their channels last, which is also the faster order to convolve."""
        is_planar = all(weight.ndim <= 4 for weight in model.state_dict().values())
        return self.torch.channels_last if is_planar else self.torch.preserve_format

    def _train_mode(self) -> None:
        """Batch norm keeps its statistics, so that a batch may be split, or be a single crop."""
        for module in self.model.train().modules():
            if getattr(module, "running_mean", None) is not None:
                module.eval()


def _device(torch: Any, name: Any) -> Any:
    accelerator = (
        torch.accelerator.current_accelerator() if torch.accelerator.is_available() else None
    )
    if name == "auto":
        return accelerator or torch.device("cpu")
    try:
        device = torch.device(name)
    except (RuntimeError, TypeError) as error:
        raise ValueError(
            f"device must be 'auto', 'cpu', 'cuda' or the like, not {name!r}."
        ) from error
    if device.type not in ("cpu", getattr(accelerator, "type", None)):
        raise ValueError(f"This machine has no {name!r} device; set device='auto'.")
    return device
