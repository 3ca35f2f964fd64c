"""Running an attack on one sign, and writing down what happened."""

from collections.abc import Iterator
from dataclasses import dataclass

from natadv_core.arrays import Pixels
from natadv_core.attacks.adaptive import AdaptiveSearch, Effort
from natadv_core.attacks.published.pursuit import Published
from natadv_core.attacks.referee import Referee, Trial
from natadv_core.attacks.rules import Rules
from natadv_core.attacks.stage import Subject
from natadv_core.classifiers.scorer import Scorer
from natadv_core.sample import Record, Sample

_SURVEY_BATCH = 64
_CLEAN_FIELDS = ("index", "label", "confidence", "correct")


@dataclass(frozen=True)
class Attack:
    classifier: Scorer
    rules: Rules
    search: Effort | Published
    """An effort selects the adaptive search."""

    def run(self, subject: Subject, *, keep: bool = False, full_size: bool = False) -> "Outcome":
        """`keep` keeps every candidate's trial. `full_size` never searches a smaller copy."""
        referee = Referee(subject, self.classifier, self.rules)
        referee.history = [] if keep else None
        if full_size:
            referee.working = subject.stage
        if referee.already_wrong or referee.goal.target == referee.goal.truth:
            return Outcome(self, referee, referee.clean)
        return Outcome(self, referee, referee.settle(self._search(referee)))

    def _search(self, referee: Referee) -> Trial | None:
        if callable(self.search):
            referee.start_viewing()
            return self.search(referee)
        found = AdaptiveSearch(referee).run("first" if self.rules.views else self.search)
        if self.rules.views and found and found.fools:  # until now, views would have been wasted
            referee.start_viewing()
            return AdaptiveSearch(referee).run(self.search, found.parameters)
        return found


@dataclass(frozen=True)
class Outcome:
    attack: Attack
    referee: Referee
    final: Trial

    @property
    def image(self) -> Pixels:
        return self._image(self.final)

    def _image(self, trial: Trial) -> Pixels:
        subject = self.referee.subject
        if trial.image is not None or trial.parameters is None:
            return subject.sample.pixels if trial.image is None else trial.image
        return subject.stage.render_one(trial.parameters)

    def survey(self) -> None:
        """Spend what is left of the budget on random candidates, for the history's sake."""
        referee, rng = self.referee, self.referee.subject.rng("survey")
        if not callable(self.attack.search) and not referee.already_wrong:
            for _ in range(0, 3 * referee.room, _SURVEY_BATCH):  # the floor drops some
                referee.probe(referee.subject.moves.start(rng, _SURVEY_BATCH))

    def result(self) -> Sample:
        return self._sample(self.final, {})

    def candidates(self) -> Iterator[Sample]:
        """A result for every candidate that was scored, numbered as variants."""
        if not self.referee.history:
            yield self.result()
        for number, trial in enumerate(self.referee.history or (), 1):
            yield self._sample(trial, {"queries": trial.query}).with_fields({"variant": number})

    def _sample(self, trial: Trial, overrides: Record) -> Sample:
        referee, classifier = self.referee, self.attack.classifier
        subject = referee.subject
        status = "already_wrong" if referee.already_wrong else "fooled" if trial.fools else "held"
        truth = classifier.truth(subject.sample)
        clean = classifier.prediction(referee.clean.scores, truth, top=1)
        facts = {
            "status": status,
            "search": "paper" if callable(self.attack.search) else "adaptive",
            "model": classifier.name,
            "clean": {key: value for key, value in clean.items() if key in _CLEAN_FIELDS},
            "queries": referee.queries,
            "first_fooled": referee.first_fooled,
            "margin": round(float(referee.goal.leads(trial.scores).min()), 4),
        }
        if referee.goal.target is not None:
            facts["target"] = classifier.classes.names[referee.goal.target]
        if referee.rules.views:
            facts |= {
                "views": referee.rules.views,
                "survival": trial.survival and round(trial.survival, 4),
            }
        result = subject.result(self._image(trial), trial.parameters, facts | overrides)
        return result.with_fields({"prediction": classifier.prediction(trial.scores, truth)})
