"""From the findings of all signs to a report's figures."""

from collections import Counter, defaultdict
from statistics import fmean, median_high
from typing import cast

import numpy as np
import pandas as pd

from natadv_core.check import report
from natadv_core.check.config import CheckConfig, fingerprint
from natadv_core.check.findings import DrawSummary, Findings
from natadv_core.check.outcomes import CLEAN, Outcomes, outcome_table
from natadv_core.check.replay import to_replay
from natadv_core.check.reviewed import Dropped
from natadv_core.check.settings import Plan
from natadv_core.check.statistics import interval
from natadv_core.data.sample import Sample
from natadv_core.io.records import without_absolute_paths
from natadv_core.models.labels import canonical
from natadv_core.models.scorer import Scorer
from natadv_core.perturbations.registry import REGISTRY

FEW_SIGNS = 5
"""With fewer, even a class that is always read correctly may truly be wrong half of the time."""
REAL_WORLD = ("wear", "sticker")
"""What most real damage is. docs/prediction.md sets their figure beside real damaged signs."""
_CONFUSIONS = 10
_SIZES = ["under 32", "32 to 63", "64 to 127", "128 or more"]


def sign_key(sample: Sample) -> str:
    return fingerprint(sample.identity, canonical(sample.label or ""))


def sign_group(sample: Sample) -> str:
    return fingerprint(sample.group or sign_key(sample))


def in_order[T](by_position: dict[int, T]) -> list[T]:
    """As the inputs were given, in whatever order they were checked."""
    return [by_position[position] for position in sorted(by_position)]


class Tally:
    """Running totals over the signs. It keeps no pixels."""

    def __init__(self, config: CheckConfig, classifiers: list[Scorer]) -> None:
        self._config, self._classifiers = config, classifiers
        self.by_model = [ModelTally(index) for index in range(len(classifiers))]
        self._draws = defaultdict[tuple[str, float], list[DrawSummary]](list)
        self._transfers = defaultdict[tuple[str, int, int], Counter[bool]](Counter)
        self._signs, self._unmasked = dict[int, report.Sign](), dict[int, str]()

    def __len__(self) -> int:
        return len(self._signs)

    @property
    def signs(self) -> list[report.Sign]:
        return in_order(self._signs)

    @property
    def unmasked(self) -> list[str]:
        return in_order(self._unmasked)

    def add(self, position: int, sample: Sample, findings: Findings, dropped: Dropped) -> None:
        """`position` is the sign's place among the inputs."""
        config, key, name = self._config, sign_key(sample), without_absolute_paths(sample.id)
        results, kept = [], dropped.taken_from(findings)
        for model, truth in enumerate(findings.truths):
            self.by_model[model].add(kept, clean_counts=not dropped.clean)
            own = Outcomes(findings, dropped, model, scorer := self._classifiers[model])
            tests = list(own.tests(config.plan, defended=bool(config.defense)))
            label = scorer.classes.names[truth]
            results.append(report.SignResult(config.names[model], own.clean, tests, truth, label))
        mask = None if sample.mask is None else fingerprint(np.packbits(sample.mask).tobytes())
        box = sample.window and sample.box
        group, replay = sign_group(sample), to_replay(sample, findings.failures)
        self._signs[position] = report.Sign(name, key, group, results, mask, box, replay)
        if len(findings.draws) < len(config.plan.cells):
            self._unmasked[position] = name
        for draws in findings.draws:
            self._draws[draws.attack, draws.strength].append(draws)
        for failure in kept.failures:
            source = failure.searched
            if failure.found_by == "search" and source in failure.misreadings:
                for target, result in enumerate(results):
                    if target != source and result.clean == "correct":
                        fooled = target in failure.misreadings
                        self._transfers[failure.attack, source, target][fooled] += 1

    def models(self) -> list[report.ModelReport]:
        return [self._model(index) for index in range(len(self.by_model)) if self._signs]

    def coverage(self) -> list[report.Coverage]:
        found = []
        for model, classifier in enumerate(self._classifiers):
            names = classifier.classes.names[: classifier.missed]
            counts = Counter(i for i, _ in {(s.results[model].index, s.group) for s in self.signs})
            missing = [name for index, name in enumerate(names) if not counts[index]]
            few = {name: counts[i] for i, name in enumerate(names) if 0 < counts[i] < FEW_SIGNS}
            found.append(report.Coverage(self._config.names[model], len(names), missing, few))
        return found

    def transfer(self) -> list[report.Transfer]:
        names, order = self._config.names, list(self._config.plan.strengths)
        entries = sorted(self._transfers.items(), key=lambda e: (order.index(e[0][0]), e[0][1:]))
        return [
            report.Transfer(attack, names[source], names[target], counts[True], counts.total())
            for (attack, source, target), counts in entries
        ]

    def _model(self, index: int) -> report.ModelReport:
        own, classifier = self.by_model[index], self._classifiers[index]
        table, names = outcome_table(self.signs, index), classifier.classes.names
        by_test = table.groupby(["attack", "strength"])
        ranked = sorted(own.confusions.items(), key=lambda entry: (-entry[1], entry[0]))
        return report.ModelReport(
            self._config.names[index],
            self._config.models[index].fingerprint,
            classifier.device,
            own.queries,
            _rate(table[table.attack == CLEAN], "typical"),
            [self._test(own, *cell, by_test.get_group(cell)) for cell in self._config.plan.cells],
            _classes(table),
            [report.Confusion(names[a], names[b], n) for (a, b), n in ranked[:_CONFUSIONS]],
            own.least_wear(),
            _sizes(table),
            _real_world(table, self._config.plan),
            self._config.spec_doubt(index),
        )

    def _test(
        self, own: ModelTally, attack: str, strength: float, rows: pd.DataFrame
    ) -> report.Test:
        plan, draws = self._config.plan, self._draws[attack, strength]
        return report.Test(
            attack,
            strength,
            report.Method.current(plan, REGISTRY[attack].whole_image),
            typical=_rate(rows, "typical", plan.draws),
            worst=_rate(rows, "worst"),
            applied=_mean([d.applied for d in draws]),
            illegible=_mean([d.illegible / plan.draws for d in draws]),
            typical_ssim=_mean([d.ssim for d in draws]),
            worst_ssim=_mean([ssim for at, ssim in own.similarities[attack] if at <= strength]),
            unaware=_rate(rows, "unaware") if self._config.defense else None,
        )


class ModelTally:
    """The totals of one model that its outcomes do not hold."""

    def __init__(self, model: int) -> None:
        self._model, self.queries, self.saturated = model, 0, 0
        self.clean_readings = list[tuple[int, int]]()
        """For each image, its true class and the one that was read."""
        self.confusions = Counter[tuple[int, int]]()
        self.similarities = defaultdict[str, list[tuple[float, float]]](list)
        """By attack: the strength and the SSIM of each misreading that its search found."""
        self._least = list[float]()

    def add(self, findings: Findings, *, clean_counts: bool) -> None:
        model = self._model
        truth, clean = findings.truths[model], findings.clean[model].index
        failures = [failure for failure in findings.failures if model in failure.misreadings]
        readings = {failure.misreadings[model].index for failure in failures}
        readings.add(clean if clean_counts else truth)
        self.confusions.update((truth, read) for read in readings - {truth})
        self.clean_readings.append((truth, clean))
        self.queries += findings.queries[model]
        self.saturated += findings.saturated[model]
        for failure in failures:
            if (failure.found_by, failure.searched) == ("search", model):
                self.similarities[failure.attack].append((failure.strength, failure.ssim))
        if not findings.already_wrong[model] and any(d.attack == "wear" for d in findings.draws):
            worn = (f for f in failures if f.attack == "wear")
            alphas = (f.least if f.least and f.searched == model else f.applied for f in worn)
            self._least.append(min(alphas, default=np.inf))

    def least_wear(self) -> report.LeastWear | None:
        if not self._least:
            return None
        middle, fooled = median_high(self._least), int(np.isfinite(self._least).sum())
        return report.LeastWear(None if middle == np.inf else middle, fooled, len(self._least))


def _mean(values: list[float]) -> float | None:
    return round(fmean(values), 4) if values else None


def _rate(rows: pd.DataFrame, column: str, each: int = 1) -> report.Rate:
    """`each` is how many trials a row stands for."""
    groups = rows.groupby("group", sort=False)[column]
    hits, trials = (each * groups.sum()).round().to_numpy(), each * groups.size().to_numpy()
    low, high = interval(hits, trials)
    correct, total = int(hits.sum()), int(trials.sum())
    accuracy, doubtful = round(correct / total, 4), round(each * rows[f"{column}_doubtful"].sum())
    return report.Rate(correct, total, accuracy, (round(low, 4), round(high, 4)), doubtful)


def _real_world(table: pd.DataFrame, plan: Plan) -> report.Rate | None:
    """Both kinds have three strengths, so pooling their draws gives them equal weights."""
    if any(plan.strengths.get(name) != REGISTRY[name].strengths for name in REAL_WORLD):
        return None
    return _rate(table[table.attack.isin(REAL_WORLD)], "typical", plan.draws)


def _sizes(table: pd.DataFrame) -> list[report.SizeResult]:
    sides = pd.cut(table.side.astype(float), (0, 32, 64, 128, np.inf), right=False, labels=_SIZES)
    results = []
    for name, rows in table.groupby(sides, observed=True):
        clean, tests = rows[rows.attack == CLEAN], rows[rows.attack != CLEAN]
        means = (round(float(own.mean()), 4) for own in (clean.typical, tests.typical, tests.worst))
        results.append(report.SizeResult(str(name), len(clean), *means))
    return results


def _classes(table: pd.DataFrame) -> list[report.ClassResult]:
    results = []
    for index, rows in table.groupby("class"):
        clean, tests = rows[rows.attack == CLEAN], rows[rows.attack != CLEAN]
        by_attack = tests.groupby("attack", sort=False).worst.mean().round(4)
        results.append(
            report.ClassResult(
                clean.label.iloc[0],
                len(clean),
                clean=round(float(clean.typical.mean()), 4),
                typical=round(float(tests.typical.mean()), 4),
                worst=round(float(tests.worst.mean()), 4),
                attacks={str(attack): float(share) for attack, share in by_attack.items()},
                index=int(cast(int, index)),
            )
        )
    return sorted(results, key=lambda result: (result.worst, result.typical))
