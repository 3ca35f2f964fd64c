"""Train a model. Needs the train extra."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from natadv_cli import console
from natadv_cli.commands.train_wear import wear
from natadv_cli.extras import require_train_extra
from natadv_cli.options import Force, Inputs, Labels, require_within

if TYPE_CHECKING:
    from natadv_core.sample import Record, Sample


@dataclass(frozen=True)
class Run:
    out: Annotated[Path, Option("--out", "-o", help="The folder for the run's checkpoint.")]
    epochs: Annotated[int, Option(help="How long to train.")] = 60
    seed: Annotated[int, Option(help="Fixes every random draw.")] = 0
    force: Force = False

    def prepare(self) -> None:
        require_within("--epochs", self.epochs, 1, 100_000)
        require_within("--seed", self.seed, 0, 2**32 - 1)
        require_train_extra()
        from natadv_core.files import require_writable
        from natadv_models.checkpoints import FILE_NAME

        require_writable(self.out / FILE_NAME, force=self.force)

    def follow(self, epochs: Iterator["Record"]) -> None:
        from natadv_core.streams.records import dumps

        for record in epochs:
            console.emit(dumps(record))
        console.remark(f"next: natadv export {self.out} -o MODEL.onnx")


def _samples(inputs: Inputs) -> Iterator["Sample"]:
    from natadv_cli import batch

    return batch.samples(inputs)


def classifier(
    inputs: Inputs,
    run: Run,
    labels: Labels = None,
    validation: Annotated[
        float, Option(help="The share of each class to hold out, by track or group.")
    ] = 0.1,
) -> None:
    """Train the small sign classifier on labelled images.

    Writes one JSON line per epoch. Example: natadv train classifier signs/ -o runs/net
    """
    require_within("--validation", validation, 0, 0.9)
    run.prepare()
    from natadv_core.classifiers.spec import read_labels
    from natadv_models.classifier.training import TrainingSet, train_classifier

    data = TrainingSet.gather(_samples(inputs), None if labels is None else read_labels(labels))
    run.follow(
        train_classifier(
            data,
            run.out,
            epochs=run.epochs,
            validation=validation,
            seed=run.seed,
            device=inputs.device,
        )
    )


def segmenter(
    inputs: Inputs,
    run: Run,
    start: Annotated[Path | None, Option(help="Train this earlier run's weights further.")] = None,
) -> None:
    """Train the sign segmenter on rendered scenes and on GTSRB's boxes.

    An epoch is 8,000 scenes. Example: natadv train segmenter gtsrb-train.csv -o runs/mask
    """
    run.prepare()
    from natadv_models.segmenter.training import train_segmenter

    photos = _samples(inputs)
    run.follow(
        train_segmenter(
            photos, run.out, epochs=run.epochs, seed=run.seed, device=inputs.device, start=start
        )
    )


COMMANDS = (classifier, segmenter, wear)
