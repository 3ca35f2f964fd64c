"""Checkpoints: plain tensors and settings, which load without running any code."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from natadv_core.errors import InputError
from natadv_core.io.files import read_bytes, write_file

FORMAT = 1
FILE_NAME = "checkpoint.pt"
_FOREIGN = "{} is no natadv checkpoint; `natadv train` makes one"


@dataclass(frozen=True)
class Checkpoint:
    """A network's weights, and what it takes to resume or export it."""

    kind: str
    weights: dict[str, Tensor]
    settings: dict[str, Any]

    @property
    def unfinished(self) -> str | None:
        """How far training got, if it stopped before its end."""
        settings, recipe = self.settings, self.settings.get("recipe", {})
        if self.kind == "wear":  # without a `last_step`, only the warm-up's length is known
            unit, done = "steps", settings.get("trainer", {}).get("steps", 0)
            planned = settings.get("last_step", recipe.get("warmup", 0))
        else:
            unit, done, planned = "epochs", settings.get("epoch", 0), recipe.get("epochs", 0)
        return f"{done:,} of {planned:,} {unit}" if done < planned else None

    def save(self, run: Path) -> None:
        buffer = io.BytesIO()
        torch.save({"format": FORMAT} | vars(self), buffer)
        write_file(run / FILE_NAME, buffer.getvalue(), force=True)

    @classmethod
    def load(cls, run: Path) -> Checkpoint:
        return cls.of(read_tensors(run), run)

    @classmethod
    def of(cls, content: Any, run: Path) -> Checkpoint:
        if not isinstance(content, dict) or "format" not in content:
            raise InputError(_FOREIGN.format(run))
        if content["format"] != FORMAT:
            raise InputError(f"{run} is in checkpoint format {content['format']}; upgrade natadv")
        return cls(content["kind"], content["weights"], content["settings"])


def earlier_run(run: Path, kind: str, recipe: dict[str, Any]) -> Checkpoint | None:
    """The checkpoint to resume from, if the folder holds one. It must have the same recipe."""
    if not (run / FILE_NAME).exists():
        return None
    checkpoint, advice = Checkpoint.load(run), "choose another folder, or pass --force"
    if checkpoint.kind != kind:
        raise InputError(f"{run} holds a {checkpoint.kind}; {advice}")
    for name, value in recipe.items():
        if (before := checkpoint.settings["recipe"].get(name)) == value:
            continue
        if name in ("images", "labels"):
            raise InputError(f"{run} was trained on other {name}; {advice}")
        raise InputError(
            f"{run} was trained with --{name} {before}, not {value}; pass that to resume, {advice}"
        )
    return checkpoint


def read_tensors(run: Path) -> Any:
    """`run` is a checkpoint, or the folder that holds it."""
    path = run / FILE_NAME if run.is_dir() else run
    data = io.BytesIO(read_bytes(path))
    try:
        return torch.load(data, map_location="cpu", weights_only=True)
    except Exception as error:  # torch raises many kinds for a foreign file
        raise InputError(_FOREIGN.format(path)) from error
