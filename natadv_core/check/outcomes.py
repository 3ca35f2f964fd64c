"""From a sign's findings to its outcome in each test, and from outcomes to a table."""

from collections.abc import Iterator
from functools import cache, partial
from statistics import fmean

import pandas as pd

from natadv_core.check.findings import FailingImage, Findings
from natadv_core.check.report import EXCUSED, Outcome, Sign, TestOutcomes
from natadv_core.check.reviewed import Dropped
from natadv_core.check.settings import Plan
from natadv_core.models.scorer import Scorer

CLEAN = "none"
"""In the table, the attack of the clean image."""
CASES = ("typical", "worst", "alone", "unaware")

_COUNTED = {"": ("correct", *EXCUSED), "_doubtful": EXCUSED, "_unreadable": ("unreadable",)}
_GRAVITY = {"misread": 0, "missed": 0, "unreadable": 1, "doubtful": 2, "correct": 3}
_shared = cache(TestOutcomes)  # there are few different ones, and a check may have many signs


class Outcomes:
    """What became of one sign under one model. A clear failure outranks an excused one."""

    def __init__(self, findings: Findings, dropped: Dropped, model: int, scorer: Scorer) -> None:
        self._findings, self._dropped, self._model = findings, dropped, model
        self._of_reading = partial(scorer.outcome, findings.truths[model])
        self.clean: Outcome = self._of_reading(findings.clean[model].index)
        if dropped.clean and self.clean != "correct":
            self.clean = "unreadable"

    def tests(self, plan: Plan, *, defended: bool) -> Iterator[TestOutcomes]:
        """The worst case holds only if nothing has fooled at that strength or a lower one."""
        tested = {draws.attack for draws in self._findings.draws}
        for attack, strength in plan.cells:
            if attack in tested:
                yield self._test(attack, strength, plan, defended)
            else:
                blank: Outcome = "untested"
                draws = (blank,) * plan.draws
                yield _shared(attack, strength, draws, blank, blank, blank if defended else None)

    def _test(self, attack: str, strength: float, plan: Plan, defended: bool) -> TestOutcomes:
        images = self._findings.failures
        so_far = [f for f in images if f.attack == attack and f.strength <= strength]
        alone = [f for f in so_far if f.searched in (None, self._model) and f.target is None]
        drawn = [f for f in so_far if f.found_by == "draw" and f.strength == strength]
        seeds = range(plan.seed, plan.seed + plan.draws)
        unaware = [f for f in alone if f.found_by != "search"]
        return _shared(
            attack,
            strength,
            tuple(self._gravest([f for f in drawn if f.seed == s], "correct") for s in seeds),
            self._gravest(so_far, self.clean),
            self._gravest(alone, self.clean),
            self._gravest(unaware, self.clean) if defended else None,
        )

    def _gravest(self, images: list[FailingImage], otherwise: Outcome) -> Outcome:
        return min([*map(self._of_image, images), otherwise], key=_GRAVITY.__getitem__)

    def _of_image(self, image: FailingImage) -> Outcome:
        if (read := image.misreadings.get(self._model)) is None:
            return "doubtful" if self._model in image.doubts else "correct"
        return "unreadable" if image in self._dropped.images else self._of_reading(read.index)


def outcome_table(signs: list[Sign], model: int) -> pd.DataFrame:
    """One model's results: a row per image and test, and one per clean image.

    Each of the `CASES` has the share of its outcomes that are no failure. Beside it, as in
    `worst_doubtful`, is the share that were excused, and in `worst_unreadable` by reviewers.
    """
    rows: list[tuple[object, ...]] = []
    for sign in signs:
        result = sign.results[model]
        side = sign.box and max(sign.box[2] - sign.box[0], sign.box[3] - sign.box[1])
        about = (side, sign.id, sign.key, sign.group, result.index, result.label)
        clean = TestOutcomes(CLEAN, 0.0, (result.clean,), *[result.clean] * 3)
        rows += [(*about, t.attack, t.strength, *_shares(t)) for t in (clean, *result.tests)]
    names = ["side", "id", "key", "group", "class", "label", "attack", "strength"]
    return pd.DataFrame(rows, columns=names + [c + suffix for c in CASES for suffix in _COUNTED])


@cache
def _shares(test: TestOutcomes) -> list[float]:
    cases = (test.draws, [test.worst], [test.alone], [test.unaware])
    return [fmean(o in kinds for o in own) for own in cases for kinds in _COUNTED.values()]
