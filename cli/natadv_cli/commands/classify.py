"""natadv classify"""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from natadv_cli.options.common import Model, TableOutput
from natadv_cli.options.inputs import Inputs
from natadv_cli.options.model import Preprocessing
from natadv_core.errors import InputError, require_within

if TYPE_CHECKING:
    from natadv_core.data.sample import Record, Sample
    from natadv_core.models.scorer import Scorer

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
    from natadv_cli.output.record_writers import record_writer

    require_within("--top", top, 1, 1_000_000)
    writer = record_writer(
        table, _SUMMARY if summary else _SHOWN, () if summary else _ATTACK_COLUMNS
    )
    classifier = preprocessing.load(model, inputs.runtime)
    if not summary:
        batch.run(inputs, lambda sample: [classifier.classify(sample, top)], writer)
        return
    if totals := _accuracy(inputs, classifier):
        for row in (
            [*totals["classes"], totals | {"label": "all classes"}] if writer.tabular else [totals]
        ):
            writer.write(row)
    writer.close()


def _accuracy(inputs: Inputs, classifier: "Scorer") -> "Record | None":
    from natadv_cli import batch
    from natadv_core.metrics.accuracy import Accuracy

    def judged(sample: "Sample") -> tuple[int, bool]:
        if (truth := classifier.truth(sample)) is None:
            raise InputError(
                "it has no label; sort the signs into folders by class, or use --label"
            )
        return truth, classifier.classify(sample, 1).record["prediction"]["correct"]

    accuracy = Accuracy(classifier.classes.names)
    for _, (truth, correct) in batch.each(inputs, judged):
        accuracy.add(truth, correct)
    return accuracy.summary()
