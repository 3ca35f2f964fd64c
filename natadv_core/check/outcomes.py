"""From a sign's findings to its outcome in each test, and from outcomes to a table."""

from collections.abc import Iterable, Iterator
from functools import cache

import pandas as pd

from natadv_core.check.findings import FailingImage, Findings
from natadv_core.check.report import Outcome, Sign, TestOutcomes
from natadv_core.check.settings import Plan
from natadv_core.models.scorer import Scorer

CLEAN = "none"
"""In the table, the attack of the clean image."""

_shared = cache(TestOutcomes)  # there are few different ones, and a check may have many signs


def outcomes(
    findings: Findings, model: int, scorer: Scorer, plan: Plan, *, defended: bool
) -> Iterator[TestOutcomes]:
    """The worst case holds only if nothing has fooled at that strength or a lower one."""
    tested, truth = {draws.attack for draws in findings.draws}, findings.truths[model]

    def first(
        failures: Iterable[FailingImage], otherwise: int = findings.clean[model].index
    ) -> Outcome:
        return scorer.outcome(
            truth, next((f.misreadings[model].index for f in failures), otherwise)
        )

    for attack, strength in plan.cells:
        if attack not in tested:
            blank: Outcome = "untested"
            yield _shared(
                attack, strength, (blank,) * plan.draws, blank, blank, blank if defended else None
            )
            continue
        so_far = [
            f
            for f in findings.failures
            if f.attack == attack and f.strength <= strength and model in f.misreadings
        ]
        alone = [f for f in so_far if f.searched in (None, model) and f.target is None]
        drawn = [f for f in so_far if f.found_by == "draw" and f.strength == strength]
        seeds = range(plan.seed, plan.seed + plan.draws)
        yield _shared(
            attack,
            strength,
            tuple(first([f for f in drawn if f.seed == seed], truth) for seed in seeds),
            first(so_far),
            first(alone),
            first([f for f in alone if f.found_by != "search"]) if defended else None,
        )


def outcome_table(signs: list[Sign], model: int) -> pd.DataFrame:
    """One model's results: a row per image and test, and one per clean image.

    `typical` is the share of draws read correctly. `worst`, `alone` and `unaware` are true where
    the sign held.
    """
    rows: list[tuple[object, ...]] = []
    for sign in signs:
        result = sign.results[model]
        side = sign.box and max(sign.box[2] - sign.box[0], sign.box[3] - sign.box[1])
        about = (side, sign.id, sign.key, sign.group, result.index, result.label)
        rows.append((*about, CLEAN, 0.0, *[result.clean == "correct"] * 4))
        for test in result.tests:
            typical = test.draws.count("correct") / len(test.draws)
            held = (outcome == "correct" for outcome in (test.worst, test.alone, test.unaware))
            rows.append((*about, test.attack, test.strength, typical, *held))
    about_names = ["side", "id", "key", "group", "class", "label", "attack", "strength"]
    table = pd.DataFrame(rows, columns=[*about_names, "typical", "worst", "alone", "unaware"])
    return table.astype(dict.fromkeys(("typical", "worst", "alone", "unaware"), float))
