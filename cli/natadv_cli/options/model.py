"""The options that describe a model: its preprocessing, its labels and its defense."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from natadv_cli.options.common import DefenseOption, numbers
from natadv_cli.output import console
from natadv_core.choices import BoxOrder, Channels, Fit, Layout, Output, Resize

if TYPE_CHECKING:
    from natadv_core.models.scorer import Scorer
    from natadv_core.models.spec import Spec
    from natadv_core.runtime.session import Runtime

Then = Annotated[str | None, Option(help="A classifier that reads each box of the detector.")]
Confidence = Annotated[float | None, Option(help="The least for a detection to count (0.25).")]
Iou = Annotated[float | None, Option(help="The least overlap of a detection with its sign (0.5).")]
Labels = Annotated[
    str | None,
    Option(help="Class names in output order: a text, CSV, JSON or YAML file, or A,B,C."),
]


def spec_fields(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given, as the keys of a spec."""
    from natadv_core.models.spec import read_labels

    fields = {k: v for k, v in flags.items() if v is not None and k in SpecFlags.__annotations__}
    for key in fields.keys() & {"mean", "std", "size", "crop"}:
        values = numbers(f"--{key}", fields[key])
        fields[key] = values[0] if len(values) == 1 else values
    if "range" in fields:
        fields["range"] = int(fields["range"])
    if "labels" in fields:
        fields["labels"] = read_labels(fields["labels"])
    return fields


def say_origin(model: Path, spec: Spec) -> None:
    say_remarks(model, spec.remarks)


def say_remarks(model: Path, remarks: Sequence[str]) -> None:
    """Which of its author's files were read. Worker processes do not repeat it."""
    if remarks:
        from multiprocessing import parent_process

        if parent_process() is None:
            console.say(f"natadv: {model}: {console.with_flags('; '.join(remarks))}")


@dataclass(frozen=True)
class SpecFlags:
    """Flags named after the keys of a model's spec, which they override."""

    channels: Annotated[Channels | None, Option(help="The model's channel order.")] = None
    range: Annotated[Literal["1", "255"] | None, Option(help="What white becomes.")] = None
    mean: Annotated[
        str | None, Option(help="Subtract this after --range: one value, or A,B,C.")
    ] = None
    std: Annotated[str | None, Option(help="Then divide by this.")] = None
    resize: Annotated[Resize | None, Option(help="The resize used in training.")] = None
    size: Annotated[
        str | None, Option(help="Resize to N or HEIGHT,WIDTH. With --crop, N is the short side.")
    ] = None
    crop: Annotated[str | None, Option(help="Then cut out the centre: N or HEIGHT,WIDTH.")] = None
    equalize: Annotated[
        Literal["histogram", "clahe"] | None, Option(help="Then equalise the brightness.")
    ] = None
    clip_limit: Annotated[float | None, Option(help="For clahe, as in OpenCV (2).")] = None
    tiles: Annotated[int | None, Option(help="For clahe: tiles along a side (8).")] = None
    layout: Annotated[Layout | None, Option(help="Axis order, if the graph does not show it.")] = (
        None
    )
    output: Annotated[Output | None, Option(help="What the model's scores are.")] = None
    output_name: Annotated[
        str | None, Option(help="The output with the scores, if there are several.")
    ] = None
    labels: Labels = None
    fit: Annotated[Fit | None, Option(help="How a frame is fitted to a detector's input.")] = None
    max_size: Annotated[int | None, Option(help="For short-side: the most for the long side.")] = (
        None
    )
    boxes: Annotated[BoxOrder | None, Option(help="The four numbers of a detector's box.")] = None


@dataclass(frozen=True)
class Preprocessing(SpecFlags):
    """All that stands between an image and the model."""

    defense: DefenseOption = None
    then: Then = None
    confidence: Confidence = None
    iou: Iou = None

    def load(self, model: str, runtime: Runtime) -> Scorer:
        from natadv_core.models.detection.detector import Thresholds
        from natadv_core.models.loading import load_model

        thresholds = Thresholds.given(self.confidence, self.iou)
        flags = spec_fields(vars(self))
        classifier = load_model(model, runtime, flags, self.then, thresholds, say_origin)
        if self.defense is None:
            return classifier
        from natadv_core.models.defense import Defended, Defense

        return Defended(classifier, Defense.named(self.defense).load(runtime))
