"""One sign under draws and searches, and the findings that come of them."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

import msgspec

from natadv_core.arrays import Floats
from natadv_core.attacks.constraints import Constraints
from natadv_core.attacks.instance import AttackInstance
from natadv_core.attacks.oracle import NO_DOUBT, ImageOracle, Oracle, Trial
from natadv_core.attacks.random_draw import Draw
from natadv_core.check.findings import (
    DrawSummary,
    FailingImage,
    Finder,
    Findings,
    Prediction,
    packed,
    unpacked,
)
from natadv_core.check.ladder_search import LadderSearch, as_draw, has_choices
from natadv_core.check.settings import Plan
from natadv_core.choices import LEGIBLE
from natadv_core.data.sample import Sample
from natadv_core.metrics.ssim import ssim
from natadv_core.models.outputs import is_saturated, require_repeatable
from natadv_core.models.scorer import Scorer
from natadv_core.perturbations.base import Perturbation
from natadv_core.perturbations.registry import REGISTRY

_BISECTIONS = 5


class SignEvaluation:
    """The findings of one sign, as they are gathered."""

    def __init__(
        self, sample: Sample, plan: Plan, models: list[Scorer], bare: list[Scorer]
    ) -> None:
        """Without a defense, the `bare` models are the `models`."""
        self._plan, self._models, self._bare = plan, models, bare
        self.oracles = [ImageOracle(sample, model) for model in models]
        """They give each model's verdict on finished images."""
        self._searched = [0] * len(self.oracles)  # queries, by model
        self._draws, self._failures = list[DrawSummary](), list[FailingImage]()
        self._verdicts = dict[tuple[bytes, bool], list[Trial]]()
        self._judged = self._plan.min_legibility > 0
        self._margins = defaultdict[tuple[str, int], dict[float, float]](dict)
        """By attack and model, as `LadderSearch.drawn`."""
        for model, oracle in zip(models, self.oracles, strict=True):
            require_repeatable(oracle.clean.scores, oracle.score(sample.pixels).scores, model.name)

    def findings(self) -> Findings:
        return Findings(
            [oracle.goal.truth for oracle in self.oracles],
            [self._prediction(model, oracle.clean) for model, oracle in enumerate(self.oracles)],
            [oracle.already_wrong for oracle in self.oracles],
            [is_saturated(oracle.clean.scores) for oracle in self.oracles],
            [o.queries + spent for o, spent in zip(self.oracles, self._searched, strict=True)],
            self._draws,
            self._failures,
        )

    def search(self, ladder: list[AttackInstance]) -> None:
        """Every search of one perturbation, after its draws."""
        first = ladder[0]
        if first.sign.focus is not None or not has_choices(first):  # focus: weather on a frame
            return
        for model in (n for n, oracle in enumerate(self.oracles) if not oracle.already_wrong):
            if undecided := self._undecided(ladder, model):
                self._search(undecided, model, "search")
            if self._models is not self._bare:
                self._search(ladder, model, "unaware search")
            for target in self._targets(model, first.perturbation.name):
                self._search(ladder, model, "targeted search", target)

    def replay(self, ladder: list[AttackInstance], earlier: list[FailingImage]) -> bool:
        """Take over what these same models' searches found before, after the draws.

        False, with nothing taken, if any draw or failure is now read otherwise.
        """
        name, at = ladder[0].perturbation.name, {i.perturbation.strength: i for i in ladder}
        before, now = ([f for f in own if f.attack == name] for own in (earlier, self._failures))
        searched = [image for image in before if image.found_by != "draw"]
        again: list[FailingImage | None] = [*now]
        for image in searched:
            instance, row = at[image.strength], unpacked(image.parameters)
            draw = Draw(instance, instance.renderer.render_one(row), row, image.applied)
            again.append(self._failure(draw, image.found_by, self._trials(draw, image.found_by)))
        if unchanged := list(map(_readings, again)) == list(map(_readings, before)):
            self._failures += searched
        return unchanged

    def _undecided(self, ladder: list[AttackInstance], model: int) -> list[AttackInstance]:
        """The strengths under the mildest at which a random draw has already failed."""
        name = ladder[0].perturbation.name
        drawn = (f for f in self._failures if f.attack == name and f.found_by == "draw")
        failed = min((f.strength for f in drawn if model in f.misreadings), default=math.inf)
        return [instance for instance in ladder if instance.perturbation.strength < failed]

    def _targets(self, model: int, attack: str) -> list[str]:
        """The classes that this sign may never be read as, and that the attack has not reached."""
        index, truth = self._models[model].classes.index, self.oracles[model].goal.truth
        own = (f.misreadings.get(model) for f in self._failures if f.attack == attack)
        reached = {prediction.index for prediction in own if prediction}
        pairs = self._plan.targets
        return [
            read for label, read in pairs if index(label) == truth and index(read) not in reached
        ]

    def add_draws(self, draws: Iterable[Draw]) -> None:
        """One test's draws: the same strength under each seed."""
        floor = self._plan.min_legibility or LEGIBLE
        strengths, similarities, illegible = list[float](), list[float](), 0
        for draw in draws:
            instance = draw.instance
            strengths.append(draw.strength)
            similarities = similarities or [round(_similarity(draw), 4)]
            illegible += not draw.first_try or instance.renderer.legibility(draw.image) < floor
            self._note_margins(instance.perturbation, trials := self._trials(draw, "draw"))
            if failure := self._failure(draw, "draw", trials):
                self._failures.append(failure)
        name, strength = instance.perturbation.name, instance.perturbation.strength
        self._draws.append(DrawSummary(name, strength, fmean(strengths), illegible, *similarities))

    def _note_margins(self, own: Perturbation, trials: list[Trial]) -> None:
        for model, trial in enumerate(trials):
            clean, least = self.oracles[model].clean.margin, self._margins[own.name, model]
            share = max(0, trial.margin / clean) if clean > 0 else 0
            least[own.strength] = min(share, least.get(own.strength, 1))

    def _search(
        self, ladder: list[AttackInstance], model: int, kind: Finder, target: str | None = None
    ) -> None:
        """Only the mildest failure is kept, and the mildest doubtful result.

        An unaware search does not see the defense, so it tries every strength.
        """
        unaware = kind == "unaware search"
        scorer = (self._bare if unaware else self._models)[model]
        clean = None if unaware else self.oracles[model].clean.scores
        drawn = self._margins[ladder[0].perturbation.name, model] if kind == "search" else {}
        searches = LadderSearch(scorer, self._plan.budget, self._judged, target, clean, drawn)
        found: tuple[Draw, int] | None = None
        doubtful: tuple[Draw, int] | None = None
        for result in searches.at_each(ladder) if unaware else searches.downward(ladder):
            oracle = result.oracle
            self._searched[model] += oracle.queries - (clean is not None)
            if (unaware or result.final.fools or result.final.doubtful) and (
                draw := as_draw(result)
            ):
                verdict = self._trials(draw, kind)[model] if unaware else result.final
                found = (draw, oracle.queries) if verdict.fools else found
                doubtful = (draw, oracle.queries) if verdict.doubtful else doubtful
        for draw, queries in filter(None, (found, doubtful)):
            if failure := self._failure(draw, kind, self._trials(draw, kind)):
                bisected = (
                    failure.attack == "wear" and kind == "search" and model in failure.misreadings
                )
                fits = (s for i in ladder if (s := i.perturbation.strength) >= draw.strength)
                self._failures.append(
                    msgspec.structs.replace(
                        failure,
                        strength=min([failure.strength, *fits]),
                        searched_at=failure.strength,
                        searched=model,
                        target=target,
                        queries=queries,
                        least=self._least(draw.instance, draw.parameters, model)
                        if bisected
                        else None,
                    )
                )

    def _trials(self, draw: Draw, found_by: Finder) -> list[Trial]:
        """Each model's verdict. An image that comes twice, as blur does, is scored once.

        Weather as it comes is not judged: the model has to drive in it. Nor does doubt
        excuse a model that misreads the clean sign too.
        """
        instance = draw.instance
        as_it_comes = found_by == "draw" and REGISTRY[instance.perturbation.name].whole_image
        judged = self._judged and not as_it_comes
        if (key := (hashlib.sha1(draw.image.tobytes()).digest(), judged)) not in self._verdicts:
            frame = instance.sample.pasted(draw.image)
            doubts = instance.renderer.judge([draw.image])[0] if judged else NO_DOUBT
            self._verdicts[key] = [
                oracle.score(frame, NO_DOUBT if oracle.already_wrong else doubts).without_image()
                for oracle in self.oracles
            ]
        return self._verdicts[key]

    def _failure(self, draw: Draw, found_by: Finder, verdicts: list[Trial]) -> FailingImage | None:
        """From each model's verdict on the image. None if all read it correctly."""
        instance, trials = draw.instance, list(enumerate(verdicts))
        misreadings = {model: self._prediction(model, t) for model, t in trials if t.fools}
        doubts = {model: self._prediction(model, t) for model, t in trials if t.doubtful}
        if not (misreadings or doubts):
            return None
        return FailingImage(
            instance.perturbation.name,
            instance.perturbation.strength,
            round(draw.strength, 4),
            found_by,
            instance.seed,
            packed(draw.parameters),
            round(instance.renderer.legibility(draw.image), 4),
            round(_similarity(draw), 4),
            misreadings,
            doubts=doubts,
        )

    def _least(self, instance: AttackInstance, row: Floats, model: int) -> float:
        """The least strength at which the row still fools, by bisection."""
        unlimited = Constraints(budget=None, judged=self._judged)
        oracle = Oracle(instance, self._models[model], unlimited, self.oracles[model].clean.scores)
        low, high = 0.0, 1.0
        for _ in range(_BISECTIONS):
            trial = oracle.verdict(instance.space.weaken(row, middle := (low + high) / 2))
            low, high = (low, middle) if trial and trial.fools else (middle, high)
        self._searched[model] += oracle.queries - 1
        return round(high * instance.space.strength(row), 4)

    def _prediction(self, model: int, trial: Trial) -> Prediction:
        confidence = self._models[model].confidence(trial.scores.max())
        return Prediction(int(trial.scores.argmax()), round(confidence, 4))


def _readings(image: FailingImage | None) -> object:
    """The test that it belongs to, and the class that each model reads."""
    if image is None:
        return None
    classes = [
        {m: read.index for m, read in own.items()} for own in (image.misreadings, image.doubts)
    ]
    return image.strength, image.seed, image.found_by, classes


def _similarity(draw: Draw) -> float:
    """Of the sign's window, even where the whole frame has changed."""
    sample = draw.instance.sample
    return ssim(
        sample.pixels[sample.window or ...], sample.pasted(draw.image)[sample.window or ...]
    )
