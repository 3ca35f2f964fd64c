"""A random draw of a perturbation, with no classifier involved."""

from natadv_core.arrays import Floats, Pixels
from natadv_core.attacks.stage import Subject

_BISECTIONS = 6


def by_chance(subject: Subject, floor: float | None = None) -> tuple[Pixels, Floats]:
    """The image and its parameters. With a floor on legibility, it is weakened until it passes."""
    stage, legibility = subject.stage, subject.scene.legibility
    drawn = subject.moves.draw(subject.rng("style"))
    image, row = stage.render_one(drawn), drawn
    if floor is not None and legibility(image) < floor:
        low, high = 0.0, 1.0
        image, row = subject.sample.pixels, subject.moves.weaken(drawn, 0)
        for _ in range(_BISECTIONS):
            milder = subject.moves.weaken(drawn, middle := (low + high) / 2)
            if legibility(attempt := stage.render_one(milder)) >= floor:
                low, image, row = middle, attempt, milder
            else:
                high = middle
    return image, row
