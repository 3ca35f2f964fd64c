"""Checkpoints: plain tensors and settings, which load without running any code."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from natadv_core.errors import InputError
from natadv_core.files import read_bytes, write_file

FORMAT = 1
FILE_NAME = "checkpoint.pt"


@dataclass(frozen=True)
class Checkpoint:
    kind: str
    weights: dict[str, Tensor]
    settings: dict[str, Any]

    def save(self, run: Path) -> None:
        buffer = io.BytesIO()
        torch.save({"format": FORMAT} | vars(self), buffer)
        write_file(run / FILE_NAME, buffer.getvalue(), force=True)

    @classmethod
    def load(cls, run: Path) -> "Checkpoint":
        """`run` is the checkpoint, or the folder that holds it."""
        path = run / FILE_NAME if run.is_dir() else run
        data = io.BytesIO(read_bytes(path))
        try:
            content = torch.load(data, map_location="cpu", weights_only=True)
            version = content.pop("format")
            if version == FORMAT:
                return cls(**content)
        except Exception as error:  # torch raises many kinds for a foreign file
            raise InputError(f"{path} is no natadv checkpoint; `natadv train` makes one") from error
        raise InputError(f"{path} is in checkpoint format {version}; upgrade natadv")
