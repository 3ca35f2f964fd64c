"""The referee: the only way from a search to the classifier.

It counts queries, enforces the budget and the legibility floor, and accepts a misreading only
of the very image that will be written, scored alone, as `classify` will score it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import starmap

import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.attacks.rules import MAX_QUERIES, Rules
from natadv_core.attacks.stage import Stage, Subject
from natadv_core.classifiers.classifier import Classifier

_WORKING_SIDE = 256


@dataclass(frozen=True, eq=False, slots=True)
class Trial:
    """One scored image."""

    parameters: Floats | None
    """None for the clean image."""
    scores: Floats
    margin: float
    """The true class's log-probability less its best rival's. It does not saturate."""
    misread: bool
    query: int
    legibility: float | None = None
    image: Pixels | None = field(default=None, repr=False)
    """Present only when the verdict is final: this image, at full size, was scored alone."""

    def without_image(self) -> "Trial":
        return self if self.image is None else replace(self, image=None)


class Referee:
    def __init__(self, subject: Subject, classifier: Classifier, rules: Rules) -> None:
        self.subject, self.rules, self._classifier = subject, rules, classifier
        labelled = classifier.truth(subject.sample)
        scores = classifier.score([subject.sample.pixels])
        self.truth = int(scores.argmax()) if labelled is None else labelled
        self.queries = 0
        (self.clean,) = self._trials([None], scores, [1.0], subject.sample.pixels)
        self.working = _working_stage(subject, classifier)
        self.history: list[Trial] | None = None
        """Set it to a list to have every candidate's trial kept there."""
        self.first_fooled: int | None = None
        self._fallback = self.clean

    @property
    def remaining(self) -> int:
        return (self.rules.budget or MAX_QUERIES) - self.queries

    def probe(self, rows: Floats) -> list[Trial]:
        """Score the rows that pass the floor, as far as the budget goes, at the working size."""
        if len(rows) == 1 and self.working is self.subject.stage:
            trials = [trial] if (trial := self._judge(rows[0])) else []
        else:
            trials = self._estimate(rows)
        if self.history is not None:
            self.history += map(Trial.without_image, trials)
        return trials

    def confirm(self, trial: Trial) -> Trial | None:
        """The final verdict on a trial; None if it falls under the floor or no query is left."""
        if trial.image is not None or trial.parameters is None:
            return trial
        return self._judge(trial.parameters)

    def settle(self, pick: Trial | None) -> Trial:
        """The search's pick, confirmed; failing that, the strongest final verdict so far."""
        final = self.confirm(pick) if pick else None
        return final if final and final.misread >= self._fallback.misread else self._fallback

    def _judge(self, row: Floats) -> Trial | None:
        if self.remaining < 1:
            return None
        image = self.subject.stage.render_one(row)
        legibility = self.subject.stage.legibility(image)
        if self.rules.floor is not None and legibility < self.rules.floor:
            return None
        (trial,) = self._trials([row], self._classifier.score([image]), [legibility], image)
        if trial.misread and self.first_fooled is None:
            self.first_fooled = trial.query
        if (trial.misread, -trial.margin) >= (self._fallback.misread, -self._fallback.margin):
            self._fallback = trial
        return trial

    def _estimate(self, rows: Floats) -> list[Trial]:
        room, floor = self.remaining - 1, self.rules.floor  # one query is kept for confirming
        kept: list[Floats | None] = []
        legibilities: list[float | None] = []

        def passing() -> Iterator[Pixels]:
            for row, image in zip(rows, self.working.render(rows), strict=True):
                legibility = None if floor is None else self.working.legibility(image)
                if len(kept) < room and (legibility or 0) >= (floor or 0):
                    kept.append(row)
                    legibilities.append(legibility)
                    yield image

        scores = self._classifier.score(passing() if room > 0 and len(rows) else [])
        return self._trials(kept, scores, legibilities, None)

    def _trials(
        self,
        rows: list[Floats | None],
        scores: Floats,
        legibilities: list[float | None],
        image: Pixels | None,
    ) -> list[Trial]:
        margins = self.leads(scores).min(axis=1).tolist()
        misread = (scores.argmax(axis=1) != self.truth).tolist()
        numbers = range(self.queries + 1, self.queries + 1 + len(rows))
        self.queries += len(rows)
        columns = zip(rows, scores, margins, misread, numbers, legibilities, strict=True)
        return list(starmap(partial(Trial, image=image), columns))

    def leads(self, scores: Floats) -> Floats:
        """The true class's lead over each other class, for rows of log-probabilities."""
        return np.asarray(scores[:, [self.truth]] - np.delete(scores, self.truth, axis=1))


def _working_stage(subject: Subject, classifier: Classifier) -> Stage:
    """A large photo is searched as a smaller copy, which is still larger than the model's input."""
    scene = subject.stage.scene
    scale = min(_WORKING_SIDE / max(scene.size), 2 * _WORKING_SIDE / max(scene.mask.shape))
    scale = max(scale, 1.2 * max(classifier.size) / min(scene.mask.shape), 48 / max(scene.size))
    return subject.stage if scale > 0.75 else Stage(subject, scene.scaled(scale))
