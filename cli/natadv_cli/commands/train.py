"""Train a model. Needs the train extra."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast, get_args

from typer import Option

from natadv_cli.commands.train_wear import wear
from natadv_cli.extras import require_train_extra
from natadv_cli.options.common import GeneratorOption, MaskOption
from natadv_cli.options.inputs import Inputs
from natadv_cli.options.model import Labels
from natadv_cli.output import console
from natadv_core.choices import Augmentation, ClassifierArch
from natadv_core.errors import InputError, chosen_names, require_within

if TYPE_CHECKING:
    from natadv_core.attacks.augmentation import Augmenter
    from natadv_core.data.sample import Record, Sample
    from natadv_models.training.loop import RunConfig


@dataclass(frozen=True)
class Run:
    """What every supervised trainer takes."""

    inputs: Inputs
    out: Annotated[Path, Option("--out", "-o", help="The folder for the run's checkpoint.")]
    epochs: Annotated[int, Option(help="How long to train.")] = 60
    seed: Annotated[int, Option(help="Fixes every random draw.")] = 0
    force: Annotated[bool, Option("--force", help="Start again, rather than resume.")] = False
    start: Annotated[Path | None, Option(help="Train this earlier run's weights further.")] = None

    def prepare(self) -> RunConfig:
        require_within("--epochs", self.epochs, 1, 100_000)
        require_within("--seed", self.seed, 0, 2**32 - 1)
        require_train_extra()
        from natadv_core.io.files import require_writable
        from natadv_models.training.checkpoints import FILE_NAME
        from natadv_models.training.loop import RunConfig

        require_writable(self.out / FILE_NAME, force=True)
        return RunConfig(
            self.out, self.epochs, self.seed, self.inputs.device, self.force, self.start
        )

    def follow(self, epochs: Iterator[Record]) -> None:
        from natadv_core.io.records import dumps

        record = None
        for record in epochs:
            console.emit(dumps(record))
        if record is None:
            console.say(f"{self.out} has finished training; pass --force to start again")
        console.remark(f"next: natadv export {self.out} -o MODEL.onnx")


def _augmenter(generator: Path | None) -> Augmenter:
    from natadv_core.attacks.augmentation import Augmenter
    from natadv_core.models.wear_generator import WearGenerator
    from natadv_core.runtime.session import Runtime

    return Augmenter(WearGenerator(Runtime("auto" if generator else "cpu"), generator))


def classifier(
    run: Run,
    arch: Annotated[ClassifierArch, Option(help="The network.")] = "small",
    size: Annotated[
        int | None, Option(help="Its input's side. Default: 40; 32 for lisa-cnn; else 224.")
    ] = None,
    pretrained: Annotated[
        str | None,
        Option(help="A name on timm's hub, a weights file, or none. Default: ImageNet's, if any."),
    ] = None,
    freeze: Annotated[bool, Option("--freeze", help="Train only a new last layer.")] = False,
    augment: Annotated[
        list[str] | None,
        Option(
            help="Perturb half the images: wear, leaves, weather, adversarial, cover, or one "
            "kind of cover. Repeatable."
        ),
    ] = None,
    batch_size: Annotated[
        int | None, Option("--batch", help="Images per step. Default: 64; 16 for timm's networks.")
    ] = None,
    labels: Labels = None,
    validation: Annotated[
        float, Option(help="The share of each class to hold out, by track or group.")
    ] = 0.1,
    generator: GeneratorOption = None,
    mask: MaskOption = None,
) -> None:
    """Train a sign classifier on labelled images, and perhaps harden it.

    The same command resumes a run. It writes one JSON line per epoch.
    Example: natadv train classifier signs/ --augment adversarial -o runs/net
    """
    require_within("--validation", validation, 0, 0.9)
    if batch_size is not None:
        require_within("--batch", batch_size, 8, 4096)
    names_given = chosen_names("--augment", augment, get_args(Augmentation)) if augment else []
    kinds, config = cast(list[Augmentation], sorted(set(names_given))), run.prepare()
    from natadv_cli import batch
    from natadv_core.masks.masker import Masker
    from natadv_core.models.spec import read_labels
    from natadv_models.classifier.architectures import ClassifierConfig
    from natadv_models.classifier.dataset import Crop, TrainingSet
    from natadv_models.classifier.sampler import Hardening
    from natadv_models.classifier.training import train_classifier

    design, masker = ClassifierConfig.of(arch, size, pretrained, freeze), Masker(mask)
    names = None if labels is None else read_labels(labels)
    hardening = Hardening(kinds, _augmenter(generator), run.inputs.workers) if kinds else None

    def cut(sample: Sample) -> Crop:
        sample = (masker(sample)[0] if sample.window else sample).cropped()
        return Crop.of(
            sample.labelled(),
            design.side,
            masker.if_any(sample) if set(kinds) - {"weather"} else None,
        )

    data = TrainingSet.gather(
        (crop for _, crop in batch.each(run.inputs, cut, splits="train")), names
    )
    if set(kinds) - {"weather"} and 2 * (lost := sum(c.mask is None for c in data.crops)) > len(
        data.crops
    ):
        raise InputError(f"no sign found in {lost} images to --augment; crop them, or give --mask")
    run.follow(train_classifier(data, design, hardening, config, validation, batch_size))


def purifier(run: Run, generator: GeneratorOption = None, mask: MaskOption = None) -> None:
    """Train a purifier on clean signs, which it wears itself, or on the results of attacks.

    The same command resumes a run. Example: natadv train purifier signs/ -o runs/pure
    """
    config = run.prepare()
    from natadv_cli import batch
    from natadv_core.masks.masker import Masker
    from natadv_models.purifier.training import TrainingExample, train_purifier

    masker, augmenter = Masker(mask), _augmenter(generator)
    examples = batch.each(
        run.inputs,
        lambda sample: TrainingExample.of(crop := sample.cropped(), masker.if_any(crop)),
        splits="train",
    )
    run.follow(train_purifier([example for _, example in examples], augmenter, config))


def segmenter(run: Run) -> None:
    """Train the sign segmenter on rendered scenes and on GTSRB's boxes.

    An epoch is 8,000 scenes. Example: natadv train segmenter gtsrb-train.csv -o runs/mask
    """
    config = run.prepare()
    from natadv_cli import batch
    from natadv_models.segmenter.training import train_segmenter

    photos = (sample for _, sample in batch.each(run.inputs, lambda sample: sample, splits="train"))
    run.follow(train_segmenter(photos, config))


COMMANDS = (classifier, purifier, segmenter, wear)
