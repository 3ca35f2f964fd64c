"""A random draw of a perturbation, with no classifier involved."""

from dataclasses import dataclass

from natadv_core.arrays import Floats, Pixels
from natadv_core.attacks.stage import Subject
from natadv_core.choices import LEGIBLE

_REDRAWS, _BISECTIONS, _JUDGED_SIDE = 16, 6, 256


@dataclass(frozen=True)
class Draw:
    """A sign under one random set of parameters."""

    image: Pixels
    parameters: Floats
    strength: float
    """The one really applied."""
    first_try: bool = True
    """False if the floor on legibility turned down an earlier draw."""


def by_chance(subject: Subject, floor: float | None = None) -> Draw:
    """A draw under the floor on legibility is made again. Only if none passes is one weakened.

    A floor of 0 also keeps the perturbation from tempering its draw.
    """
    stage, scale = subject.stage, _JUDGED_SIDE / max(subject.scene.size)
    small = stage if scale > 0.5 else stage.scaled(scale)
    rendered: dict[bytes, Pixels] = {}  # so that a row which was judged is not painted again

    def legibility(row: Floats) -> float:
        if (key := row.tobytes()) not in rendered:
            rendered[key] = small.render_one(row)
        return small.scene.legibility(rendered[key])

    rng, rows = subject.rng("style"), list[Floats]()
    for _ in range(1 + _REDRAWS):
        row = subject.moves.draw(rng, None if floor == 0 else lambda r: legibility(r) >= LEGIBLE)
        rows.append(row)
        if not floor or legibility(row) >= floor:
            image = rendered.get(row.tobytes()) if small is stage else None
            image = stage.render_one(row) if image is None else image
            if not floor or subject.scene.legibility(image) >= floor:
                return Draw(image, row, subject.moves.strength(row), len(rows) == 1)
    return _weakened(subject, max(rows, key=legibility), floor or 0)


def _weakened(subject: Subject, row: Floats, floor: float) -> Draw:
    """The strongest share of the row that passes the floor, by bisection."""
    moves, low, high = subject.moves, 0.0, 1.0
    best = Draw(subject.sample.pixels, moves.weaken(row, 0), 0, first_try=False)
    for _ in range(_BISECTIONS):
        milder = moves.weaken(row, middle := (low + high) / 2)
        if subject.scene.legibility(image := subject.stage.render_one(milder)) >= floor:
            low, best = middle, Draw(image, milder, moves.strength(milder), first_try=False)
        else:
            high = middle
    return best
