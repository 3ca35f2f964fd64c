"""The oracle: the only way from an attack or a check to the model.

It counts queries, enforces the budget and the legibility floor, and accepts a misreading only
of the very image that will be written, scored alone, as `classify` will score it, and only if the
judge finds that a person would rule it out.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.attacks.constraints import MAX_QUERIES, Constraints
from natadv_core.attacks.goal import Goal
from natadv_core.attacks.instance import AttackInstance
from natadv_core.attacks.renderer import Renderer
from natadv_core.data.sample import Sample
from natadv_core.errors import InputError
from natadv_core.legibility.look_alikes import Likeness, likeness
from natadv_core.models.scorer import Scorer
from natadv_core.perturbations.views import View, seen_from

_WORKING_SIDE = 256
_FRESH_VIEWS = 3  # times as many as the search sees
_ROBUST = 0.9  # the share of views that a search aims to fool
NO_DOUBT = np.zeros(len(Likeness))


class _Candidate(NamedTuple):
    place: int = 0
    parameters: Floats | None = None
    legibility: float | None = None
    doubts: Floats = NO_DOUBT


@dataclass(frozen=True, eq=False, slots=True)
class Trial:
    """One scored image."""

    index: int
    """Its place among the rows that were probed together."""
    parameters: Floats | None
    """None for the clean image."""
    legibility: float | None
    doubts: Floats
    """The judge's, for each `Likeness`. They are 0 where it was not asked."""
    scores: Floats
    leads: Floats
    """As `Goal.leads`. Under views, each lead's mean plus its deviation."""
    margin: float
    """The least lead."""
    fools: bool
    """Whether the image itself meets the goal, with a reading that a person would rule out."""
    doubtful: bool
    """Whether it meets the goal, but a person might well agree with the model."""
    survival: float | None
    """The share of views that fool, if any were scored."""
    query: int
    image: Pixels | None = field(default=None, repr=False)
    """Present only when the verdict is final: this image, at full size, was scored alone."""

    @property
    def done(self) -> bool:
        """Whether a search may stop here."""
        return self.fools and (self.survival is None or self.survival >= _ROBUST)

    def without_image(self) -> Trial:
        return self if self.image is None else replace(self, image=None)


class ImageOracle:
    """It scores images of one sign, counts them, and has the goal judge each."""

    def __init__(
        self,
        sample: Sample,
        model: Scorer,
        target: str | None = None,
        clean: Floats | None = None,
        *,
        whole_frame: bool = True,
    ) -> None:
        """In a frame, it takes the whole of it, or else the sign's window.

        `clean` spares scoring the clean image, which counts against a budget all the same.
        """
        self._classifier, self.queries = model.within(sample, whole_frame=whole_frame), 0
        pixels = sample.pixels if whole_frame or not sample.window else sample.pixels[sample.window]
        labelled = model.truth(sample)
        scores = self._classifier.score([pixels]) if clean is None else clean[None]
        truth = int(scores.argmax()) if labelled is None else labelled
        if truth == model.missed:
            raise InputError(
                "the model finds no sign in its box; give its `label=`, or mend the box"
            )
        self.goal, self.already_wrong = (
            Goal.of(model, truth, target),
            bool(Goal(truth).met(scores[0])),
        )
        names = [None if n == model.missed else name for n, name in enumerate(model.classes.names)]
        self.likenesses = _likenesses(model.classes.names[truth], tuple(names))
        """How like the true class each class looks."""
        (self.clean,) = self._trials([_Candidate(legibility=1.0)], scores[None], pixels)

    def score(self, image: Pixels, doubts: Floats = NO_DOUBT) -> Trial:
        scores = self._classifier.score([image])[None]
        return self._trials([_Candidate(doubts=doubts)], scores, image)[0]

    def status(self, trial: Trial) -> str:
        if self.already_wrong:
            return "already_wrong"
        return "fooled" if trial.fools else "doubtful" if trial.doubtful else "held"

    def _trials(self, kept: list[_Candidate], scores: Floats, image: Pixels | None) -> list[Trial]:
        """`scores` is (candidates, the image and then its views, classes)."""
        leads, met, viewed = self.goal.leads(scores), self.goal.met(scores), scores.shape[1] > 1
        leads = leads.mean(axis=1) + leads.std(axis=1) if viewed else leads[:, 0]
        margins, fooled, trials = leads.min(axis=1).tolist(), met[:, 0].tolist(), []
        read = self.likenesses[scores[:, 0].argmax(axis=1)]
        for n, candidate in enumerate(kept):
            doubtful = fooled[n] and bool(candidate.doubts[read[n]] > 1)
            trials.append(
                Trial(
                    *candidate,
                    scores=scores[n, 0],
                    leads=leads[n],
                    margin=margins[n],
                    fools=fooled[n] and not doubtful,
                    doubtful=doubtful,
                    survival=float(met[n, 1:].mean()) if viewed else None,
                    query=self.queries + 1,
                    image=image,
                )
            )
            self.queries += scores.shape[1]
        return trials


class Oracle(ImageOracle):
    """What a search talks to: it takes rows of parameters, renders them, and keeps the limits."""

    def __init__(
        self,
        instance: AttackInstance,
        classifier: Scorer,
        constraints: Constraints,
        clean: Floats | None = None,
    ) -> None:
        whole = instance.sign.pixels.shape == instance.sample.pixels.shape
        super().__init__(instance.sample, classifier, constraints.target, clean, whole_frame=whole)
        self.instance, self.constraints = instance, constraints
        self.working = _working_renderer(instance, self._classifier)
        self.trials: list[Trial] | None = None
        """Set it to a list to have every candidate's trial kept there."""
        self.first_fooled: int | None = None
        self.given_up = False
        self._fallback = self.clean
        self._views: list[View] = []

    @property
    def budget(self) -> int:
        budget, passes = self.constraints.budget or MAX_QUERIES, self.constraints.passes
        return max(budget, passes and passes * self._classifier.batch)

    @property
    def remaining(self) -> int:
        return self.budget - self.queries

    @property
    def cost(self) -> int:
        """The queries that one candidate takes."""
        return 1 + len(self._views)

    @property
    def batch(self) -> int:
        """How many candidates the model scores at the cost of one."""
        return 1 if self._views else self._classifier.batch

    @property
    def detects(self) -> bool:
        return self._classifier.missed is not None

    @property
    def room(self) -> int:
        """How many more candidates can be probed, with enough kept back to confirm one."""
        return (self.remaining - 1 - _FRESH_VIEWS * len(self._views)) // self.cost

    def start_viewing(self) -> None:
        """From now on, score each candidate under the constraints' views too."""
        self._views = self._draw_views(self.constraints.views)
        if self._views and self._fallback.fools:
            self._fallback = replace(self._fallback, margin=np.inf)

    def probe(self, rows: Floats) -> list[Trial]:
        """Score the rows that pass the floor, as far as the budget goes, at the working size."""
        if len(rows) == 1 and self.working is self.instance.renderer and not self._views:
            trials = [trial] if (trial := self.verdict(rows[0])) else []
        else:
            trials = self._estimate(rows)
        if self.trials is not None:
            self.trials += map(Trial.without_image, trials)
        return trials

    def confirm(self, trial: Trial) -> Trial | None:
        """The final verdict on a trial; None if it falls under the floor or no query is left."""
        if trial.image is not None or trial.parameters is None:
            return trial
        return self.verdict(trial.parameters)

    def settle(self, pick: Trial | None) -> Trial:
        """The search's pick, confirmed; failing that, the strongest final verdict so far."""
        final = self.confirm(pick) if pick else None
        if final is None or (self._views and not final.done):
            return self._fallback
        return final if final.fools >= self._fallback.fools else self._fallback

    def verdict(self, row: Floats) -> Trial | None:
        """The final verdict on a row. Its views are fresh: the search has fitted to the others."""
        if self.remaining < 1:
            return None
        image = self.instance.renderer.render_one(row)
        legibility = self.instance.renderer.legibility(image)
        if not self.instance.legibility.passes(legibility):
            return None
        scores = self._classifier.score([image])
        if views := self._draw_views(min(_FRESH_VIEWS * len(self._views), self.remaining - 1)):
            scores = np.concatenate([scores, self._classifier.score_views(seen_from(views, image))])
        candidate = _Candidate(0, row, legibility, self.doubts(self.instance.renderer, image))
        (trial,) = self._trials([candidate], scores[None], image)
        if trial.fools and self.first_fooled is None:
            self.first_fooled = trial.query
        self._fallback = max(trial, self._fallback, key=_merit)
        return trial

    def doubts(self, renderer: Renderer, image: Pixels) -> Floats:
        return renderer.judge([image])[0] if self.constraints.judged else NO_DOUBT

    def _estimate(self, rows: Floats) -> list[Trial]:
        room, limit, kept = self.room, self.instance.legibility, list[_Candidate]()

        def passing() -> Iterator[Pixels]:
            for index, (row, image) in enumerate(zip(rows, self.working.render(rows), strict=True)):
                legibility = self.working.legibility(image) if limit.floor else None
                if len(kept) < room and limit.passes(legibility or 0):
                    doubts = self.doubts(self.working, image)
                    kept.append(_Candidate(index, row, legibility, doubts))
                    yield image
                    yield from seen_from(self._views, image)

        score = self._classifier.score_views if self._views else self._classifier.estimate
        scores = score(passing() if room > 0 and len(rows) else [])
        return self._trials(kept, scores.reshape(-1, self.cost, scores.shape[1]), None)

    def _draw_views(self, count: int) -> list[View]:
        if count < 1:
            return []
        return View.draw(self.instance.rng(f"views {self.queries}"), count)


@lru_cache(maxsize=256)
def _likenesses(truth: str, names: tuple[str | None, ...]) -> Floats:
    return np.array([likeness(truth, name) for name in names])


def _merit(trial: Trial) -> tuple[bool, float, float]:
    return trial.fools, trial.survival or 0, -trial.margin


def _working_renderer(instance: AttackInstance, classifier: Scorer) -> Renderer:
    """A large photo is searched as a smaller copy, which is still larger than the model's input."""
    sign = instance.sign
    scale = min(_WORKING_SIDE / max(sign.size), 2 * _WORKING_SIDE / max(sign.mask.shape))
    scale = max(scale, 1.2 * max(classifier.size) / min(sign.mask.shape), 48 / max(sign.size))
    return instance.renderer if scale > 0.75 else instance.renderer.scaled(scale)
