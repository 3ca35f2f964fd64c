"""natadv classify"""

from typing import Annotated

from typer import Option

from natadv_cli.options.common import Model, TableOutput
from natadv_cli.options.inputs import Inputs
from natadv_cli.options.model import Preprocessing
from natadv_core.errors import require_within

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
    from natadv_core.metrics.accuracy import accuracy

    require_within("--top", top, 1, 1_000_000)
    writer = record_writer(
        table, _SUMMARY if summary else _SHOWN, () if summary else _ATTACK_COLUMNS
    )
    classifier = preprocessing.load(model, inputs.runtime)
    if not summary:
        batch.run(inputs, lambda sample: [classifier.classify(sample, top)], writer)
        return
    read = batch.each(inputs, lambda sample: classifier.classify(sample.labelled(), 1))
    if totals := accuracy((sample for _, sample in read), classifier):
        rows = [*totals["classes"], totals | {"label": "all classes"}]
        for row in rows if writer.tabular else [totals]:
            writer.write(row)
    writer.close()
