"""From findings to a report's figures. Only a few dozen numbers are kept per sign."""

from collections import Counter, defaultdict
from statistics import median_high

import numpy as np

from natadv_core.arrays import Floats
from natadv_core.campaigns import report
from natadv_core.campaigns.findings import UNREAD, Finding, Reading
from natadv_core.campaigns.kit import Kit, fingerprint
from natadv_core.campaigns.settings import Plan
from natadv_core.campaigns.statistics import interval
from natadv_core.classifiers.labels import canonical
from natadv_core.classifiers.scorer import Scorer
from natadv_core.sample import Sample

_CONFUSIONS = 10


class Tally:
    def __init__(self, kit: Kit, classifiers: list[Scorer]) -> None:
        self._kit, self._classifiers = kit, classifiers
        self._models = [_ModelTally(kit.plan) for _ in classifiers]
        self._similarity = defaultdict[tuple[str, float], list[float]](lambda: [0, 0])
        self._transfers = defaultdict[tuple[str, int, int], Counter[bool]](Counter)
        self.signs: list[report.Sign] = []
        self.unmasked: list[str] = []

    def add(self, sample: Sample, finding: Finding) -> None:
        pairs = zip(self._models, finding.readings, strict=True)
        correct = [tally.add(reading) for tally, reading in pairs]
        key = fingerprint(sample.digest, canonical(sample.label or ""))
        self.signs.append(report.Sign(sample.id, key, sample.group or key, correct))
        if finding.ssim.keys() != self._kit.plan.strengths.keys():
            self.unmasked.append(sample.id)
        for name, values in finding.ssim.items():
            for strength, value in zip(self._kit.plan.strengths[name], values, strict=True):
                total, count = self._similarity[name, strength]
                self._similarity[name, strength] = [total + value, count + 1]
        for source, reading in enumerate(finding.readings):
            for name, ordeal in reading.ordeals.items():
                for target, other in enumerate(finding.readings):
                    if ordeal.failure and target != source and other.clean == other.truth:
                        self._transfers[name, source, target][ordeal.failure.transfers[target]] += 1

    def models(self) -> list[report.ModelReport]:
        return [self._model(index) for index in range(len(self._models)) if self.signs]

    def transfer(self) -> list[report.Transfer]:
        names, order = self._kit.names, list(self._kit.plan.strengths)
        entries = sorted(self._transfers.items(), key=lambda e: (order.index(e[0][0]), e[0][1:]))
        return [
            report.Transfer(attack, names[source], names[target], counts[True], counts.total())
            for (attack, source, target), counts in entries
        ]

    def near_chance(self) -> list[str]:
        """A problem for each model whose clean readings are no better than guesses."""
        problems = []
        for model, own, classifier in zip(
            self.models(), self._models, self._classifiers, strict=False
        ):
            clean, chance = model.clean, 1 / len(classifier.classes.names)
            constant = len(own.readings) == 1 < len(set(own.truths))
            unproven = clean.interval[0] <= chance and clean.accuracy < 0.75
            if constant or unproven or clean.accuracy <= chance + 0.1 * (1 - chance):
                problems.append(
                    f"{model.name} reads {clean.correct} of {clean.total} clean signs, which is "
                    "near chance; check the labels, and the preprocessing with `natadv spec`"
                )
        return problems

    def _model(self, index: int) -> report.ModelReport:
        own, plan, classifier = self._models[index], self._kit.plan, self._classifiers[index]
        names, groups = classifier.classes.names, group_indices(self.signs)
        counts = np.array([sign.correct[index] for sign in self.signs])
        typical, worst = np.split(counts[:, 1:], 2, axis=1)
        unaware = np.reshape(own.unaware, worst.shape).astype(int)
        tests = [
            report.Test(
                *cell,
                _rate(typical[:, place], plan.draws, groups),
                _rate(worst[:, place], 1, groups),
                _mean(*self._similarity[cell]),
                _mean(*own.found[place].tolist()),
                _rate(unaware[:, place], 1, groups) if self._kit.defense else None,
            )
            for place, cell in enumerate(plan.cells)
        ]
        ranked = sorted(own.confusions.items(), key=lambda entry: (-entry[1], entry[0]))
        return report.ModelReport(
            self._kit.names[index],
            self._kit.models[index].fingerprint,
            classifier.device,
            own.queries,
            _rate(counts[:, 0], 1, groups),
            tests,
            _classes(counts, np.array(own.truths), names, plan),
            [report.Confusion(names[a], names[b], n) for (a, b), n in ranked[:_CONFUSIONS]],
            own.least_wear(),
        )


class _ModelTally:
    def __init__(self, plan: Plan) -> None:
        self._plan, self.queries = plan, 0
        self.truths, self.readings, self._least = list[int](), set[int](), list[float]()
        self.confusions = Counter[tuple[int, int]]()
        self.unaware = bytearray()  # 1 or 0, per sign and test
        self.found = np.zeros((len(plan.cells), 2))  # the sum of SSIM, and the count

    def add(self, reading: Reading) -> list[int]:
        """The worst case holds only if nothing has fooled at that strength or a lower one."""
        truth, right = reading.truth, reading.clean == reading.truth
        typical, worst, seen = list[int](), list[int](), {reading.clean}
        for name, strengths in self._plan.strengths.items():
            ordeal, least, blind = reading.ordeals[name], np.inf, np.inf
            for strength, reads in zip(strengths, ordeal.draws, strict=True):
                seen.update(reads)
                if reads.count(truth) < len(reads) or ordeal.unaware == strength:
                    least, blind = min(least, strength), strength
                self.unaware.append(right and blind == np.inf)
                if ordeal.failure and ordeal.failure.strength <= strength:
                    least = min(least, ordeal.failure.least)
                    seen.add(ordeal.failure.read)
                    self.found[len(worst)] += (ordeal.failure.ssim, 1)
                typical.append(reads.count(truth))
                worst.append(int(right and least == np.inf))
            if name == "wear" and right and ordeal.draws[0] != [UNREAD]:
                self._least.append(least)
        self.confusions.update((truth, read) for read in seen - {truth, UNREAD})
        self.truths.append(truth)
        self.readings.add(reading.clean)
        self.queries += reading.queries
        return [int(right), *typical, *worst]

    def least_wear(self) -> report.LeastWear | None:
        if not self._least:
            return None
        middle, fooled = median_high(self._least), int(np.isfinite(self._least).sum())
        return report.LeastWear(None if middle == np.inf else middle, fooled, len(self._least))


def group_indices(signs: list[report.Sign]) -> Floats:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(sign.group, len(numbers)) for sign in signs])


def _mean(total: float, count: float) -> float | None:
    return round(total / count, 4) if count else None


def _rate(correct: Floats, each: int, groups: Floats) -> report.Rate:
    low, high = interval(np.bincount(groups, correct), each * np.bincount(groups))
    hits, total = int(correct.sum()), each * len(correct)
    return report.Rate(hits, total, round(hits / total, 4), (round(low, 4), round(high, 4)))


def _classes(
    counts: Floats, truths: Floats, names: list[str], plan: Plan
) -> list[report.ClassResult]:
    attacks, results = np.array([name for name, _ in plan.cells]), []
    for truth in sorted(set(truths.tolist())):
        own = counts[truths == truth]
        typical, worst = np.split(own[:, 1:], 2, axis=1)
        means = (round(float(part.mean()), 4) for part in (own[:, 0], typical / plan.draws, worst))
        by_attack = {n: round(float(worst[:, attacks == n].mean()), 4) for n in plan.strengths}
        clean, usual, searched = means
        results.append(
            report.ClassResult(names[truth], len(own), clean, usual, searched, by_attack)
        )
    return sorted(results, key=lambda result: (result.worst, result.typical))
