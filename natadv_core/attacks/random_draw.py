"""A random draw of a perturbation, with no classifier involved."""

from dataclasses import dataclass

from natadv_core.arrays import Floats, Pixels
from natadv_core.attacks.instance import AttackInstance
from natadv_core.choices import LEGIBLE
from natadv_core.data.sample import Sample

_REDRAWS, _BISECTIONS, _JUDGED_SIDE = 16, 6, 256


@dataclass(frozen=True)
class Draw:
    """A sign under one random set of parameters."""

    instance: AttackInstance
    image: Pixels
    parameters: Floats
    strength: float
    """The one really applied."""
    first_try: bool = True
    """False if the floor on legibility turned down an earlier draw."""

    def result(self) -> Sample:
        return self.instance.result(self.image, self.parameters, {"queries": 0})


def random_draw(instance: AttackInstance, least: float | None = None) -> Draw:
    """A draw under the floor on legibility is made again. Only if none passes is one weakened.

    A floor of 0 also keeps the perturbation from tempering its draw. With `least`, the strength is
    drawn evenly between that and the perturbation's own.
    """
    floor = instance.legibility.floor
    renderer, scale = instance.renderer, _JUDGED_SIDE / max(instance.sign.size)
    small = renderer if scale > 0.5 else renderer.scaled(scale)
    rendered: dict[bytes, Pixels] = {}  # so that a row which was judged is not painted again

    def legibility(row: Floats) -> float:
        if (key := row.tobytes()) not in rendered:
            rendered[key] = small.render_one(row)
        return small.legibility(rendered[key])

    rng, rows = instance.rng("style"), list[Floats]()
    most = instance.perturbation.strength
    strength = None if least is None else instance.rng("strength").uniform(least, most)
    for _ in range(1 + _REDRAWS):
        row = instance.space.draw(rng, None if floor == 0 else lambda r: legibility(r) >= LEGIBLE)
        if strength is not None and strength < (drawn := instance.space.strength(row)):
            row = instance.space.weaken(row, strength / drawn)
        rows.append(row)
        if not floor or legibility(row) >= floor:
            image = rendered.get(row.tobytes()) if small is renderer else None
            image = renderer.render_one(row) if image is None else image
            if not floor or renderer.legibility(image) >= floor:
                return Draw(instance, image, row, instance.space.strength(row), len(rows) == 1)
    return _weakened(instance, max(rows, key=legibility))


def _weakened(instance: AttackInstance, row: Floats) -> Draw:
    """The strongest share of the row that passes the floor, by bisection."""
    space, low, high = instance.space, 0.0, 1.0
    best = Draw(instance, instance.sign.pixels, space.weaken(row, 0), 0, first_try=False)
    for _ in range(_BISECTIONS):
        milder = space.weaken(row, middle := (low + high) / 2)
        image = instance.renderer.render_one(milder)
        if instance.legibility.passes(instance.renderer.legibility(image)):
            low, best = (
                middle,
                Draw(instance, image, milder, space.strength(milder), first_try=False),
            )
        else:
            high = middle
    return best
