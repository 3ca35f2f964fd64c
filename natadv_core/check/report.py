"""A check's report. Saved as JSON, it is also a baseline. docs/check.md describes the fields."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from natadv_core.check.settings import Plan
from natadv_core.data.annotation import Box

FORMAT = 3
type Verdict = Literal["pass", "fail", "measured", "error"]
type Outcome = Literal["correct", "misread", "missed", "untested", "doubtful", "unreadable"]
"""`missed` is for a model that can find no sign at all. `untested` counts as wrong."""
EXCUSED: tuple[Outcome, ...] = ("doubtful", "unreadable")
"""Misreadings that are no failures: by the judge of legibility, and by reviewers."""


class Rate(Struct, frozen=True):
    """An accuracy, with its 95% interval."""

    correct: int
    total: int
    accuracy: float
    interval: tuple[float, float]
    doubtful: int = 0
    """How many of the `correct` are misreadings that were excused."""


class Method(Struct, frozen=True):
    """How a test was measured. Figures from two methods cannot be compared."""

    draws: Literal["as drawn", "redrawn", "weakened"]
    """What became of a random draw under the floor on legibility."""
    search: str
    budget: int
    rendering: int = 1
    """Raise it when the same seed comes to give other draws, or they are judged otherwise."""

    @classmethod
    def current(cls, plan: Plan, whole_image: bool) -> Method:
        floored = plan.min_legibility and not whole_image
        return cls("redrawn" if floored else "as drawn", "adaptive 4", plan.budget, rendering=2)

    def draws_like(self, other: Method) -> bool:
        return (self.draws, self.rendering) == (other.draws, other.rendering)


class Test(Struct, frozen=True):
    """One model's accuracy under one perturbation, at one strength."""

    attack: str
    strength: float
    method: Method
    typical: Rate
    worst: Rate
    applied: float | None
    """The mean strength that the draws really had."""
    illegible: float | None
    """The share of draws that came out illegible at the first try."""
    typical_ssim: float | None
    worst_ssim: float | None
    """Of the misreadings found at this strength or a lower one."""
    unaware: Rate | None = None
    """Behind a defense: the worst case when the search sees only the bare model."""

    @property
    def weakened(self) -> bool:
        """Whether the draws fell short of the stated strength by more than rounding."""
        return self.applied is not None and self.applied < 0.995 * self.strength


class ClassResult(Struct, frozen=True):
    """One class's accuracy. `typical` and `worst` are means over all tests."""

    label: str
    images: int
    clean: float
    typical: float
    worst: float
    attacks: dict[str, float]
    """Worst-case accuracy, as a mean over each attack's strengths."""
    index: int | None = None


class SizeResult(Struct, frozen=True):
    """Accuracy on the signs in frames whose longer side is in one range of pixels."""

    sides: str
    signs: int
    clean: float
    typical: float
    worst: float


class Confusion(Struct, frozen=True):
    """How many images of one class were read as another, in any test."""

    label: str
    read_as: str
    images: int


class LeastWear(Struct, frozen=True):
    """The alpha that it takes to fool a sign that is read correctly when clean."""

    median: float | None
    """None if fewer than half of the signs were fooled."""
    fooled: int
    total: int


class ModelReport(Struct, frozen=True):
    """One model's figures."""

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
    sizes: list[SizeResult] = []
    real_world: Rate | None = None
    """Typical accuracy over wear and stickers, if both ran at their default strengths."""
    spec_doubt: str | None = None
    """Why `natadv spec` was unsure of the preprocessing."""


class Coverage(Struct, frozen=True):
    """Which of a model's classes the images say nothing, or too little, about."""

    model: str
    classes: int
    missing: list[str]
    few: dict[str, int]
    """The number of physical signs, for each class that has some but too few."""


class Transfer(Struct, frozen=True):
    """How often a misreading found on one model fools another."""

    attack: str
    source: str
    target: str
    fooled: int
    total: int
    """Misreadings found on the source, of signs that the target reads correctly when clean."""


class Rule(Struct, frozen=True):
    """One thing that a model had to do, and whether it did."""

    model: str
    name: str
    passed: bool
    message: str
    kind: Literal["floor", "class", "critical", "regression"] = "floor"
    signs: list[str] = []
    """The images to blame for a regression or a critical misreading."""
    classes: list[str] = []
    decided: bool = True
    """False if the images that were not checked could change it. It has then not passed."""

    @property
    def failed(self) -> bool:
        return self.decided and not self.passed

    def undecided(self) -> Rule:
        message = f"undecided. So far: {self.message}"
        return replace(self, passed=False, decided=False, message=message)


class Failure(Struct, frozen=True):
    """One image that one model gets wrong."""

    id: str
    model: str
    label: str
    outcome: Outcome
    read_as: str | None
    confidence: float | None
    critical: bool
    found_by: str
    """`clean`, `draw`, or a kind of search."""
    found_on: str | None = None
    """The model that was searched."""
    attack: str | None = None
    strength: float | None = None
    applied: float | None = None
    seed: int | None = None
    legibility: float | None = None
    ssim: float | None = None
    file: str | None = None
    """Within the folder of failures."""
    box: Box | None = None


class TestOutcomes(Struct, frozen=True):
    """What became of one image in one test."""

    attack: str
    strength: float
    draws: tuple[Outcome, ...]
    worst: Outcome
    alone: Outcome
    """The worst case without help from other models' or targeted searches. Baselines use it."""
    unaware: Outcome | None = None


class SignResult(Struct, frozen=True):
    """One model on one image."""

    model: str
    clean: Outcome
    tests: list[TestOutcomes]
    index: int | None = None
    """Of the true class."""
    label: str | None = None


class Sign(Struct, frozen=True):
    """One image, and each model's results on it."""

    id: str
    key: str
    """A fingerprint of its pixels and label."""
    group: str
    """Images of one physical sign have the same."""
    results: list[SignResult]
    mask: str | None = None
    """A fingerprint of the mask, if the user gave one."""
    box: Box | None = None
    """Where it lies, if the image is a frame."""
    replay: bytes | None = None
    """Its failing images, packed. Only a check with the same `fingerprint` opens them."""


class EarlyStop(Struct, frozen=True):
    """Why a check ended before its last image."""

    cause: Literal["time", "fail-fast"]
    unchecked: int


class Report(Struct, frozen=True):
    """All that a check found."""

    format: int
    version: str
    coverage: list[Coverage]
    verdict: Verdict
    problems: list[str]
    rules: list[Rule]
    images: int
    groups: int
    unmasked: list[str]
    """The images in which no sign was found. They count as wrong wherever a mask is needed."""
    settings: Plan
    generator: str | None
    """The fingerprint of the user's own."""
    models: list[ModelReport]
    transfer: list[Transfer]
    failures: list[Failure]
    signs: list[Sign]
    defense: str | None = None
    left_out: dict[str, int] = {}
    """Objects in the frames that were not tested, by cause."""
    dropped: int | None = None
    """How many failures reviewers could not read. None if no answers were given."""
    stopped: EarlyStop | None = None
    fingerprint: str | None = None
    """Of the models, the settings and the release."""
