"""How well a misreading holds when the sign is seen anew (the wear paper's IV-I and V-E)."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice

import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.attacks.goal import Goal
from natadv_core.attacks.instance import AttackInstance
from natadv_core.choices import MAX_SEVERITY
from natadv_core.data.sample import Record, Sample
from natadv_core.data.sign_image import SignImage
from natadv_core.errors import InputError
from natadv_core.imaging.codecs import decode_image
from natadv_core.models.scorer import Scorer
from natadv_core.perturbations.registry import REGISTRY, USUAL_WEATHER
from natadv_core.perturbations.views import View, seen_from

_BATCH, _WEATHER_SIDE = 64, 448


def survival(sample: Sample, classifier: Scorer, views: int, seed: int) -> Record:
    """Shares of misreadings: in views, in the original's views, and over each weather's severities.

    After a targeted attack, only the target counts.
    """
    classifier, sample = classifier.within(sample, whole_frame=False), sample.cropped()
    original = decode_image(sample.original)[0] if sample.original else None
    goal = _goal(sample, original, classifier)

    def share(images: Iterable[Pixels], score: Callable[..., Floats] = classifier.score) -> float:
        stream, verdicts = iter(images), list[bool]()
        while len(scores := score(islice(stream, _BATCH))):
            verdicts += goal.met(scores).tolist()
        return round(float(np.mean(verdicts)), 4)

    drawn = View.draw(sample.rng(seed, "survival"), views)
    record: Record = {
        "misread": bool(share([sample.pixels])) and (original is None or not share([original])),
        "views": share(seen_from(drawn, sample.pixels), classifier.score_views),
        "clean_views": None
        if original is None
        else share(seen_from(drawn, original), classifier.score_views),
    }
    sign = SignImage.whole(sample.pixels)
    sign = sign.scaled(min(1, _WEATHER_SIDE / max(sign.size)))
    for kind in USUAL_WEATHER:
        instance = AttackInstance(sample, sign, REGISTRY[kind].build(MAX_SEVERITY), seed)
        rows = np.tile(instance.space.draw(instance.rng("survival")), (MAX_SEVERITY, 1))
        rows[:, 0] = np.arange(MAX_SEVERITY) + 1
        record[kind] = share(instance.renderer.render(rows))
    return record


def _goal(sample: Sample, original: Pixels | None, classifier: Scorer) -> Goal:
    if (truth := classifier.truth(sample)) is None:
        if original is None:
            raise InputError("its true class is unknown; pass `label=`, or pipe it from an attack")
        truth = int(classifier.score([original]).argmax())
    attack = sample.record.get("attack")
    target = attack.get("target") if isinstance(attack, dict) else None
    return Goal.of(classifier, truth, None if target is None else str(target))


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
