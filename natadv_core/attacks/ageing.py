"""Random wear, with no classifier involved."""

from natadv_core.attacks.stage import Subject
from natadv_core.perturbations.wear.perturbation import Wear
from natadv_core.sample import Sample

_BISECTIONS = 6


def age(subject: Subject, wear: Wear, floor: float | None = None) -> Sample:
    """Draw one style. With a floor on legibility, alpha is lowered until the sign passes it."""
    stage, drawn = subject.stage, wear.draw(subject.rng("style"), 1)[0]
    row, image = drawn, stage.render_one(drawn)
    if floor is not None and stage.legibility(image) < floor:
        low, high = 0.0, 1.0
        row, image = subject.moves.weaken(drawn, 0), subject.sample.pixels
        for _ in range(_BISECTIONS):
            milder = subject.moves.weaken(drawn, middle := (low + high) / 2)
            if stage.legibility(attempt := stage.render_one(milder)) >= floor:
                low, row, image = middle, milder, attempt
            else:
                high = middle
    return subject.result(image, row, {"queries": 0})
