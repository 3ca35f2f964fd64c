"""natadv classify"""

from typing import Annotated

from typer import Option

from natadv_cli.options import Inputs, Model, Preprocessing, TableOutput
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
_ATTACK_COLUMNS = ("attack.name", "attack.queries", "attack.ssim", "attack.legibility")


def classify(
    inputs: Inputs,
    table: TableOutput,
    preprocessing: Preprocessing,
    model: Model = "gtsrb",
    top: Annotated[int, Option(help="How many classes prediction.top lists.")] = 5,
) -> None:
    """Read each sign with an ONNX classifier.

    Example: natadv classify signs/ -m net.onnx --csv
    """
    from natadv_cli import batch
    from natadv_cli.record_writers import record_writer

    require_within("--top", top, 1, 1_000_000)
    writer = record_writer(table, _SHOWN, _ATTACK_COLUMNS)
    classifier = preprocessing.load(model, inputs.runtime)
    batch.run(inputs, lambda sample: [classifier.classify(sample, top)], writer)
