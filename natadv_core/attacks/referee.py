"""The referee: the only way from a search to the classifier.

It counts queries, enforces the budget and the legibility floor, and accepts a misreading only
of the very image that will be written, scored alone, as `classify` will score it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import starmap
from typing import TypeAlias

import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.attacks.goal import Goal
from natadv_core.attacks.rules import MAX_QUERIES, Rules
from natadv_core.attacks.stage import Stage, Subject
from natadv_core.attacks.studio import Studio
from natadv_core.classifiers.scorer import Scorer
from natadv_core.perturbations.views import View, seen_from

_WORKING_SIDE = 256
_FRESH_VIEWS = 3  # times as many as the search sees
_ROBUST = 0.9  # the share of views that a search aims to fool

_Candidate: TypeAlias = tuple[int, Floats | None, float | None]
"""Its place among the rows probed, its parameters, and its legibility."""


@dataclass(frozen=True, eq=False, slots=True)
class Trial:
    """One scored image."""

    index: int
    parameters: Floats | None
    """None for the clean image."""
    legibility: float | None
    scores: Floats
    leads: Floats
    """As `Goal.leads`. Under views, each lead's mean plus its deviation."""
    margin: float
    """The least lead."""
    fools: bool
    """Of the image itself."""
    survival: float | None
    """The share of views that fool, if any were scored."""
    query: int
    image: Pixels | None = field(default=None, repr=False)
    """Present only when the verdict is final: this image, at full size, was scored alone."""

    @property
    def done(self) -> bool:
        """Whether a search may stop here."""
        return self.fools and (self.survival is None or self.survival >= _ROBUST)

    def without_image(self) -> "Trial":
        return self if self.image is None else replace(self, image=None)


class Referee:
    def __init__(self, subject: Subject, classifier: Scorer, rules: Rules) -> None:
        self.subject, self.rules, self._classifier = subject, rules, classifier
        labelled, pixels = classifier.truth(subject.sample), subject.sample.pixels
        scores = classifier.score([pixels])
        read = int(scores.argmax())
        target = None if rules.target is None else classifier.classes.index(rules.target)
        self.goal = Goal(read if labelled is None else labelled, target)
        self.already_wrong = read != self.goal.truth
        self.queries = 0
        (self.clean,) = self._trials([(0, None, 1.0)], scores[None], pixels)
        self.working = _working_stage(subject, classifier)
        self.history: list[Trial] | None = None
        """Set it to a list to have every candidate's trial kept there."""
        self.first_fooled: int | None = None
        self._fallback = self.clean
        self._views: list[View] = []

    @property
    def remaining(self) -> int:
        return (self.rules.budget or MAX_QUERIES) - self.queries

    @property
    def cost(self) -> int:
        """The queries that one candidate takes."""
        return 1 + len(self._views)

    @property
    def room(self) -> int:
        """How many more candidates can be probed, with enough kept back to confirm one."""
        return (self.remaining - 1 - _FRESH_VIEWS * len(self._views)) // self.cost

    def start_viewing(self) -> None:
        """From now on, score each candidate under the rules' views too."""
        self._views = self._draw_views(self.rules.views)
        if self._views and self._fallback.fools:
            self._fallback = replace(self._fallback, margin=np.inf)

    def probe(self, rows: Floats) -> list[Trial]:
        """Score the rows that pass the floor, as far as the budget goes, at the working size."""
        if not self._views and self._studio:
            trials = self._estimate_on_device(rows, self._studio)
        elif len(rows) == 1 and self.working is self.subject.stage and not self._views:
            trials = [trial] if (trial := self.judge(rows[0])) else []
        else:
            trials = self._estimate(rows)
        if self.history is not None:
            self.history += map(Trial.without_image, trials)
        return trials

    def confirm(self, trial: Trial) -> Trial | None:
        """The final verdict on a trial; None if it falls under the floor or no query is left."""
        if trial.image is not None or trial.parameters is None:
            return trial
        return self.judge(trial.parameters)

    def settle(self, pick: Trial | None) -> Trial:
        """The search's pick, confirmed; failing that, the strongest final verdict so far."""
        final = self.confirm(pick) if pick else None
        if final is None or (self._views and not final.done):
            return self._fallback
        return final if final.fools >= self._fallback.fools else self._fallback

    def score(self, image: Pixels) -> Trial:
        """The verdict on a finished image, outside any search: no floor or budget applies."""
        return self._trials([(0, None, None)], self._classifier.score([image])[None], image)[0]

    def judge(self, row: Floats) -> Trial | None:
        """Views are fresh here: those that the search has fitted to would flatter it."""
        if self.remaining < 1:
            return None
        image = self.subject.stage.render_one(row)
        legibility = self.subject.scene.legibility(image)
        if self.rules.floor is not None and legibility < self.rules.floor:
            return None
        scores = self._classifier.score([image])
        if views := self._draw_views(min(_FRESH_VIEWS * len(self._views), self.remaining - 1)):
            scores = np.concatenate([scores, self._classifier.score(seen_from(views, image))])
        (trial,) = self._trials([(0, row, legibility)], scores[None], image)
        if trial.fools and self.first_fooled is None:
            self.first_fooled = trial.query
        self._fallback = max(trial, self._fallback, key=_merit)
        return trial

    def _estimate(self, rows: Floats) -> list[Trial]:
        room, floor, kept = self.room, self.rules.floor, list[_Candidate]()

        def passing() -> Iterator[Pixels]:
            for index, (row, image) in enumerate(zip(rows, self.working.render(rows), strict=True)):
                legibility = None if floor is None else self.working.scene.legibility(image)
                if len(kept) < room and (legibility or 0) >= (floor or 0):
                    kept.append((index, row, legibility))
                    yield image
                    yield from seen_from(self._views, image)

        scores = self._classifier.score(passing() if room > 0 and len(rows) else [])
        return self._trials(kept, scores.reshape(-1, self.cost, scores.shape[1]), None)

    @cached_property
    def _studio(self) -> Studio | None:
        return Studio.of(self._classifier, self.working)

    def _estimate_on_device(self, rows: Floats, studio: Studio) -> list[Trial]:
        floor, trials = self.rules.floor, list[Trial]()
        for start in range(0, len(rows), studio.step):
            legibilities, score = studio.render(rows[start : start + studio.step])
            passing = [n for n, value in enumerate(legibilities) if floor is None or value >= floor]
            passing = passing[: max(0, self.room)]
            kept: list[_Candidate] = [
                (start + n, rows[start + n], legibilities[n]) for n in passing
            ]
            trials += self._trials(kept, score(passing)[:, None], None)
        return trials

    def _draw_views(self, count: int) -> list[View]:
        if count < 1:
            return []
        return View.draw(self.subject.rng(f"views {self.queries}"), count)

    def _trials(self, kept: list[_Candidate], scores: Floats, image: Pixels | None) -> list[Trial]:
        """`scores` is (candidates, the image and then its views, classes)."""
        count, each = scores.shape[:2]
        leads, met = self.goal.leads(scores), self.goal.met(scores)
        leads = leads[:, 0] if each == 1 else leads.mean(axis=1) + leads.std(axis=1)
        survivals = [None] * count if each == 1 else met[:, 1:].mean(axis=1).tolist()
        numbers = range(self.queries + 1, self.queries + 1 + count * each, each)
        self.queries += count * each
        verdicts = (scores[:, 0], leads, leads.min(axis=1).tolist(), met[:, 0].tolist(), survivals)
        columns = (*zip(*kept, strict=True), *verdicts, numbers)
        return list(starmap(partial(Trial, image=image), zip(*columns, strict=True)))


def _merit(trial: Trial) -> tuple[bool, float, float]:
    return trial.fools, trial.survival or 0, -trial.margin


def _working_stage(subject: Subject, classifier: Scorer) -> Stage:
    """A large photo is searched as a smaller copy, which is still larger than the model's input."""
    scene = subject.scene
    scale = min(_WORKING_SIDE / max(scene.size), 2 * _WORKING_SIDE / max(scene.mask.shape))
    scale = max(scale, 1.2 * max(classifier.size) / min(scene.mask.shape), 48 / max(scene.size))
    return subject.stage if scale > 0.75 else subject.stage.scaled(scale)
