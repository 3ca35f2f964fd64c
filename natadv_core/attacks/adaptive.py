"""natadv's own search. It knows a perturbation only by its moves and by how candidates look.

Each round varies the best candidate so far, sketches the variations, and spends queries on the
few that a surrogate of the classifier finds most promising.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from natadv_core.arrays import Floats
from natadv_core.attacks.referee import Referee, Trial
from natadv_core.attacks.sketch import Sketcher, Sketches
from natadv_core.attacks.surrogate import hoped_margins

Effort = Literal["first", "smaller", "least"]
"""Stop at the first misreading, shrink it while that comes easily, or shrink it to the end."""

_PROPOSALS, _QUERIES_PER_ROUND = 16, 2
_OPTIMISM = 2.5
# Prices, in clean margins, of a whole unit of legibility and of SSIM. SSIM gets cheaper as the
# queries go by, so an easy sign is fooled gently and a hard one is still fooled.
_LEGIBILITY_PRICE, _DAMAGE_PRICE, _PATIENCE = 0.8, 2.0, 150
_IDLE_ROUNDS = 25  # with nothing worth a query, before giving up
_QUERIES_PER_STEP, _FIRST_STEP, _LAST_STEP = 30, 0.24, 0.03


@dataclass(frozen=True)
class _Limit:
    strength: float = np.inf
    damage: float = np.inf


@dataclass(frozen=True)
class _Seen:
    trial: Trial
    row: Floats
    strength: float
    damage: float
    legibility: float
    sketch_error: float
    """The trial's legibility less its sketch's."""


class AdaptiveSearch:
    def __init__(self, referee: Referee) -> None:
        self._referee, self._moves = referee, referee.subject.moves
        self._rng = referee.subject.rng("search")
        self._sketch = Sketcher(referee.working)
        self._seen: list[_Seen] = []
        self._features = self._sketch.blank[None]  # the clean image, then a row per seen
        self._leads = referee.leads(referee.clean.scores[None])
        # What a smaller copy must reach for the full photo to pass. Failed confirmations move them.
        self._goal, self._floor = 0.0, referee.rules.floor or -np.inf

    def run(self, effort: Effort) -> Trial | None:
        best = self._descend(None, _Limit(), self._referee.remaining)
        if best is None:
            return min((seen.trial for seen in self._seen), key=lambda t: t.margin, default=None)
        step = _FIRST_STEP
        while effort != "first" and step >= _LAST_STEP:
            weaker, spent = self._moves.weaken(best.row, 1 - step), self._referee.queries
            limit = _Limit(self._moves.strength(weaker), best.damage)
            if limit.strength >= best.strength or self._referee.remaining < 2:
                break
            if found := self._descend(weaker, limit, _QUERIES_PER_STEP):
                best = found
            elif effort == "smaller" or step > _LAST_STEP or self._referee.queries == spent:
                step /= 2
        return best.trial

    def _descend(self, first: Floats | None, limit: _Limit, queries: int) -> _Seen | None:
        """Search within the limit until a misreading is confirmed, or the queries are spent."""
        referee, idle = self._referee, 0
        stop = referee.queries + min(queries, referee.remaining)
        while referee.queries < stop and idle < _IDLE_ROUNDS:
            spent, leader = referee.queries, self._leader(limit)
            rows = self._propose(leader, limit) if first is None else first[None]
            if len(rows):
                sketches = self._sketch(rows)
                chosen = self._choose(sketches, leader, limit) if first is None else [0]
                for index in chosen:
                    seen = self._try(rows[index], sketches, index)
                    if seen and seen.damage < limit.damage and (final := self._confirm(seen)):
                        return replace(seen, trial=final)
            first, idle = None, idle + 1 if referee.queries == spent else 0
        return None

    def _leader(self, limit: _Limit) -> int | None:
        """The index of the candidate to vary next."""
        if not self._seen:
            return None
        strength, damage, legibility = np.array(
            [(seen.strength, seen.damage, seen.legibility) for seen in self._seen]
        ).T
        margins = self._leads[1:].min(axis=1)
        cost = margins + self._penalty(legibility, damage)
        # A saturated model answers every mild candidate alike. Any other answer is a foothold;
        # until there is one, damage has to build up.
        plateau = margins == self._referee.clean.margin
        cost = np.where(plateau, 1e9 * (2 - damage - legibility), cost)
        cost[(strength > limit.strength) | (damage >= limit.damage)] = np.inf
        return int(cost.argmin()) if np.isfinite(cost.min()) else None

    def _propose(self, leader: int | None, limit: _Limit) -> Floats:
        if leader is None:
            rows = self._moves.start(self._rng, _PROPOSALS)
        else:
            rows = self._moves.vary(self._seen[leader].row, self._rng, _PROPOSALS)
        for row in rows if limit.strength < np.inf else ():
            if (excess := self._moves.strength(row) / limit.strength) > 1:
                row[:] = self._moves.weaken(row, 0.9999 / excess)
        return rows

    def _choose(self, sketches: Sketches, leader: int | None, limit: _Limit) -> list[int]:
        around = self._features[0 if leader is None else leader + 1]
        error = 0 if leader is None else self._seen[leader].sketch_error
        legibility = sketches.legibility + error
        cost = hoped_margins(self._features, self._leads, around, sketches.features, _OPTIMISM)
        cost += self._penalty(legibility, sketches.damage)
        unchanged = np.square(sketches.features - around).sum(axis=1) < 1e-7
        cost[unchanged | (legibility < self._floor) | (sketches.damage >= limit.damage)] = np.inf
        ranked = np.argsort(cost, kind="stable")[:_QUERIES_PER_ROUND].tolist()
        return [index for index in ranked if np.isfinite(cost[index])]

    def _penalty(self, legibility: Floats, damage: Floats) -> Floats:
        price = _DAMAGE_PRICE * np.exp(-self._referee.queries / _PATIENCE)
        shares = _LEGIBILITY_PRICE * (1 - legibility) + price * damage
        return np.asarray(self._referee.clean.margin * shares)

    def _try(self, row: Floats, sketches: Sketches, index: int) -> _Seen | None:
        """Spend a query, and learn from it. The result is kept whole only by the caller."""
        trials = self._referee.probe(row[None])
        if not trials:
            return None
        (trial,), sketched = trials, float(sketches.legibility[index])
        legibility = sketched if trial.legibility is None else trial.legibility
        strength, damage = self._moves.strength(row), float(sketches.damage[index])
        seen = _Seen(trial, row, strength, damage, legibility, legibility - sketched)
        self._seen.append(replace(seen, trial=replace(trial, image=None)))
        self._features = np.concatenate([self._features, sketches.features[[index]]])
        self._leads = np.concatenate([self._leads, self._referee.leads(trial.scores[None])])
        return seen

    def _confirm(self, seen: _Seen) -> Trial | None:
        if (
            not seen.trial.misread
            or seen.trial.margin > self._goal
            or seen.legibility < self._floor
        ):
            return None
        final = self._referee.confirm(seen.trial)
        if final is None:
            self._floor = seen.legibility + 0.005
        elif not final.misread:
            self._goal = seen.trial.margin - final.margin - 0.03 * self._referee.clean.margin
        return final if final and final.misread else None
