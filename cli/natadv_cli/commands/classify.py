"""natadv classify"""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Option

from natadv_cli.options.common import Model, TableOutput
from natadv_cli.options.inputs import Inputs
from natadv_cli.options.model import Preprocessing
from natadv_core.errors import InputError, naming, require_within

if TYPE_CHECKING:
    from natadv_core.data.sample import Sample

_SHOWN = {
    "id": "id",
    "variant": "variant",
    "label": "label",
    "attack": "attack.status",
    "class": "prediction.index",
    "read as": "prediction.label",
    "confidence": "prediction.confidence",
    "correct": "prediction.correct",
}
_SUMMARY = {"class": "index"} | {name: name for name in ("label", "images", "correct", "accuracy")}
_ATTACK_COLUMNS = ("attack.name", "attack.queries", "attack.ssim", "attack.legibility")


def classify(
    inputs: Inputs,
    table: TableOutput,
    preprocessing: Preprocessing,
    model: Model = "gtsrb",
    top: Annotated[int, Option(help="How many classes prediction.top lists.")] = 5,
    summary: Annotated[bool, Option("--summary", help="Give accuracy, by class too.")] = False,
) -> None:
    """Read each sign with an ONNX classifier.

    Example: natadv classify signs/ -m net.onnx --csv
    """
    from natadv_cli import batch
    from natadv_cli.output.record_writers import TotalsWriter, record_writer
    from natadv_core.masks.masker import Masker
    from natadv_core.metrics.accuracy import accuracy
    from natadv_core.models.labels import require_order

    require_within("--top", top, 1, 1_000_000)
    writer = record_writer(
        table, _SUMMARY if summary else _SHOWN, () if summary else _ATTACK_COLUMNS
    )
    classifier = preprocessing.load(model, inputs.runtime)
    if classifier.missed is not None:
        raise InputError(f"{model} is a detector; use `natadv detect`")
    masker, signs, readings = Masker(), inputs.selection(classifier), list[tuple[int, int]]()

    def classified(sample: Sample) -> Sample:
        masker.require_crop(sample)
        read = classifier.classify(sample.labelled() if summary else sample, 1 if summary else top)
        if (truth := classifier.truth(read)) is not None:
            readings.append((truth, read.record["prediction"]["index"]))
        return read

    results = TotalsWriter(writer, partial(accuracy, classifier)) if summary else writer
    batch.run(inputs, lambda sample: [classified(sample)], results, selection=signs)
    with naming(model):
        require_order(len(classifier.classes.names), readings)
