"""natadv detect"""

from collections.abc import Iterator
from typing import Annotated

from typer import Option

from natadv_cli.options.common import Force, TableOutput
from natadv_cli.options.inputs import Inputs
from natadv_cli.options.model import Preprocessing
from natadv_cli.output import console
from natadv_core.errors import InputError

_SHOWN = {"id": "id", "variant": "variant", "found": "found", "outcome": "prediction.outcome"}
_SUMMARY = {name: name for name in ("label", "signs", "correct", "misread", "missed", "recall")}


def detect(
    inputs: Inputs,
    table: TableOutput,
    preprocessing: Preprocessing,
    model: Annotated[str, Option("--model", "-m", help="An ONNX detector.")],
    draw: Annotated[str | None, Option(help="Draw the boxes: FILE.png, or a folder.")] = None,
    summary: Annotated[bool, Option("--summary", help="Give recall, by class too.")] = False,
    force: Force = False,
) -> None:
    """Find the signs in each frame with an ONNX detector.

    Example: natadv detect data.yaml -m best.onnx --summary
    """
    from natadv_cli import batch
    from natadv_cli.output.image_writers import SidePictures
    from natadv_cli.output.record_writers import TotalsWriter, record_writer
    from natadv_core.data.sample import Sample
    from natadv_core.metrics.recall import detected, recall
    from natadv_core.models.detection.detector import Detector

    writer = record_writer(table, _SUMMARY if summary else _SHOWN)
    pictures = None if draw is None else SidePictures("--draw", draw, force=force)
    if not isinstance(detector := preprocessing.load(model, inputs.runtime), Detector):
        raise InputError(f"{model} is a classifier; use `natadv classify`")

    def work(frame: Sample) -> Iterator[Sample]:
        frame = detected(frame, detector)
        found = "; ".join(f"{d['label']} {d['confidence']:.2f}" for d in frame.record["detections"])
        yield frame.with_fields({"found": found}) if writer.tabular else frame
        for own in frame.record.get("annotations", ()):
            if "error" in own:
                console.reject(frame.id, InputError(own["error"]))
        if pictures:
            from natadv_core.reports.boxes import with_boxes

            pictures.add(with_boxes(frame), frame)

    results = TotalsWriter(writer, recall) if summary else writer
    batch.run(inputs, work, results, pictures, inputs.selection(detector, unit="frame"))
