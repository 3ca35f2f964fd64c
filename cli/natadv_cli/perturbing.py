"""What the commands that perturb a sign share: a random draw, or with -m a search."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from typer import Option

from natadv_cli.options.attack import AttackOptions
from natadv_cli.options.inputs import MOST_THREADS, Inputs
from natadv_cli.options.model import Preprocessing
from natadv_cli.output import console
from natadv_core.errors import InputError, require_within
from natadv_core.perturbations.registry import REGISTRY

if TYPE_CHECKING:
    from natadv_cli.batch import Writer
    from natadv_cli.output.image_writers import SidePictures
    from natadv_core.attacks.attack import AttackResult
    from natadv_core.attacks.published.state import Published
    from natadv_core.attacks.runner import Runner
    from natadv_core.data.sample import Sample
    from natadv_core.perturbations.base import Perturbation
    from natadv_core.runtime.session import Runtime

_Product: TypeAlias = "tuple[Sample, str | None]"
"""An image, and the status of the search that it shows, or else `_HEAT_MAP`."""
_HEAT_MAP = "heat map"
_SIGNS_PER_PROCESS = 8  # with fewer, starting a process costs more than it saves


@dataclass(frozen=True)
class Job:
    """What one command asks of the runner. It can be sent to a worker process."""

    build: "Callable[[Runtime], tuple[Perturbation, Published | None]]"
    """It gives the perturbation, and its published search if that needs options."""
    sweep_frames: int | None = None
    heat_map: bool = False
    every_candidate: bool = False


@dataclass(frozen=True)
class Perturbing:
    """The options of a command that perturbs, and how it runs."""

    inputs: Inputs
    options: AttackOptions
    preprocessing: Preprocessing
    model: Annotated[
        str | None, Option("--model", "-m", help="Search against this ONNX classifier, or gtsrb.")
    ] = None
    count: Annotated[int, Option(help="Variants to make of each image.")] = 1
    minimize: Annotated[
        bool, Option("--minimize", help="Spend the rest of the budget on the least that fools.")
    ] = False

    def __post_init__(self) -> None:
        require_within("--count", self.count, 1, 100_000)
        flags = {
            name: getattr(self.options, name) for name in ("search", "budget", "views", "target")
        }
        flags |= {"minimize": self.minimize or None} | vars(self.preprocessing)
        for flag, value in flags.items() if self.model is None else ():
            if value is not None:
                raise InputError(f"--{flag.replace('_', '-')} needs a classifier; add -m")
        if self.minimize and self.options.search == "paper":
            raise InputError("--minimize is part of the adaptive search; drop it or --search paper")
        self.options.constraints()

    def run(self, job: Job, writer: "Writer[Any]", maps: "SidePictures | None" = None) -> None:
        from natadv_cli import batch

        runner, statuses = self._runner(job), list[str | None]()
        on_gpu = runner.attack is not None and runner.attack.classifier.device == "cuda"
        count = self.inputs.processes(on_gpu)
        streaming = job.every_candidate or self.count > _SIGNS_PER_PROCESS  # too much to send back
        worthwhile = count > MOST_THREADS or (
            runner.attack
            and count > 1
            and batch.expected(self.inputs) >= _SIGNS_PER_PROCESS * count
        )
        inputs = replace(self.inputs, jobs=count) if worthwhile and not streaming else self.inputs
        produce = partial(self._products, job, runner)
        sharing = batch.shared_with_processes(
            produce, partial(replace(self, inputs=inputs)._worker, job), count - 1
        )
        with sharing if worthwhile and not streaming else nullcontext(produce) as products:

            def work(sample: "Sample") -> Iterator["Sample"]:
                for image, status in products(sample):
                    if maps and status == _HEAT_MAP:
                        maps.add(image.pixels, sample)
                    else:
                        statuses.append(status)
                        yield image

            batch.run(inputs, work, writer, maps.path if maps else None)
        if maps:
            maps.close()
        if runner.attack and (counts := Counter(statuses)):
            wrong = counts["already_wrong"]
            aside = f"; {wrong} more misread when clean" if wrong else ""
            console.remark(f"fooled {counts['fooled']} of {counts.total() - wrong}{aside}")

    def _worker(self, job: Job) -> Callable[["Sample"], list[_Product]]:
        runner = self._runner(job)
        return lambda sample: list(self._products(job, runner, sample))

    def _runner(self, job: Job) -> "Runner":
        from natadv_core.attacks.published import PUBLISHED
        from natadv_core.attacks.runner import Runner, adaptive_attack
        from natadv_core.masks.masker import Masker

        options, runtime = self.options, self.inputs.runtime
        legibility = options.legibility(searching=self.model is not None)
        perturbation, published = job.build(runtime)
        runner = Runner(perturbation, Masker(options.mask), legibility, options.seed)
        if self.model is None:
            return runner
        classifier = self.preprocessing.load(self.model, runtime)
        if options.target is not None:
            try:
                classifier.classes.index(options.target)
            except InputError as error:
                raise InputError(f"--target: {error}") from error
        attack = adaptive_attack(perturbation.name, classifier, options.constraints())
        if options.search == "paper":
            if (published := published or PUBLISHED.get(perturbation.name)) is None:
                raise InputError("no search was published for this perturbation; drop --search")
            attack = replace(attack, search=published)
        attack = replace(attack, search="least") if self.minimize else attack
        keep = job.heat_map or job.every_candidate
        return replace(
            runner, attack=replace(attack, keep_trials=keep, full_size=job.every_candidate)
        )

    def _products(self, job: Job, runner: "Runner", sample: "Sample") -> Iterator[_Product]:
        from natadv_core.attacks.attack import AttackResult

        for result in runner(sample, self.count):
            status = result.status(result.final) if isinstance(result, AttackResult) else None
            if job.sweep_frames:
                from natadv_core.reports.sweep import sweep

                yield sweep(result, job.sweep_frames), status
            elif isinstance(result, AttackResult) and (job.heat_map or job.every_candidate):
                yield from _surveyed(job, result)
            else:
                yield result.result(), status


def _surveyed(job: Job, result: "AttackResult") -> Iterator[_Product]:
    from natadv_core.data.sample import Sample
    from natadv_core.reports.heatmap import leaf_heatmap

    if job.heat_map:
        result.survey()
    for image in result.candidates() if job.every_candidate else [result.result()]:
        yield image, image.record["attack"]["status"]
    if job.heat_map:
        yield Sample(leaf_heatmap(result.oracle)), _HEAT_MAP


def from_registry(name: str, strength: float, runtime: "Runtime") -> tuple["Perturbation", None]:
    return REGISTRY[name].build(strength), None
