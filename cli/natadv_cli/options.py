"""The options that several commands share."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from natadv_core.choices import Channels, Device, Layout, Output, Resize, SearchName
from natadv_core.errors import InputError, require_within

if TYPE_CHECKING:
    from natadv_core.attacks.adaptive import Effort
    from natadv_core.attacks.attack import Attack
    from natadv_core.attacks.published.pursuit import Published
    from natadv_core.attacks.rules import Rules
    from natadv_core.classifiers.scorer import Scorer
    from natadv_core.runtime import Runtime

Seed = Annotated[int, Option(help="With the image, fixes every random draw.")]
Force = Annotated[bool, Option("--force", help="Replace existing files.")]
DeviceOption = Annotated[
    Device, Option(help="auto runs ONNX models under 5 MB on the CPU. cuda fails if unusable.")
]
Model = Annotated[str, Option("--model", "-m", help="An ONNX classifier, gtsrb or gtsrb-robust.")]
DefenseOption = Annotated[
    str | None,
    Option(help="Put purify, restore, or your own purifier or generator in front of the model."),
]
MaskOption = Annotated[
    Path | None,
    Option(help="The sign's mask (white or opaque), or a folder of masks named like the images."),
]
GeneratorOption = Annotated[
    Path | None, Option(help="A wear generator from `natadv export`, in place of the bundled one.")
]
Weights = Annotated[
    Path | None, Option(help="With module:factory, its state dict, from torch or safetensors.")
]
Labels = Annotated[
    str | None,
    Option(help="Class names in output order: a text or JSON file, or a list with commas."),
]
LayoutOption = Annotated[Layout | None, Option(help="Axis order, if the graph does not show it.")]
OutputName = Annotated[str | None, Option(help="The output with the scores, if there are several.")]
Size = Annotated[
    str | None, Option(help="Resize to N or HEIGHT,WIDTH. With --crop, N is the short side.")
]
Crop = Annotated[str | None, Option(help="Then cut out the centre: N or HEIGHT,WIDTH.")]
Mean = Annotated[str | None, Option(help="Subtract this after --range: one value, or A,B,C.")]
Std = Annotated[str | None, Option(help="Then divide by this.")]


def numbers(flag: str, text: str) -> list[float]:
    try:
        return [float(part) for part in text.lower().replace("x", ",").split(",")]
    except ValueError as error:
        raise InputError(f"{flag} takes numbers with commas between, not {text!r}") from error


def spec_fields(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given, as the keys of a spec."""
    from natadv_core.classifiers.spec import read_labels

    fields = {key: value for key, value in flags.items() if value is not None}
    for key in fields.keys() & {"mean", "std", "size", "crop"}:
        values = numbers(f"--{key}", fields[key])
        fields[key] = values[0] if len(values) == 1 else values
    if "range" in fields:
        fields["range"] = int(fields["range"])
    if "labels" in fields:
        fields["labels"] = read_labels(fields["labels"])
    return fields


@dataclass(frozen=True)
class Inputs:
    paths: Annotated[
        list[str] | None,
        Argument(help="Images, folders or CSV manifests. None, or -, reads stdin."),
    ] = None
    label: Annotated[str | None, Option(help="The true class of every image: index or name.")] = (
        None
    )
    device: DeviceOption = "auto"
    jobs: Annotated[
        int | None,
        Option(
            "--jobs",
            "-j",
            help="Images in work at once. Default: one per core; 32 for a search on CUDA.",
        ),
    ] = None

    @property
    def workers(self) -> int:
        if self.jobs is not None:
            require_within("--jobs", self.jobs, 1, 256)
        return self.jobs or min(cores(), 8)  # past 8, threads mostly wait for the interpreter

    def searching(self, classifier: "Scorer") -> "Inputs":
        """With enough signs in work to fill the classifier's batches."""
        return replace(self, jobs=classifier.signs_at_once) if self.jobs is None else self

    @property
    def runtime(self) -> "Runtime":
        """A lone image gets every core; in a batch, the workers share them."""
        from natadv_core.runtime import Runtime

        paths = [Path(path) for path in self.paths or []]
        lone = len(paths) == 1 and paths[0].is_file() and paths[0].suffix.lower() != ".csv"
        return Runtime(self.device, cores() if lone else max(1, cores() // self.workers))


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class SpecFlags:
    """Flags named after the keys of a model's spec, which they override."""

    channels: Annotated[Channels | None, Option(help="The model's channel order.")] = None
    range: Annotated[Literal["1", "255"] | None, Option(help="What white becomes.")] = None
    mean: Mean = None
    std: Std = None
    resize: Annotated[Resize | None, Option(help="The resize used in training.")] = None
    size: Size = None
    crop: Crop = None
    layout: LayoutOption = None
    output: Annotated[Output | None, Option(help="What the model's scores are.")] = None
    output_name: OutputName = None
    labels: Labels = None


@dataclass(frozen=True)
class Preprocessing(SpecFlags):
    defense: DefenseOption = None

    def load(self, model: str, runtime: "Runtime") -> "Scorer":
        from natadv_core.classifiers.classifier import Classifier

        classifier = Classifier.load(model, runtime, spec_fields(vars(self) | {"defense": None}))
        if self.defense is None:
            return classifier
        from natadv_core.defenses.defense import Defended, Defense

        return Defended(classifier, Defense.named(self.defense).load(runtime))


@dataclass(frozen=True)
class AttackOptions:
    search: Annotated[
        SearchName | None,
        Option(help="adaptive (default) is natadv's search; paper is the published algorithm."),
    ] = None
    budget: Annotated[
        int | None, Option(help="Classifier queries per image. Default: 450; none for paper.")
    ] = None
    min_legibility: Annotated[
        float | None, Option(help="Floor on legibility, to 1. Default: 0.8; none for paper.")
    ] = None
    views: Annotated[
        int | None,
        Option(help="Also fool this many views (distance, angle, light, blur), each a query."),
    ] = None
    target: Annotated[str | None, Option(help="Only this class counts as a misreading.")] = None
    seed: Seed = 0
    mask: MaskOption = None

    def rules(self) -> "Rules":
        """A published search has no limits but its own, unless some are given."""
        from natadv_core.attacks.rules import Rules

        usual = Rules(None, None) if self.search == "paper" else Rules()
        budget = usual.budget if self.budget is None else self.budget
        floor = usual.floor if self.min_legibility is None else self.min_legibility or None
        rules = Rules(budget, floor, self.views or 0, self.target)
        rules.require_valid(adaptive=self.search != "paper")
        return rules

    def attack(
        self, classifier: "Scorer", effort: "Effort", published: "Published | None"
    ) -> "Attack":
        from natadv_core.attacks.attack import Attack

        if self.target is not None:
            try:
                classifier.classes.index(self.target)
            except InputError as error:
                raise InputError(f"--target: {error}") from error
        if self.search != "paper":
            return Attack(classifier, self.rules(), effort)
        if published is None:
            raise InputError("no search was published for this perturbation; drop --search")
        return Attack(classifier, self.rules(), published)


@dataclass(frozen=True)
class ImageOutput:
    out: Annotated[
        str | None, Option("--out", "-o", help="A folder for the PNGs, or FILE.png for one image.")
    ] = None
    json: Annotated[bool, Option("--json", help="Write JSON Lines instead of PNGs.")] = False
    force: Force = False


@dataclass(frozen=True)
class TableOutput:
    json: Annotated[bool, Option("--json", help="Write JSON Lines even on a terminal.")] = False
    csv: Annotated[bool, Option("--csv", help="Write a CSV table.")] = False
