"""Running an attack on one sign, and writing down what happened."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from natadv_core.attacks.adaptive import AdaptiveSearch, Effort
from natadv_core.attacks.referee import Referee, Trial
from natadv_core.attacks.rules import Rules
from natadv_core.attacks.stage import Subject
from natadv_core.classifiers.classifier import Classifier
from natadv_core.sample import Record, Sample

Search: TypeAlias = Callable[[Referee], Trial | None]
_SURVEY_BATCH = 64
_CLEAN_FIELDS = ("index", "label", "confidence", "correct")


def adaptive(effort: Effort) -> Search:
    return lambda referee: AdaptiveSearch(referee).run(effort)


@dataclass(frozen=True)
class Attack:
    classifier: Classifier
    rules: Rules
    search: Search

    def run(self, subject: Subject, *, keep: bool = False, full_size: bool = False) -> "Outcome":
        """`keep` keeps every candidate's trial. `full_size` never searches a smaller copy."""
        referee = Referee(subject, self.classifier, self.rules)
        referee.history = [] if keep else None
        if full_size:
            referee.working = subject.stage
        final = referee.clean if referee.clean.misread else referee.settle(self.search(referee))
        return Outcome(self, referee, final)


@dataclass(frozen=True)
class Outcome:
    attack: Attack
    referee: Referee
    final: Trial

    def survey(self) -> None:
        """Spend what is left of the budget on random candidates, for the history's sake."""
        referee, rng = self.referee, self.referee.subject.rng("survey")
        if referee.rules.search == "adaptive" and not referee.clean.misread:
            for _ in range(0, 3 * referee.remaining, _SURVEY_BATCH):  # the floor drops some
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
        subject, image = referee.subject, trial.image
        if image is None and trial.parameters is not None:
            image = subject.stage.render_one(trial.parameters)
        status = "already_wrong" if referee.clean.misread else "fooled" if trial.misread else "held"
        truth = classifier.truth(subject.sample)
        clean = classifier.prediction(referee.clean.scores, truth, top=1)
        facts = {
            "status": status,
            "search": referee.rules.search,
            "model": classifier.path.stem,
            "clean": {key: value for key, value in clean.items() if key in _CLEAN_FIELDS},
            "queries": referee.queries,
            "first_fooled": referee.first_fooled,
            "margin": round(trial.margin, 4),
        }
        image = subject.sample.pixels if image is None else image
        result = subject.result(image, trial.parameters, facts | overrides)
        return result.with_fields({"prediction": classifier.prediction(trial.scores, truth)})
