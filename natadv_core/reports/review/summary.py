"""Several people's answers, as a record for each question and kind of image."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from natadv_core.check.statistics import interval
from natadv_core.data.sample import Record
from natadv_core.io.reviews import SCALES, Answer
from natadv_core.metrics.agreement import agreement, mean_interval


def summarise(answers: Sequence[Answer]) -> Iterator[Record]:
    """Each question's kinds by name, and then `all` of them together."""
    for question in SCALES:
        asked = [answer for answer in answers if answer.question == question]
        for kind in sorted({answer.kind for answer in asked}):
            yield _row(kind, [answer for answer in asked if answer.kind == kind])
        if asked:
            yield _row("all", asked)


def _row(kind: str, answers: list[Answer]) -> Record:
    by_image = defaultdict[str, list[int]](list)
    for answer in answers:
        by_image[answer.fingerprint].append(answer.value)
    values = np.array([answer.value for answer in answers], float)
    equal, alpha = agreement(list(by_image.values()))
    return {
        "question": answers[0].question,
        "kind": kind,
        "images": len(by_image),
        "reviewers": len({answer.reviewer for answer in answers}),
        "answers": len(answers),
        "mean": _rounded(values.mean()),
        "sd": _rounded(values.std(ddof=1) if len(values) > 1 else None),
        "interval": _interval(answers),
        "agreement": _rounded(equal),
        "alpha": _rounded(alpha),
    }


def _interval(answers: list[Answer]) -> list[float] | None:
    values, signs = np.array([own.value for own in answers], float), [own.sign for own in answers]
    ends = list(mean_interval(values, signs, [answer.reviewer for answer in answers]) or ())
    if answers[0].question == "readable":  # near 0 and 1, the variance understates the doubt
        numbers = np.unique(signs, return_inverse=True)[1]
        ends += interval(np.bincount(numbers, values), np.bincount(numbers).astype(float))
    if not ends:
        return None
    scale = SCALES[answers[0].question].values()
    return [
        round(float(max(min(ends), min(scale))), 4),
        round(float(min(max(ends), max(scale))), 4),
    ]


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(float(value), 4)
