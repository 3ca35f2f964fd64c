"""Layered wear as a perturbation. A row of parameters is alpha, then a style."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats
from natadv_core.choices import USUAL_ALPHA, WEAR_KINDS
from natadv_core.data.sample import Record
from natadv_core.data.sign_image import SignImage
from natadv_core.errors import InputError
from natadv_core.models.wear_generator import WearGenerator
from natadv_core.perturbations.base import Legible, Painter, SearchSpace
from natadv_core.perturbations.wear.layers import EncodedSign
from natadv_core.perturbations.wear.repainting import RepaintedWear
from natadv_core.perturbations.wear.style import GRID

_KINDS = len(WEAR_KINDS)
_NONE, _VISIBLE, _FULL = -3.5, -0.1, 3.0  # logits of exposure
_THINNER, _THINNINGS = 0.5, [slice(1, _KINDS)] * 3 + [slice(0, _KINDS)] * 7  # fading is first
_CELLS = np.arange(GRID, dtype=np.float32)
# How often a search reaches for each kind: in a patch, and over the whole sign.
_PATCH_ODDS = np.array([0.5, 0.6, 0.3, 0.2, 3, 2, 1.6, 0.3])
_COAT_ODDS = np.array([2, 1, 0.1, 0.1, 0.05, 0.05, 1, 0.1])
# A patch's usual half height and half width, in cells. Films are broad, and dirt runs down.
_PATCH_RADII = np.array([[6, 6], [4, 2], [2, 2], [2, 2], [1.2, 1.2], [1.2, 1.1], [2, 1.1], [2, 2]])


@dataclass(frozen=True)
class Wear:
    """Layers of fading, rust, grime and the like, from natadv's own generator."""

    generator: WearGenerator
    strength: float
    """Alpha."""
    kinds: Sequence[str] = WEAR_KINDS
    like: Floats | None = None
    """A logit per kind, to use in place of random ones."""
    name = "wear"

    @property
    def allowed(self) -> Floats:
        return np.array([kind in self.kinds for kind in WEAR_KINDS], np.float32)

    def painter(self, sign: SignImage, rng: Generator) -> Painter:
        encoded, allowed = EncodedSign(self.generator, sign, rng), self.allowed
        return lambda rows: encoded.paint(rows[:, 1:], rows[:, :1] * allowed)

    def space(self, sign: SignImage) -> "WearSpace":
        return WearSpace(self, sign)


def make_wear(
    alpha: float,
    generator: WearGenerator,
    kinds: Sequence[str] | None = None,
    like: SignImage | None = None,
) -> Wear | RepaintedWear:
    """The perturbation that goes with the generator."""
    style = None if like is None else generator.style_of(like)
    if generator.arch == "layers":
        return Wear(generator, alpha, kinds or WEAR_KINDS, style)
    if kinds is not None:
        raise InputError(f"{generator.painter.path} has no layers to choose from; drop `kinds=`")
    return RepaintedWear(generator, alpha, style)


class WearSpace(SearchSpace):
    """Start from a clean sign; add a patch, take one away, or change a coat over the whole sign."""

    legibility_price = 0.8

    def __init__(self, wear: Wear, sign: SignImage) -> None:
        self._wear, odds = wear, np.array([_PATCH_ODDS, _COAT_ODDS])
        if wear.like is not None:  # keep to the kinds that the reference shows
            odds[:] = (1 + np.exp(-wear.like.clip(_NONE))) ** -3
        self._patch_odds, self._coat_odds = odds * wear.allowed
        self._cover = sign.centrality(GRID, spread=np.inf).ravel()
        self._places = sign.centrality(GRID, spread=0.25).ravel() + 0.3 * self._cover

    def draw(self, rng: Generator, legible: Legible | None = None) -> Floats:
        """M(z). Of the kinds allowed, the leading one is always strong enough to be seen.

        A style that would hide the symbol at the usual alpha is thinned, its coats before its
        fading. That does not depend on this alpha, so more of it still ages the same sign further.
        """
        wear = self._wear
        style = wear.generator.random_style(rng)
        leading = np.where(wear.allowed, style[:_KINDS], -np.inf).argmax()
        style[leading] = max(style[leading], _VISIBLE)
        if wear.like is not None:
            style[:_KINDS] = wear.like
        for thinning in _THINNINGS:
            if legible is None or legible(np.insert(style, 0, USUAL_ALPHA)):
                break
            style[thinning] -= _THINNER
        return np.insert(style, 0, wear.strength)

    def start(self, rng: Generator, count: int) -> Floats:
        levels = np.full(_KINDS, _NONE) if self._wear.like is None else self._wear.like
        first = np.r_[self._wear.strength, np.zeros(_KINDS), np.repeat(levels, GRID * GRID)]
        rows = self.vary(first.astype(np.float32), rng, count)
        if self._wear.like is not None:  # at full alpha, that wear alone may be under the floor
            rows[count // 2 :, 1 + _KINDS :] -= rng.uniform(0, 3, (count - count // 2, 1))
        return rows

    def vary(self, parameters: Floats, rng: Generator, count: int) -> Floats:
        grid = parameters[1 + _KINDS :].reshape(_KINDS, GRID, GRID)
        worn = (grid - _NONE).clip(0).ravel() ** 2
        move = rng.random(count)
        coat, erase = move < 0.1, (move > 0.75) & worn.any()
        kind = _choose(self._patch_odds, rng, count)
        kind = np.where(coat, _choose(self._coat_odds, rng, count), kind)
        cell = kind * GRID * GRID + _choose(self._places, rng, count)
        kind, *centre = np.unravel_index(
            np.where(erase, _choose(worn, rng, count), cell), grid.shape
        )
        before, level = grid[kind], np.where(erase, _NONE, rng.uniform(1, _FULL, count))
        dabs = _dabs(np.array(centre), _PATCH_RADII[kind].T, rng)
        patched = before + (level[:, None, None] - before) * dabs
        coated = (before + rng.normal(0.5, 2, (count, 1, 1))).clip(_NONE, _FULL)
        grids = np.repeat(grid[None], count, axis=0)
        grids[np.arange(count), kind] = np.where(coat[:, None, None], coated, patched)
        return np.hstack([np.tile(parameters[: 1 + _KINDS], (count, 1)), grids.reshape(count, -1)])

    def moved(self, parameters: Floats, moves: Floats) -> Floats:
        rows = np.tile(parameters, (len(moves), 1))
        rows[:, 1 + _KINDS :] = (rows + moves)[:, 1 + _KINDS :].clip(_NONE, _FULL)
        return rows

    def describe(self, parameters: Floats) -> Record:
        """`exposure` is each kind's mean over the sign, on the scale of alpha."""
        alpha, overall, grid = np.split(parameters.astype(float), [1, 1 + _KINDS])
        levels = alpha * (1 + np.tanh((overall[:, None] + grid.reshape(_KINDS, -1)) / 2)) / 2
        means = np.average(levels, 1, self._cover)
        exposure = dict(zip(WEAR_KINDS, means.round(3).tolist(), strict=True))
        return {
            "alpha": round(float(alpha[0]), 4),
            "exposure": {kind: exposure[kind] for kind in WEAR_KINDS if kind in self._wear.kinds},
        }


def _choose(odds: Floats, rng: Generator, count: int) -> Floats:
    totals = odds.cumsum(dtype=float)
    chosen = np.searchsorted(totals, rng.random(count) * totals[-1], side="right")
    return np.asarray(chosen % len(odds))


def _dabs(centres: Floats, radii: Floats, rng: Generator) -> Floats:
    """Ellipses on the grid, (count, GRID, GRID), for centres and radii of shape (2, count).

    Their wide skirts let the surface's own texture draw the edge, and scatter flecks around it.
    """
    centres = centres + rng.uniform(-0.5, 0.5, centres.shape)
    radii = radii * np.exp(rng.uniform(-0.95, 0.85, centres.shape))
    down, across = (_CELLS - centres[..., None]) / radii[..., None]
    return np.asarray((1.55 / (1 + down[:, :, None] ** 2 + across[:, None] ** 2) - 0.25).clip(0, 1))
