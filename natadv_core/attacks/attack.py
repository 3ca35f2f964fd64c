"""Running an attack on one sign, and writing down what happened."""

from collections.abc import Iterator
from dataclasses import dataclass

from natadv_core.arrays import Floats, Pixels
from natadv_core.attacks.adaptive.search import AdaptiveSearch, Effort
from natadv_core.attacks.constraints import Constraints
from natadv_core.attacks.instance import AttackInstance
from natadv_core.attacks.oracle import Oracle, Trial
from natadv_core.attacks.published.state import Published
from natadv_core.data.sample import Record, Sample
from natadv_core.models.scorer import Scorer

_SURVEY_BATCH = 64
_CLEAN_FIELDS = ("index", "label", "confidence", "correct")


@dataclass(frozen=True)
class Attack:
    """A search against one model."""

    classifier: Scorer
    constraints: Constraints
    search: Effort | Published
    """An effort selects the adaptive search."""
    keep_trials: bool = False
    full_size: bool = False
    """Never search a smaller copy of a large photo."""

    def run(
        self, instance: AttackInstance, start: Floats | None = None, clean: Floats | None = None
    ) -> AttackResult:
        """The adaptive search tries the row `start` first. `clean` is as for an oracle."""
        oracle = Oracle(instance, self.classifier, self.constraints, clean)
        oracle.trials = [] if self.keep_trials else None
        if self.full_size:
            oracle.working = instance.renderer
        if oracle.already_wrong or oracle.goal.target == oracle.goal.truth:
            return AttackResult(self, oracle, oracle.clean)
        return AttackResult(self, oracle, oracle.settle(self._search(oracle, start)))

    def _search(self, oracle: Oracle, start: Floats | None) -> Trial | None:
        if callable(self.search):
            oracle.start_viewing()
            return self.search(oracle)
        found = AdaptiveSearch(oracle).run(
            "first" if self.constraints.views else self.search, start
        )
        if (
            self.constraints.views and found and found.fools
        ):  # until now, views would have been wasted
            oracle.start_viewing()
            return AdaptiveSearch(oracle).run(self.search, found.parameters)
        return found


@dataclass(frozen=True)
class AttackResult:
    """How a search ended: in a misreading, or else in its closest attempt."""

    attack: Attack
    oracle: Oracle
    final: Trial

    @property
    def instance(self) -> AttackInstance:
        return self.oracle.instance

    @property
    def parameters(self) -> Floats | None:
        return self.final.parameters

    @property
    def image(self) -> Pixels:
        return self._image(self.final)

    @property
    def cramped(self) -> bool:
        """Whether the search ran out of legible candidates, and not out of queries or hope."""
        return self.oracle.remaining > self.oracle.queries and not self.oracle.given_up

    def _image(self, trial: Trial) -> Pixels:
        instance = self.oracle.instance
        if trial.image is not None or trial.parameters is None:
            return instance.sign.pixels if trial.image is None else trial.image
        return instance.renderer.render_one(trial.parameters)

    def survey(self) -> None:
        """Spend what is left of the budget on random candidates, to map the sign more fully."""
        oracle, rng = self.oracle, self.oracle.instance.rng("survey")
        if not callable(self.attack.search) and not oracle.already_wrong:
            for _ in range(0, 3 * oracle.room, _SURVEY_BATCH):  # the floor drops some
                oracle.probe(oracle.instance.space.start(rng, _SURVEY_BATCH))

    def result(self) -> Sample:
        return self._sample(self.final, {})

    def candidates(self) -> Iterator[Sample]:
        """A result for every candidate that was scored, numbered as variants."""
        if not self.oracle.trials:
            yield self.result()
        for number, trial in enumerate(self.oracle.trials or (), 1):
            yield self._sample(trial, {"queries": trial.query}).with_fields({"variant": number})

    def _sample(self, trial: Trial, overrides: Record) -> Sample:
        oracle, classifier = self.oracle, self.attack.classifier
        instance = oracle.instance
        truth = classifier.truth(instance.sample)
        clean = classifier.prediction(oracle.clean.scores, truth, top=1)
        facts = {
            "status": oracle.status(trial),
            "search": "paper" if callable(self.attack.search) else "adaptive",
            "model": classifier.name,
            "clean": {key: value for key, value in clean.items() if key in _CLEAN_FIELDS},
            "queries": oracle.queries,
            "first_fooled": oracle.first_fooled,
            "margin": round(float(oracle.goal.leads(trial.scores).min()), 4),
        }
        if oracle.goal.target is not None:
            facts["target"] = classifier.classes.names[oracle.goal.target]
        if oracle.goal.excluded is not None:
            facts["target"] = "misread"
        if oracle.constraints.views:
            facts |= {
                "views": oracle.constraints.views,
                "survival": trial.survival and round(trial.survival, 4),
            }
        result = instance.result(self._image(trial), trial.parameters, facts | overrides)
        return result.with_fields({"prediction": classifier.prediction(trial.scores, truth)})
