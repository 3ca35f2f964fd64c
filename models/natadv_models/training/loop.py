"""The supervised training loop, with a checkpoint after each epoch and resuming."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from natadv_core.choices import Device
from natadv_core.data.sample import Record
from natadv_core.errors import InputError, RunError
from natadv_models.training.checkpoints import Checkpoint, earlier_run

type Batch = tuple[tuple[Tensor, ...], Tensor]
"""A network's inputs, and the targets."""


@dataclass(frozen=True)
class RunConfig:
    """Where a run is kept, how long it trains, and on what."""

    run: Path
    epochs: int
    seed: int = 0
    device: Device = "auto"
    afresh: bool = False
    """Ignore a checkpoint that the run's folder holds."""
    start: Path | None = None
    """An earlier run, whose weights are trained further."""


@dataclass(frozen=True)
class TrainingTask:
    """A network, and all that the loop needs to train it."""

    kind: str
    network: nn.Module
    batches: Callable[[Generator], Iterator[Batch]]
    """Called once an epoch."""
    loss: Callable[[Tensor, Tensor], Tensor]
    steps: int
    """Per epoch."""
    recipe: dict[str, Any]
    """The options that a resumed run has to share, by their flags' names."""
    rate: float = 4e-3
    settings: dict[str, Any] = field(default_factory=dict)
    """What export needs besides."""
    validate: Callable[[], Record] = dict


def fit(task: TrainingTask, config: RunConfig) -> Iterator[Record]:
    """AdamW on a one-cycle schedule. Yields a record per epoch, after saving its checkpoint.

    Each epoch is seeded by its number, so a resumed run ends in the same weights.
    """
    network, device = task.network, torch_device(config.device)
    if config.start is not None:
        network.load_state_dict(_weights_to_start(config.start, task))
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    learning = [weight for weight in network.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(learning, weight_decay=0.05, fused=True)
    total = config.epochs * task.steps + 10
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, task.rate, total, pct_start=0.15)
    recipe = task.recipe | {"epochs": config.epochs, "seed": config.seed}
    recipe["start"] = config.start and str(config.start)
    earlier = None if config.afresh else earlier_run(config.run, task.kind, recipe)
    done = 0 if earlier is None else earlier.settings["epoch"]
    if earlier is not None and done < config.epochs:
        network.load_state_dict(earlier.weights)
        optimizer.load_state_dict(earlier.settings["optimizer"])
        schedule.load_state_dict(earlier.settings["schedule"])
    for epoch in range(done + 1, config.epochs + 1):
        rng, losses = np.random.default_rng([config.seed, epoch]), list[float]()
        torch.manual_seed(rng.integers(2**32))
        for inputs, targets in islice(task.batches(rng), task.steps):
            loss = task.loss(forward(network.train(), *inputs), targets.to(device))
            losses.append(loss.item())
            if not math.isfinite(losses[-1]):
                raise RunError(f"training diverged in epoch {epoch}; try another --seed")
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
            schedule.step()
        settings = task.settings | {"recipe": recipe, "epoch": epoch}
        if epoch < config.epochs:
            settings |= {"optimizer": optimizer.state_dict(), "schedule": schedule.state_dict()}
        Checkpoint(task.kind, network.state_dict(), settings).save(config.run)
        yield {"epoch": epoch, "loss": round(sum(losses) / len(losses), 4)} | task.validate()


def _weights_to_start(run: Path, task: TrainingTask) -> dict[str, Tensor]:
    if (earlier := Checkpoint.load(run)).kind != task.kind:
        raise InputError(f"--start {run} holds a {earlier.kind}; name a {task.kind}'s run")
    recipe = earlier.settings["recipe"]
    if any(recipe.get(key) != task.recipe.get(key) for key in ("arch", "size", "labels")):
        raise InputError(f"--start {run} is no run of the same --arch, --size and classes")
    return earlier.weights


def forward(network: nn.Module, images: Tensor, *others: Tensor) -> Tensor:
    """On the network's device, in mixed precision."""
    device = next(network.parameters()).device
    with mixed_precision(device):
        images = images.to(device, memory_format=torch.channels_last)
        outputs: Tensor = network(images, *(other.to(device) for other in others))
    return outputs.float()


def torch_device(device: Device) -> torch.device:
    if device == "cuda" and not torch.cuda.is_available():
        raise RunError("torch finds no CUDA device; install a CUDA build, or pass --device cpu")
    return torch.device("cuda" if device != "cpu" and torch.cuda.is_available() else "cpu")


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device))


def _has_bfloat16(device: torch.device) -> bool:
    """Only in hardware: emulated, it is far slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())
