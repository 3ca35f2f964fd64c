"""A run of wear training: its checkpoints, its loss log and its sample sheets."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean

import numpy as np
import torch

from natadv_core.arrays import Pixels
from natadv_core.data.sample import Record
from natadv_core.imaging.codecs import encode_png
from natadv_core.io.files import write_file
from natadv_core.io.records import dumps
from natadv_models.training.checkpoints import Checkpoint
from natadv_models.training.distributed import Distributed
from natadv_models.wear.trainer import Trainer
from natadv_models.wear.translator import CLEAN, WORN

_SHEET_ROWS, _SHEET_STYLES = 6, 6


@dataclass(frozen=True)
class Limits:
    """When training stops, and how often it saves."""

    steps: int
    """Adversarial steps, after the warm-up."""
    seconds: float
    """From when this process starts training."""
    save_every: float


def train_wear(
    trainer: Trainer, run: Path, earlier: Checkpoint | None, limits: Limits, processes: Distributed
) -> Iterator[Record]:
    """Yield the mean losses since the last checkpoint, after saving each new one."""
    log: list[Record] = [] if earlier is None else earlier.settings["log"]
    if earlier is not None:
        trainer.resume(earlier.weights, earlier.settings["trainer"])
    before, start = log[-1]["seconds"] if log else 0, time.monotonic()
    last_step, spent = trainer.recipe.warmup + limits.steps, 0.0
    while trainer.steps < last_step and spent < limits.seconds:
        values, pause = (
            defaultdict[str, list[float]](list),
            min(spent + limits.save_every, limits.seconds),
        )
        while trainer.steps < last_step and (spent < pause or not values):
            for name, value in trainer.step().items():
                values[name].append(value)
            spent = processes.agree(time.monotonic() - start)
        means = {name: round(fmean(series), 4) for name, series in values.items()}
        log.append({"step": trainer.steps, "seconds": round(before + spent, 1)} | means)
        if processes.rank == 0:
            _save(trainer, run, log, last_step)
            yield log[-1]


def _save(trainer: Trainer, run: Path, log: list[Record], last_step: int) -> None:
    settings: Record = {"recipe": asdict(trainer.recipe), "log": log, "trainer": trainer.state()}
    settings["last_step"] = last_step
    Checkpoint("wear", trainer.averaged.state_dict(), settings).save(run)
    write_file(run / "losses.jsonl", b"".join(map(dumps, log)), force=True)
    sheet = encode_png(_sample_sheet(trainer))
    write_file(run / "samples" / f"{trainer.steps:06}.png", sheet, force=True)


@torch.no_grad()
def _sample_sheet(trainer: Trainer) -> Pixels:
    """By column: clean, random styles, a worn photo's style, that photo, and it restored."""
    torch.manual_seed(0)
    model, rng = trainer.averaged, np.random.default_rng(0)
    clean, worn = (trainer.draw(rng, domain, _SHEET_ROWS) for domain in (CLEAN, WORN))
    styles = [model.sample(_SHEET_ROWS, WORN) for _ in range(_SHEET_STYLES)]
    columns = [
        clean,
        *(model.translate(clean, style, WORN) for style in [*styles, model.encode(worn, WORN)]),
        worn,
        model.translate(worn, model.sample(_SHEET_ROWS, CLEAN), CLEAN),
    ]
    rows = torch.cat([signs.images for signs in columns], dim=3).permute(0, 2, 3, 1).flatten(0, 1)
    return ((rows + 1) * 127.5).round().clamp(0, 255).byte().contiguous().cpu().numpy()
