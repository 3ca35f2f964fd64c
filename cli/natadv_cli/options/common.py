"""Single options that several commands share, and those that choose the form of their output."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from natadv_core.choices import Device
from natadv_core.errors import InputError, require_within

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
PerFrame = Annotated[
    bool, Option("--per-frame", help="Do all signs of a frame at once; -o adds annotations.")
]
MinSize = Annotated[int, Option(help="In frames, leave out signs under this many pixels.")]
PassThrough = Annotated[
    bool, Option("--pass-through", help="Write an image without a sign unchanged, as no error.")
]
RANGE_HELP = "LEAST,MOST draws between them."
Weights = Annotated[
    Path | None, Option(help="With module:factory, its state dict, from torch or safetensors.")
]


def numbers(flag: str, text: str, limits: tuple[float, float] | None = None) -> list[float]:
    try:
        values = [float(part) for part in text.lower().replace("x", ",").split(",")]
    except ValueError as error:
        raise InputError(f"{flag} takes numbers with commas between, not {text!r}") from error
    for value in values:
        if limits:
            require_within(flag, value, *limits)
    return values


def strengths(flag: str, text: str, limits: tuple[float, float]) -> tuple[float | None, float]:
    """The least and the most of a range. A single number has no least."""
    try:
        values = [float(part) for part in re.split(r",|:|\.\.|(?<=[\d.])\s*-", text)]
    except ValueError:
        values = []
    if len(values) not in (1, 2):
        raise InputError(f"{flag} takes a number, or a range as LEAST,MOST, not {text!r}")
    for value in values:
        require_within(flag, value, *limits)
    return min(values) if len(set(values)) > 1 else None, max(values)


@dataclass(frozen=True)
class ImageOutput:
    """Where a command that makes images writes them."""

    out: Annotated[
        str | None, Option("--out", "-o", help="A folder for the PNGs, or FILE.png for one image.")
    ] = None
    json: Annotated[bool, Option("--json", help="Write JSON Lines instead of PNGs.")] = False
    force: Force = False


@dataclass(frozen=True)
class TableOutput:
    """The form in which a command that measures writes its records."""

    json: Annotated[bool, Option("--json", help="Write JSON Lines even on a terminal.")] = False
    csv: Annotated[bool, Option("--csv", help="Write a CSV table.")] = False
