"""Layered wear as a perturbation. A row of parameters is alpha, then a style."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats
from natadv_core.choices import USUAL_ALPHA, WEAR_KINDS
from natadv_core.data.sample import Record
from natadv_core.data.sign_image import SignImage
from natadv_core.errors import InputError
from natadv_core.models.wear_generator import WearGenerator
from natadv_core.perturbations.base import Legible, Painter, SearchSpace
from natadv_core.perturbations.wear.ageing import NONE, NaturalLimits, least_fading
from natadv_core.perturbations.wear.layers import painter_of
from natadv_core.perturbations.wear.repainting import RepaintedWear
from natadv_core.perturbations.wear.style import GRID, STYLE_SIZE

_KINDS = len(WEAR_KINDS)
_VISIBLE = -0.1  # a logit of exposure
_THINNER, _THINNINGS = 0.5, [slice(1, _KINDS)] * 3 + [slice(0, _KINDS)] * 7  # fading is first
_CELLS, _RAMP = np.arange(GRID, dtype=np.float32), np.linspace(-1, 1, GRID, dtype=np.float32)
# How often a search reaches for each kind: in a patch, and over the whole sign.
_PATCH_ODDS = np.array([0.2, 2, 0.1, 0.1, 2.2, 0.8, 3, 0.03])
_COAT_ODDS = np.array([2, 2, 0.3, 0.3, 0.2, 0.2, 1.5, 0.05])
_COATS, _SLOPES, _ERASURES = 0.1, 0.04, 0.16  # shares of the moves. The rest add a patch.
# A patch's usual half height and half width, in cells. Fading is broad, and films run down.
_PATCH_RADII = np.array([[7, 7], [2, 1.4], [3, 3], [2, 3], [1.2, 1.2], [3, 2], [1.9, 1.1], [3, 3]])
# A patch of one kind clears those that would cancel it: pale ones and dirt undo each other.
_RIVALS = {"chalk": ["grime"], "peel": ["grime"], "grime": ["chalk", "peel"]}
_CLEARS = np.array([[b in _RIVALS.get(a, []) for b in WEAR_KINDS] for a in WEAR_KINDS])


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

    @cached_property
    def allowed(self) -> Floats:
        return np.array([kind in self.kinds for kind in WEAR_KINDS], np.float32)

    def painter(self, sign: SignImage, rng: Generator) -> Painter:
        paint, allowed = painter_of(self.generator, sign, rng), self.allowed
        return lambda rows: paint(rows[:, 1:], rows[:, :1] * allowed)

    def space(self, sign: SignImage) -> WearSpace:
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
    """Start from the generator's own styles. Then add a patch, take one away, or change a coat over
    the whole sign, evenly or toward one side. Every step ends in wear that nature could have made.
    """

    legibility_price = 0.8

    def __init__(self, wear: Wear, sign: SignImage) -> None:
        self._wear, odds = wear, np.array([_PATCH_ODDS, _COAT_ODDS])
        if wear.like is not None:  # keep to the kinds that the reference shows
            odds[:] = (1 + np.exp(-wear.like.clip(NONE))) ** -3
        self._patch_odds, self._coat_odds = odds * wear.allowed
        self._sign, self._limits = sign, NaturalLimits(wear.strength, wear.allowed)

    @cached_property
    def _cover(self) -> Floats:
        return self._sign.centrality(GRID, spread=np.inf).ravel()

    @cached_property
    def _places(self) -> Floats:
        return np.asarray(self._sign.centrality(GRID, spread=0.25).ravel() + 0.8 * self._cover)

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
        else:
            style[0] = max(style[0], least_fading(style[:_KINDS], wear.allowed))
        for thinning in _THINNINGS:
            if legible is None or legible(_row(USUAL_ALPHA, style)):
                break
            style[thinning] -= _THINNER
        return _row(wear.strength, style)

    def start(self, rng: Generator, count: int) -> Floats:
        """Random styles, half of them thinned, since at full alpha one may be under the floor."""
        logits = _logits(np.array([self.draw(rng) for _ in range(count)]))
        logits[count // 2 :] -= rng.uniform(0, 2, (count - count // 2, 1, 1, 1))
        return self._rows(self._wear.strength, logits)

    def vary(self, parameters: Floats, rng: Generator, count: int) -> Floats:
        logits = np.repeat(_logits(parameters[None]), count, axis=0)
        logits = self._stepped(logits, rng)
        if count > 1:  # half go two moves far
            self._stepped(logits[count // 2 :], rng)
        return self._rows(parameters[0], logits)

    def moved(self, parameters: Floats, moves: Floats) -> Floats:
        return self._rows(parameters[0], _logits(parameters + moves))

    def _stepped(self, logits: Floats, rng: Generator) -> Floats:
        """One random move on each style, in place. A cell is erased where the first is worn."""
        count, move = len(logits), rng.random(len(logits))
        coat, slope, erase = move < _COATS + _SLOPES, move < _SLOPES, move > 1 - _ERASURES
        above = logits[0] - logits[0].min(axis=(1, 2), keepdims=True) + 1e-3
        worn = above**2 * self._patch_odds[:, None, None]
        kind = _choose(self._patch_odds, rng, count)
        kind = np.where(coat, _choose(self._coat_odds, rng, count), kind)
        cell = kind * GRID * GRID + _choose(self._places, rng, count)
        cell = np.where(erase, _choose(worn.ravel(), rng, count), cell)
        kind, *centre = np.unravel_index(cell, worn.shape)
        before = logits[np.arange(count), kind]
        level = np.where(erase, NONE, self._limits.ceilings[kind] + rng.uniform(-0.3, 1.3, count))
        dabs = _dabs(np.array(centre), _PATCH_RADII[kind].T, rng)
        patched = before + (level[:, None, None] - before) * dabs
        shift, down, across = rng.normal(0, 1, (3, count, 1, 1))
        tilt = down * _RAMP[:, None] + across * _RAMP
        coated = before + np.where(slope[:, None, None], tilt, 0.2 + 1.2 * shift)
        cleared = _CLEARS[kind] * ~(coat | erase)[:, None]
        which, rival = cleared.nonzero()
        logits[which, rival] += (NONE - logits[which, rival]) * dabs[which]
        logits[np.arange(count), kind] = np.where(coat[:, None, None], coated, patched)
        return logits

    def _rows(self, alpha: float, logits: Floats) -> Floats:
        rows = np.zeros((len(logits), 1 + STYLE_SIZE), np.float32)
        natural = self._limits.nearest(logits)
        rows[:, 0], rows[:, 1 + _KINDS :] = alpha, natural.reshape(len(logits), STYLE_SIZE - _KINDS)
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


def _row(alpha: float, style: Floats) -> Floats:
    return np.concatenate([(alpha,), style], dtype=np.float32)


def _logits(rows: Floats) -> Floats:
    """Each kind's logit in each cell: (count, kinds, GRID, GRID)."""
    grids = rows[:, 1 + _KINDS :].reshape(-1, _KINDS, GRID, GRID)
    return np.asarray(grids + rows[:, 1 : 1 + _KINDS, None, None])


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
