"""Running a command that perturbs signs, on threads or on worker processes."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from natadv_cli import batch
from natadv_cli.batch import Writer
from natadv_cli.options.attack import Perturbing
from natadv_cli.options.inputs import MOST_THREADS, Inputs
from natadv_cli.output import console
from natadv_cli.output.data_set_writer import with_annotations
from natadv_cli.output.image_writers import SidePictures
from natadv_core.attacks.approach import approached
from natadv_core.attacks.attack import AttackResult
from natadv_core.attacks.goal import Goal
from natadv_core.attacks.published import PUBLISHED
from natadv_core.attacks.published.state import Published
from natadv_core.attacks.runner import Runner, adaptive_attack
from natadv_core.attacks.selection import Unit
from natadv_core.attacks.whole_frame import all_signs
from natadv_core.data.sample import Sample
from natadv_core.errors import InputError, NoSignError, naming
from natadv_core.masks.masker import Masker
from natadv_core.perturbations.base import Perturbation
from natadv_core.perturbations.registry import REGISTRY
from natadv_core.reports.sweep import sweep
from natadv_core.runtime.session import Runtime
from natadv_core.text import counted

type Product = tuple[Sample, str | None]
"""An image, and the status of the search that it shows, or else one of these two."""
_HEAT_MAP, _NO_SIGN = "heat map", "no sign"
_LEAST_SEARCHES = 4  # for fewer, starting a process may cost more than it saves


@dataclass(frozen=True)
class Job:
    """What one command asks of the runner. It can be sent to a worker process."""

    given: Perturbing
    build: Callable[[Runtime], Perturbation]
    published: Callable[[Any], Published] | None = None
    """It makes the perturbation's published search, where that has options."""
    sweep_frames: int | None = None
    heat_map: bool = False
    every_candidate: bool = False
    least: float | None = None
    """With it, each random draw has any strength from this up to the one that `build` gives."""

    def run(self, writer: Writer[Any], maps: SidePictures | None = None) -> None:
        if self.least is not None and (self.given.model or self.sweep_frames):
            raise InputError("a range is for random draws; give -m and --sweep only the most")
        runner, statuses = self._runner(), list[str | None]()
        model, given = runner.attack.classifier if runner.attack else None, self.given
        plain = self.sweep_frames or self.heat_map or self.every_candidate
        if given.per_frame and plain:
            raise InputError("--per-frame writes whole frames; drop it, or the picture of one sign")
        alone = plain or REGISTRY[runner.perturbation.name].whole_image
        unit: Unit = "frame" if given.per_frame else "sign" if alone else "approach"
        selection = given.inputs.selection(model, least_side=given.min_size, unit=unit)
        listing = batch.listing(given.inputs, selection, batch.outputs_of(writer, maps))
        writer = with_annotations(writer, listing.data_set) if given.per_frame else writer
        with self._workers(runner, listing.count or 0) as (inputs, products):

            def work(sample: Sample) -> Iterator[Sample]:
                for image, status in products(sample):
                    if maps and status == _HEAT_MAP:
                        maps.add(image.pixels, sample)
                    else:
                        statuses.append(status)
                        yield image

            batch.run(inputs, work, writer, maps, selection)
        counts = Counter(filter(None, statuses))
        if unchanged := counts.pop(_NO_SIGN, 0):
            console.say(f"natadv: passed {counted(unchanged, 'image')} without a sign through")
        if runner.attack and counts:
            wrong = counts["already_wrong"]
            aside = f"; {wrong} more misread when clean" if wrong else ""
            console.remark(f"fooled {counts['fooled']} of {counts.total() - wrong}{aside}")

    @contextmanager
    def _workers(
        self, runner: Runner, expected: int
    ) -> Iterator[tuple[Inputs, Callable[[Sample], Iterable[Product]]]]:
        """Processes for many cores or many searches, unless there is too much to send back.

        `expected` is 0 for a pipe, whose length is unknown.
        """
        inputs, attack, here = self.given.inputs, runner.attack, partial(self._products, runner)
        count = inputs.processes(attack is not None and attack.classifier.device == "cuda")
        many = attack and count > 1 and not 0 < expected < _LEAST_SEARCHES
        if self.every_candidate or self.given.count > 8 or not (many or count > MOST_THREADS):
            yield inputs, here
            return
        job = replace(self, given=replace(self.given, inputs=replace(inputs, jobs=count)))
        with batch.shared_with_processes(here, job._worker, count - 1) as products:
            yield job.given.inputs, products

    def _worker(self) -> Callable[[Sample], list[Product]]:
        runner = self._runner()
        return lambda sample: list(self._products(runner, sample))

    def _runner(self) -> Runner:
        given, options, runtime = self.given, self.given.options, self.given.inputs.runtime
        legibility, perturbation = options.legibility(given.model is not None), self.build(runtime)
        runner = Runner(
            perturbation, Masker(options.mask), legibility, options.seed, least=self.least
        )
        if given.model is None:
            return runner
        classifier = given.preprocessing.load(given.model, runtime)
        if options.target is not None:
            with naming("--target"):
                Goal.of(classifier, 0, options.target)
        attack = adaptive_attack(perturbation.name, classifier, options.constraints())
        search = "least" if given.minimize else attack.search
        if options.search == "paper":
            if not self.published and perturbation.name not in PUBLISHED:
                raise InputError("no search was published for this perturbation; drop --search")
            search = (
                self.published(perturbation) if self.published else PUBLISHED[perturbation.name]
            )
        keep, every = self.heat_map or self.every_candidate, self.every_candidate
        return replace(
            runner, attack=replace(attack, search=search, keep_trials=keep, full_size=every)
        )

    def _products(self, runner: Runner, sample: Sample) -> Iterator[Product]:
        try:
            yield from self._perturbed(runner, sample)
        except NoSignError:
            if not self.given.pass_through:
                raise
            yield sample.with_fields({"unchanged": _NO_SIGN}), _NO_SIGN

    def _perturbed(self, runner: Runner, sample: Sample) -> Iterator[Product]:
        if self.given.per_frame or sample.approach:
            for variant in range(1, self.given.count + 1) if self.given.count > 1 else [None]:
                if self.given.per_frame:
                    yield all_signs(runner, sample, variant), None
                else:
                    frames = approached(runner, sample.approach, variant)
                    yield from ((f, f.record["attack"].get("status")) for f in frames)
            return
        for result in runner(sample, self.given.count):
            search = result if isinstance(result, AttackResult) else None
            if self.sweep_frames:
                yield (
                    sweep(result, self.sweep_frames),
                    search.oracle.status(search.final) if search else None,
                )
                continue
            if search and self.heat_map:
                search.survey()
            for image in (
                search.candidates() if search and self.every_candidate else [result.result()]
            ):
                yield image, image.record["attack"].get("status")
            if search and self.heat_map:
                from natadv_core.reports.heatmap import leaf_heatmap  # it loads fonts

                yield Sample(leaf_heatmap(search.oracle)), _HEAT_MAP


def from_registry(name: str, strength: float, runtime: Runtime) -> Perturbation:
    return REGISTRY[name].build(strength)
