"""A check's report. Saved as JSON, it is also a baseline. docs/check.md describes the fields."""

from pathlib import Path
from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct

from natadv_core.campaigns.settings import Plan
from natadv_core.errors import InputError
from natadv_core.files import read_bytes
from natadv_core.streams.records import loads

FORMAT = 1
Verdict: TypeAlias = Literal["pass", "fail", "error"]


class Rate(Struct, frozen=True):
    correct: int
    total: int
    accuracy: float
    interval: tuple[float, float]


class Test(Struct, frozen=True):
    attack: str
    strength: float
    typical: Rate
    worst: Rate
    typical_ssim: float | None
    worst_ssim: float | None
    """Of the misreadings found at this strength or a lower one."""
    unaware: Rate | None = None
    """Behind a defense: the worst case when the search sees only the bare model."""


class ClassResult(Struct, frozen=True):
    label: str
    images: int
    clean: float
    typical: float
    worst: float
    attacks: dict[str, float]
    """Worst-case accuracy, as a mean over each attack's strengths."""


class Confusion(Struct, frozen=True):
    label: str
    read_as: str
    images: int


class LeastWear(Struct, frozen=True):
    median: float | None
    """None if fewer than half of the signs were fooled."""
    fooled: int
    total: int


class ModelReport(Struct, frozen=True):
    name: str
    fingerprint: str
    device: str
    queries: int
    clean: Rate
    tests: list[Test]
    classes: list[ClassResult]
    """The weakest first."""
    confusions: list[Confusion]
    least_wear: LeastWear | None


class Transfer(Struct, frozen=True):
    attack: str
    source: str
    target: str
    fooled: int
    total: int
    """Misreadings found on the source, of signs that the target reads correctly when clean."""


class Rule(Struct, frozen=True):
    model: str
    name: str
    passed: bool
    message: str


class Sign(Struct, frozen=True):
    id: str
    key: str
    group: str
    correct: list[list[int]]
    """Per model: 1 or 0 when clean, then the correct draws per test, then 1 or 0 per test."""


class Report(Struct, frozen=True):
    format: int
    version: str
    verdict: Verdict
    problems: list[str]
    rules: list[Rule]
    images: int
    groups: int
    unmasked: list[str]
    """The images in which no sign was found. They count as misread wherever a mask is needed."""
    settings: Plan
    generator: str | None
    """The fingerprint of the user's own."""
    models: list[ModelReport]
    transfer: list[Transfer]
    signs: list[Sign]
    defense: str | None = None


def read_report(path: Path) -> Report:
    data, advice = read_bytes(path), "save the JSON that `natadv check` writes"
    try:
        record = loads(data)
        if msgspec.convert(record.get("format", FORMAT), int, strict=False) == FORMAT:
            return msgspec.convert(record, Report, strict=False)
    except (InputError, msgspec.ValidationError) as error:
        raise InputError(f"{path} is no whole report ({error}); {advice}") from error
    raise InputError(f"{path} is in report format {record['format']}; upgrade natadv")
