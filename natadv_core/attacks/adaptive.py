"""natadv's own search. It knows a perturbation only by its moves and by how candidates look.

Each round varies the best candidate so far, sketches the variations, and spends queries on the
few that a surrogate of the classifier finds most promising.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from natadv_core.arrays import Floats, Mask
from natadv_core.attacks.notebook import Entry, Notebook
from natadv_core.attacks.referee import Referee, Trial
from natadv_core.attacks.sketch import Sketcher, Sketches
from natadv_core.attacks.surrogate import distances, hoped_margins

Effort = Literal["first", "smaller", "least"]
"""Stop at the first misreading, shrink it while that comes easily, or shrink it to the end."""

_Pick: TypeAlias = tuple[Sketches, int]

_PROPOSALS, _QUERIES_PER_ROUND = 16, 2
_OPTIMISM = 2.5
# The price, in clean margins, of a whole unit of SSIM. It falls as the queries go by, so an easy
# sign is fooled gently and a hard one is still fooled.
_DAMAGE_PRICE, _PATIENCE = 2.0, 150
_ROAM_STEPS, _RESTART_ODDS = 3, 0.05
_IDLE_ROUNDS = 25  # with nothing worth a query, before giving up
_CANDIDATES_PER_STEP, _FIRST_STEP, _LAST_STEP = 30, 0.24, 0.03


@dataclass(frozen=True)
class _Limit:
    strength: float = np.inf
    damage: float = np.inf


class AdaptiveSearch:
    def __init__(self, referee: Referee) -> None:
        self._referee, self._moves = referee, referee.subject.moves
        self._rng = referee.subject.rng("search")
        self._sketch = Sketcher(referee.working)
        self._notes = Notebook(referee, self._sketch.blank)

    def run(self, effort: Effort, start: Floats | None = None) -> Trial | None:
        best = None if start is None else self._notes.query(self._sketch(start[None]), 0)
        # A smaller copy's best still has to be confirmed if the sign holds, so a query is kept.
        best = best or self._descend(_Limit(), self._referee.remaining - 1)
        if best is None:
            return min((e.trial for e in self._notes.entries), key=lambda t: t.margin, default=None)
        step = _FIRST_STEP
        while effort != "first" and step >= _LAST_STEP and self._referee.room > 0:
            weaker, spent = self._moves.weaken(best.row, 1 - step), self._referee.queries
            limit = _Limit(self._moves.strength(weaker), best.damage)
            if limit.strength >= best.strength:
                break
            found = self._notes.query(self._sketch(weaker[None]), 0)
            if found := found or self._descend(limit, _CANDIDATES_PER_STEP * self._referee.cost):
                best = found
            elif effort == "smaller" or step > _LAST_STEP or self._referee.queries == spent:
                step /= 2
        return best.trial

    def _descend(self, limit: _Limit, queries: int) -> Entry | None:
        """Search within the limit until a misreading is confirmed, or the queries are spent."""
        referee, idle = self._referee, 0
        stop = referee.queries + min(queries, referee.remaining)
        while referee.queries < stop and referee.room > 0 and idle < _IDLE_ROUNDS:
            spent, blind = referee.queries, self._notes.entries and self._unmoved().all()
            for sketches, index in (self._roam() if blind else self._climb(limit))[: stop - spent]:
                if found := self._notes.query(sketches, index):
                    return found
            idle = idle + 1 if referee.queries == spent else 0
        return None

    def _unmoved(self) -> Mask:
        """Which entries scored exactly as the clean image did, as most do on a saturated model."""
        margins = self._notes.facts[:, 0]
        return np.asarray(abs(margins[1:] - margins[0]) < 1e-6)

    def _climb(self, limit: _Limit) -> list[_Pick]:
        """The most promising variations of the best candidate."""
        notes, leader = self._notes, self._leader(limit)
        if not len(rows := self._propose(leader, limit)):
            return []
        sketches = self._sketch(rows)
        around = self._sketch.blank if leader is None else leader.features
        legibility = sketches.legibility + (0 if leader is None else leader.sketch_error)
        cost = hoped_margins(notes.features, notes.leads, around, sketches.features, _OPTIMISM)
        cost += self._penalty(legibility, sketches.damage)
        unchanged = np.square(sketches.features - around).sum(axis=1) < 1e-7
        cost[unchanged | (legibility < notes.floor) | (sketches.damage >= limit.damage)] = np.inf
        ranked = np.argsort(cost, kind="stable")[:_QUERIES_PER_ROUND].tolist()
        return [(sketches, index) for index in ranked if np.isfinite(cost[index])]

    def _roam(self) -> list[_Pick]:
        """While the scores say nothing, walk as far as possible from all that has been tried."""
        latest, picks = self._notes.entries[-1], list[_Pick]()
        row = latest.row
        if self._rng.random() < _RESTART_ODDS:
            row = self._moves.start(self._rng, 1)[0]
        for _ in range(_ROAM_STEPS):
            if len(rows := self._moves.vary(row, self._rng, _PROPOSALS // 2)):
                sketches = self._sketch(rows)
                apart = distances(sketches.features, self._notes.features)
                novelty = apart.min(axis=1) + 0.5 * apart[:, 0]
                novelty[sketches.legibility + latest.sketch_error < self._notes.floor] = -np.inf
                if np.isfinite(novelty[index := int(novelty.argmax())]):
                    row, picks = rows[index], [(sketches, index)]
        return picks

    def _leader(self, limit: _Limit) -> Entry | None:
        margin, strength, damage, legibility = self._notes.facts[1:].T
        cost = np.where(self._unmoved(), 1e9, margin + self._penalty(legibility, damage))
        cost[(strength > limit.strength) | (damage >= limit.damage)] = np.inf
        return self._notes.entries[int(cost.argmin())] if np.isfinite(cost).any() else None

    def _propose(self, leader: Entry | None, limit: _Limit) -> Floats:
        if leader is None:
            rows = self._moves.start(self._rng, _PROPOSALS)
        else:
            rows = self._moves.vary(leader.row, self._rng, _PROPOSALS)
        if limit.strength == np.inf:
            return rows
        for row in rows:
            if (excess := self._moves.strength(row) / limit.strength) > 1:
                row[:] = self._moves.weaken(row, 0.9999 / excess)
        return np.asarray(rows[[self._moves.strength(row) <= limit.strength for row in rows]])

    def _penalty(self, legibility: Floats, damage: Floats) -> Floats:
        price = _DAMAGE_PRICE * np.exp(-self._referee.queries / _PATIENCE)
        shares = self._moves.legibility_price * (1 - legibility) + price * damage
        return np.asarray(self._referee.clean.margin * shares)
