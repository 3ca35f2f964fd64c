"""From a sign's findings to its outcome in each test, and from outcomes to a table."""

from collections.abc import Iterator
from functools import cache

import pandas as pd

from natadv_core.check.findings import FailingImage, Findings
from natadv_core.check.report import Outcome, Sign, TestOutcomes
from natadv_core.check.settings import Plan

CLEAN = "none"
"""In the table, the attack of the clean image."""

_shared = cache(TestOutcomes)  # there are few different ones, and a check may have many signs


def outcomes(
    findings: Findings, model: int, plan: Plan, *, defended: bool
) -> Iterator[TestOutcomes]:
    """The worst case holds only if nothing has fooled at that strength or a lower one."""
    tested = {draws.attack for draws in findings.draws}

    def unless(failures: list[FailingImage]) -> Outcome:
        return "misread" if failures or findings.already_wrong[model] else "correct"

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
        misread = {f.seed for f in so_far if f.found_by == "draw" and f.strength == strength}
        seeds = range(plan.seed, plan.seed + plan.draws)
        yield _shared(
            attack,
            strength,
            tuple("misread" if seed in misread else "correct" for seed in seeds),
            unless(so_far),
            unless(alone),
            unless([f for f in alone if f.found_by != "search"]) if defended else None,
        )


def outcome_table(signs: list[Sign], model: int) -> pd.DataFrame:
    """One model's results: a row per image and test, and one per clean image.

    `typical` is the share of draws read correctly. `worst`, `alone` and `unaware` are true where
    the sign held.
    """
    rows: list[tuple[object, ...]] = []
    for sign in signs:
        result = sign.results[model]
        about = (sign.id, sign.key, sign.group, result.index, result.label)
        rows.append((*about, CLEAN, 0.0, *[result.clean == "correct"] * 4))
        for test in result.tests:
            typical = test.draws.count("correct") / len(test.draws)
            held = (outcome == "correct" for outcome in (test.worst, test.alone, test.unaware))
            rows.append((*about, test.attack, test.strength, typical, *held))
    about_names = ["id", "key", "group", "class", "label", "attack", "strength"]
    table = pd.DataFrame(rows, columns=[*about_names, "typical", "worst", "alone", "unaware"])
    return table.astype(dict.fromkeys(("typical", "worst", "alone", "unaware"), float))
