"""natadv's own search. It knows a perturbation only by its search space and by how candidates look.

Each round varies the best candidate so far, previews the variations, and spends queries on the
few that a surrogate of the classifier finds most promising.
"""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from natadv_core.arrays import Floats, Mask
from natadv_core.attacks.adaptive.history import Observation, SearchHistory
from natadv_core.attacks.adaptive.previews import Previewer, Previews
from natadv_core.attacks.adaptive.recombination import Additive, Recombiner
from natadv_core.attacks.adaptive.surrogate import distances, hoped_leads
from natadv_core.attacks.oracle import Oracle, Trial

Effort = Literal["first", "smaller", "least"]
"""Stop at the first misreading, shrink it while that comes easily, or shrink it to the end."""

type _Pick = tuple[Previews, list[int]]
"""Candidates to be scored together."""

_PROPOSALS, _QUERIES_PER_ROUND = 16, 2
_OPTIMISM = 2.5
# The price, in clean margins, of a whole unit of SSIM. It falls as the queries go by, so an easy
# sign is fooled gently and a hard one is still fooled. A budget under the patience would end before
# the price had fallen, so each query that it lacks counts as several that were spent.
_DAMAGE_PRICE, _PATIENCE, _LACKING_QUERY = 2.0, 150, 4
_DOUBT_PRICE, _REFUSAL_PRICE = 0.1, 0.5  # in clean margins
_ROAM_STEPS, _RESTART_ODDS = 3, 0.05
_IDLE_ROUNDS = 25  # with nothing worth a query, before giving up
_STALLED_PASSES, _LEAST_GAIN = 8, 1.15  # a ratio of margins
_STALLED_QUERIES = (20, 100)  # at least: in the first start, and in later ones
# A detector is often equally sure of a clean sign and a lightly worn one, so that prices alone keep
# a search from heavy wear. Its later starts take these in turn: a factor on the price of
# legibility, and the price of SSIM, which is negative where damage is sought.
_LATER_STARTS = ((0, -0.5), (3, 0), (0.3, -1))
_CANDIDATES_PER_STEP, _FIRST_STEP, _LAST_STEP = 30, 0.24, 0.03


@dataclass(frozen=True)
class _Limit:
    strength: float = np.inf
    damage: float = np.inf


class AdaptiveSearch:
    """One search on one sign."""

    def __init__(self, oracle: Oracle) -> None:
        self._oracle, self._space = oracle, oracle.instance.space
        self._rng = oracle.instance.rng("search")
        self._preview = Previewer(oracle.working, judged=oracle.constraints.judged)
        self._likenesses = oracle.likenesses[oracle.goal.rivals(len(oracle.likenesses))]
        self._history = SearchHistory(oracle, self._preview.blank)
        self._recombiner = Recombiner(self._rng)
        self._starts = [0]
        """For each start of the search, how many observations came before it."""

    def run(self, effort: Effort, start: Floats | None = None) -> Trial | None:
        best = None if start is None else self._history.query(self._preview(start[None]), [0])
        # A smaller copy's best still has to be confirmed if the sign holds, so a query is kept.
        best = best or self._descend(_Limit(), self._oracle.remaining - 1)
        if best is None:
            return min(
                (e.trial for e in self._history.observations), key=lambda t: t.margin, default=None
            )
        step = _FIRST_STEP
        while effort != "first" and step >= _LAST_STEP and self._oracle.room > 0:
            weaker, spent = self._space.weaken(best.row, 1 - step), self._oracle.queries
            limit = _Limit(self._space.strength(weaker), best.damage)
            if limit.strength >= best.strength:
                break
            found = self._history.query(self._preview(weaker[None]), [0])
            if found := found or self._descend(limit, _CANDIDATES_PER_STEP * self._oracle.cost):
                best = found
            elif effort == "smaller" or step > _LAST_STEP or self._oracle.queries == spent:
                step /= 2
        return best.trial

    def _descend(self, limit: _Limit, queries: int) -> Observation | None:
        """Search within the limit until a misreading is confirmed, or the queries are spent."""
        oracle, idle = self._oracle, 0
        stop = oracle.queries + min(queries, oracle.remaining)
        while oracle.queries < stop and oracle.room > 0 and idle < _IDLE_ROUNDS:
            spent, blind = oracle.queries, self._history.observations and self._unmoved().all()
            for previews, indices in (self._roam() if blind else self._climb(limit))[
                : stop - spent
            ]:
                if found := self._history.query(previews, indices[: stop - spent]):
                    return found
            idle = idle + 1 if oracle.queries == spent else 0
            if limit == _Limit() and self._hopeless():
                oracle.given_up = True
                break
            if limit == _Limit() and oracle.detects and self._stalled():
                self._starts.append(len(self._history.observations))
                self._recombiner = Recombiner(self._rng)
        return None

    def _stalled(self) -> bool:
        """Whether the latest passes gained little. So wide a search has then used up its leader."""
        margins = self._history.facts[1 + self._starts[-1] :, 0]
        least = _STALLED_QUERIES[len(self._starts) > 1]
        before = margins[: -max(least, _STALLED_PASSES * self._oracle.batch)]
        if len(before) <= self._oracle.batch:
            return False
        # A margin under 0 has not ended the search, so it is doubtful or wrongly estimated.
        earlier, now = (own[own > 0].min(initial=np.inf) for own in (before, margins))
        return bool(earlier <= _LEAST_GAIN * now)

    def _hopeless(self) -> bool:
        """Whether more of the margin is left than the rest of the budget could remove."""
        oracle, margins = self._oracle, self._history.facts[:, 0]
        if (pace := oracle.constraints.best_pace) is None:
            return False
        reach = pace * oracle.remaining / oracle.budget
        return bool(margins.min() > reach * margins[0] and not self._unmoved().all())

    def _unmoved(self) -> Mask:
        """Which observations scored just as the clean image did, as on a saturated model."""
        margins = self._history.facts[:, 0]
        return np.asarray(abs(margins[1:] - margins[0]) < 1e-6)

    def _climb(self, limit: _Limit) -> list[_Pick]:
        """The most promising variations of the best candidate."""
        history, leader = self._history, self._leader(limit)
        if not len(rows := self._propose(leader, limit)):
            return []
        previews = self._preview(rows)
        around = self._preview.blank if leader is None else leader.features
        legibility = previews.legibility + (0 if leader is None else leader.preview_error)
        leads = hoped_leads(history.features, history.leads, around, previews.features, _OPTIMISM)
        cost = self._margins(leads, previews.doubts + (leader.doubt_errors if leader else 0))
        cost += self._penalty(legibility, previews.damage)
        unchanged = np.square(previews.features - around).sum(axis=1) < 1e-7
        cost[unchanged | (legibility < history.floor) | (previews.damage >= limit.damage)] = np.inf
        ranked = [n for n in np.argsort(cost, kind="stable").tolist() if np.isfinite(cost[n])]
        if (batch := self._oracle.batch) > 1:
            return [(previews, ranked[:batch])] if ranked else []
        return [(previews, [index]) for index in ranked[:_QUERIES_PER_ROUND]]

    def _roam(self) -> list[_Pick]:
        """While the scores say nothing, walk as far as possible from all that has been tried."""
        latest, picks = self._history.observations[-1], list[_Pick]()
        row = latest.row
        if self._rng.random() < _RESTART_ODDS:
            row = self._space.start(self._rng, 1)[0]
        for _ in range(_ROAM_STEPS):
            if len(rows := self._space.vary(row, self._rng, _PROPOSALS // 2)):
                previews = self._preview(rows)
                apart = distances(previews.features, self._history.features)
                novelty = apart.min(axis=1) + 0.5 * apart[:, 0]
                novelty[previews.legibility + latest.preview_error < self._history.floor] = -np.inf
                if np.isfinite(novelty[index := int(novelty.argmax())]):
                    row, picks = rows[index], [(previews, [index])]
        return picks

    def _leader(self, limit: _Limit) -> Observation | None:
        _, strength, damage, legibility = self._history.facts[1:].T
        margin = self._margins(self._history.leads[1:], self._history.doubts[1:])
        cost = np.where(self._unmoved(), 1e9, margin + self._penalty(legibility, damage))
        cost[: self._starts[-1]] = np.inf
        cost[(strength > limit.strength) | (damage >= limit.damage)] = np.inf
        return self._history.observations[int(cost.argmin())] if np.isfinite(cost).any() else None

    def _propose(self, leader: Observation | None, limit: _Limit) -> Floats:
        propose = self._space.start if leader is None else partial(self._space.vary, leader.row)
        rounds = -(-3 * self._oracle.batch // _PROPOSALS)  # a few proposals for each query
        rows = np.concatenate([propose(self._rng, _PROPOSALS) for _ in range(rounds)])
        if leader and self._oracle.batch > 1 and isinstance(self._space, Additive):
            moves = self._recombiner.moves(self._history.observations, leader, self._oracle.batch)
            rows = np.concatenate([rows, self._space.moved(leader.row, moves)])
        if limit.strength == np.inf:
            return rows
        for row in rows:
            if (excess := self._space.strength(row) / limit.strength) > 1:
                row[:] = self._space.weaken(row, 0.9999 / excess)
        return np.asarray(rows[[self._space.strength(row) <= limit.strength for row in rows]])

    def _margins(self, leads: Floats, doubts: Floats) -> Floats:
        """The least lead, with a price on the judge's doubt about each rival.

        A rival that the judge refuses has to be overtaken, just as the true class has.
        """
        doubts = doubts[:, self._likenesses]
        ahead = np.where(doubts > 1, -leads, 0).max(axis=1, initial=0)
        shares = _DOUBT_PRICE * doubts**2 + _REFUSAL_PRICE * (doubts > 1)
        return np.asarray((leads + self._oracle.clean.margin * shares).min(axis=1) + ahead)

    def _penalty(self, legibility: Floats, damage: Floats) -> Floats:
        spent = self._oracle.queries + _LACKING_QUERY * max(0, _PATIENCE - self._oracle.budget)
        thrift, price = 1.0, _DAMAGE_PRICE * float(np.exp(-spent / _PATIENCE))
        if later := len(self._starts) - 1:
            thrift, price = _LATER_STARTS[(later - 1) % len(_LATER_STARTS)]
        shares = thrift * self._space.legibility_price * (1 - legibility) + price * damage
        return np.asarray(self._oracle.clean.margin * shares)
