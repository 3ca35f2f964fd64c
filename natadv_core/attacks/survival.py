"""How well a misreading holds when the sign is seen anew (the wear paper's IV-I and V-E)."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import get_args

import numpy as np

from natadv_core.arrays import Pixels
from natadv_core.attacks.goal import Goal
from natadv_core.attacks.stage import Subject, seeded
from natadv_core.choices import MAX_SEVERITY, WeatherKind
from natadv_core.classifiers.scorer import Scorer
from natadv_core.errors import InputError
from natadv_core.perturbations.scene import Scene
from natadv_core.perturbations.views import View, seen_from
from natadv_core.perturbations.weather import Weather
from natadv_core.sample import Record, Sample
from natadv_core.streams.images import decode_image

_BATCH, _WEATHER_SIDE = 64, 448


def survival(sample: Sample, classifier: Scorer, views: int, seed: int) -> Record:
    """Shares of misreadings: in views, in the original's views, and over each weather's severities.

    After a targeted attack, only the target counts.
    """
    original = decode_image(sample.original)[0] if sample.original else None
    goal = _goal(sample, original, classifier)

    def share(images: Iterable[Pixels]) -> float:
        stream, verdicts = iter(images), list[bool]()
        while len(scores := classifier.score(islice(stream, _BATCH))):
            verdicts += goal.met(scores).tolist()
        return round(float(np.mean(verdicts)), 4)

    drawn = View.draw(seeded(sample, seed, "survival"), views)
    record: Record = {
        "misread": bool(share([sample.pixels])) and (original is None or not share([original])),
        "views": share(seen_from(drawn, sample.pixels)),
        "clean_views": None if original is None else share(seen_from(drawn, original)),
    }
    scene = Scene.whole(sample.pixels)
    scene = scene.scaled(min(1, _WEATHER_SIDE / max(scene.size)))
    for kind in get_args(WeatherKind):
        subject = Subject(sample, scene, Weather(MAX_SEVERITY, kind), seed)
        rows = np.tile(subject.moves.draw(subject.rng("survival")), (MAX_SEVERITY, 1))
        rows[:, 0] = np.arange(MAX_SEVERITY) + 1
        record[kind] = share(subject.stage.render(rows))
    return record


def _goal(sample: Sample, original: Pixels | None, classifier: Scorer) -> Goal:
    if (truth := classifier.truth(sample)) is None:
        if original is None:
            raise InputError("its true class is unknown; pass --label, or pipe it from an attack")
        truth = int(classifier.score([original]).argmax())
    attack = sample.record.get("attack")
    target = attack.get("target") if isinstance(attack, dict) else None
    return Goal(truth, None if target is None else classifier.classes.index(str(target)))


def mean_survival(records: Iterable[Record]) -> Record:
    """Over the images that are misread as they are, though not when clean."""
    images, misread, totals, counts = 0, 0, dict[str, float](), Counter[str]()
    for record in records:
        images, misread = images + 1, misread + record["misread"]
        for name, value in record.items() if record["misread"] else ():
            if name != "misread" and value is not None:
                totals[name], counts[name] = totals.get(name, 0) + value, counts[name] + 1
    means = {name: round(total / counts[name], 4) for name, total in totals.items()}
    return {"images": images, "misread": misread} | means
