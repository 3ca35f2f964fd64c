"""Choosing the pictures of a report: its most telling failures, and a sign at every strength."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2

from natadv_core.arrays import Pixels
from natadv_core.check.evaluator import Evaluator
from natadv_core.check.findings import FailingImage
from natadv_core.check.report import Failure
from natadv_core.check.stream import Evaluated
from natadv_core.data.annotation import Window
from natadv_core.data.sample import Sample
from natadv_core.imaging.codecs import flattened
from natadv_core.imaging.resize import shrink
from natadv_core.io.sources import Source

_EXHIBITS = 24  # at least, besides the critical ones


@dataclass(frozen=True)
class Exhibit:
    """A failure, and what it takes to show it or to make it again."""

    failure: Failure
    image: FailingImage | None
    """None if the clean image is misread."""
    source: Source
    label: str
    """As the user's data spells it."""
    merit: float


class Gallery:
    """It keeps no pixels: `prepare` makes a sign ready again when its picture is wanted."""

    def __init__(self, evaluator: Evaluator, prepare: Callable[[Sample], Sample]) -> None:
        self._evaluator, self._prepare = evaluator, prepare
        self._critical: list[Exhibit] = []
        self._best: dict[tuple[str, str, str | None], Exhibit] = {}  # by model, class and attack
        self._clearest: tuple[float, Source] | None = None

    def add(self, result: Evaluated, failures: list[tuple[Failure, FailingImage | None]]) -> None:
        """A clear photo that little change fooled has the most merit."""
        sample, plan = result.sample.cropped(), self._evaluator.plan
        middle = shrink(flattened(sample.pixels, sample.alpha), (64, 64))[16:48, 16:48]
        contrast = float(abs(cv2.Laplacian(middle, cv2.CV_32F)).mean())  # of the symbol
        clarity = contrast * min(1, max(sample.pixels.shape) / 128)
        complete = len(result.findings.draws) == len(plan.cells)
        if complete and (self._clearest is None or clarity > self._clearest[0]):
            self._clearest = clarity, result.source
        wrong = {failure.model for failure, image in failures if image is None}
        for failure, image in failures:
            merit = clarity
            if image is not None:
                merit /= 2 + plan.strengths[image.attack].index(image.strength)
                merit /= 1 if image.legibility >= plan.min_legibility else 100
            exhibit = Exhibit(failure, image, result.source, sample.label or "", merit)
            slot = failure.model, failure.label, failure.attack
            if failure.critical:
                self._critical.append(exhibit)
            elif image is None or failure.model not in wrong:
                self._best[slot] = max(
                    self._best.get(slot, exhibit), exhibit, key=lambda e: e.merit
                )

    def exhibits(self) -> list[Exhibit]:
        """Every critical failure, then one of each failing class before a second of any."""
        chosen = sorted(self._critical, key=lambda exhibit: -exhibit.merit)
        left = list(self._best.values())
        classes, attacks = Counter(e.failure.label for e in chosen), Counter[str | None]()

        def order(exhibit: Exhibit) -> tuple[int, float]:
            """Within a round of classes, the attacks that have been shown give way."""
            return classes[exhibit.failure.label], -exhibit.merit / (
                1 + attacks[exhibit.failure.attack]
            ) ** 2

        while left:
            best = min(left, key=order)
            if classes[best.failure.label] and attacks.total() >= _EXHIBITS:
                break
            left = [exhibit for exhibit in left if exhibit is not best]
            chosen.append(best)
            classes[best.failure.label] += 1
            attacks[best.failure.attack] += 1
        return chosen

    def pictures(self, exhibit: Exhibit) -> tuple[Pixels, Pixels, Window | None]:
        """Before and after, and in a frame the sign's window."""
        sample = self._prepare(exhibit.source.load())
        after = sample if exhibit.image is None else self._evaluator.rendered(sample, exhibit.image)
        return (
            flattened(sample.pixels, sample.alpha),
            flattened(after.pixels, sample.alpha),
            sample.window,
        )

    def examples(self, attack: str) -> Iterator[tuple[float, Pixels]]:
        """The clearest sign, clean and then under a draw at each strength, with that strength."""
        if self._clearest is not None:
            sample, evaluator = self._prepare(self._clearest[1].load()), self._evaluator
            draws = map(evaluator.draw, evaluator.ladder(sample, attack, evaluator.plan.seed))
            for strength, image in [(0, sample.pixels), *((d.strength, d.image) for d in draws)]:
                yield strength, flattened(sample.pasted(image), sample.alpha)[sample.window or ...]
