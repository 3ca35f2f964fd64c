"""A random draw of a perturbation, with no classifier involved."""

from natadv_core.arrays import Floats, Pixels
from natadv_core.attacks.stage import Subject
from natadv_core.choices import LEGIBLE

_BISECTIONS, _JUDGED_SIDE = 6, 256


def by_chance(subject: Subject, floor: float | None = None) -> tuple[Pixels, Floats]:
    """The image and its parameters. With a floor on legibility, it is weakened until it passes.

    A floor of 0 also keeps the perturbation from tempering its draw.
    """
    stage, legibility = subject.stage, subject.scene.legibility
    judged: dict[bytes, Pixels] = {}  # at the usual strength, the row drawn is one of these

    def legible(row: Floats) -> bool:
        scale = _JUDGED_SIDE / max(subject.scene.size)
        small = stage if scale > 0.5 else stage.scaled(scale)
        image = small.render_one(row)
        if small is stage:
            judged[row.tobytes()] = image
        return small.scene.legibility(image) >= LEGIBLE

    drawn = subject.moves.draw(subject.rng("style"), None if floor == 0 else legible)
    image, row = judged.get(drawn.tobytes()), drawn
    if image is None:
        image = stage.render_one(drawn)
    if floor and legibility(image) < floor:
        low, high = 0.0, 1.0
        image, row = subject.sample.pixels, subject.moves.weaken(drawn, 0)
        for _ in range(_BISECTIONS):
            milder = subject.moves.weaken(drawn, middle := (low + high) / 2)
            if legibility(attempt := stage.render_one(milder)) >= floor:
                low, image, row = middle, attempt, milder
            else:
                high = middle
    return image, row
