"""natadv check"""

import os
import time
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from natadv_cli.options.common import DefenseOption, GeneratorOption, MaskOption, numbers
from natadv_cli.options.inputs import Inputs
from natadv_cli.options.model import Confidence, Iou, SpecFlags, Then, say_origin, spec_fields
from natadv_cli.output import console
from natadv_cli.output.check_outputs import CheckOutputs
from natadv_core.errors import InputError, RunError
from natadv_core.perturbations.registry import GROUPS, REGISTRY, USUAL

if TYPE_CHECKING:
    from natadv_core.check.check import Check
    from natadv_core.check.executors import Executor
    from natadv_core.check.settings import Settings


@dataclass(frozen=True)
class SettingFlags:
    """The flags that are also keys of natadv.toml."""

    model: Annotated[
        list[str] | None,
        Option("--model", "-m", help="An ONNX file, gtsrb (default) or gtsrb-robust. Repeatable."),
    ] = None
    min_accuracy: Annotated[
        float | None, Option(help="Floor, to 1, on clean signs and on each test's random draws.")
    ] = None
    min_clean_accuracy: Annotated[float | None, Option(help="Another floor for clean signs.")] = (
        None
    )
    min_worst_accuracy: Annotated[float | None, Option(help="Floor on each test's search.")] = None
    min_class_accuracy: Annotated[
        float | None, Option(help="Floor on each class: clean, and over all random draws.")
    ] = None
    critical: Annotated[
        list[str] | None,
        Option(help="A class that may never be misread, or a pair as '30->80'. Repeatable."),
    ] = None
    baseline: Annotated[
        str | None, Option(help="An earlier report's JSON. A regression from it fails.")
    ] = None
    reviewed: Annotated[
        list[str] | None,
        Option(help="Answers from `natadv review`: drop what people could not read. Repeatable."),
    ] = None
    time: Annotated[
        str | None, Option(help="End by then, as 90s or 5m, and report on the signs done so far.")
    ] = None
    fail_fast: Annotated[
        bool | None, Option("--fail-fast", help="Stop once a rule has failed for certain.")
    ] = None
    attacks: Annotated[
        list[str] | None,
        Option(
            help=f"With commas between. Default: {', '.join(USUAL)}. Also: "
            f"{', '.join(name for name in (*REGISTRY, *GROUPS) if name not in USUAL)}."
        ),
    ] = None
    budget: Annotated[int | None, Option(help="Queries per sign, attack and strength (50).")] = None
    draws: Annotated[int | None, Option(help="Random draws for each of those (3).")] = None
    min_legibility: Annotated[float | None, Option(help="Floor on legibility (0.8).")] = None
    seed: Annotated[int | None, Option(help="With the image, fixes every random draw (0).")] = None
    generator: GeneratorOption = None
    defense: DefenseOption = None
    then: Then = None
    confidence: Confidence = None
    iou: Iou = None
    min_size: Annotated[int | None, Option(help="In frames, leave out smaller signs (16).")] = None

    def load(self, config: Path | None, strengths: list[str]) -> Settings:
        from natadv_core.check.settings import load_settings

        ladders = {}
        for name, equals, values in (text.partition("=") for text in strengths):
            if not equals:
                raise InputError(
                    f"--strengths takes a name and numbers, as wear=0.4,0.8, not {name!r}"
                )
            ladders[name] = numbers("--strengths", values)
        generator = self.generator and str(self.generator)
        return load_settings(config, vars(self) | {"generator": generator}, ladders)


def check(
    inputs: Inputs,
    flags: SettingFlags,
    outputs: CheckOutputs,
    preprocessing: SpecFlags,
    strengths: Annotated[
        list[str] | None, Option(help="One attack's strengths, as wear=0.4,0.8. Repeatable.")
    ] = None,
    config: Annotated[
        Path | None,
        Option(help="Settings. Default: natadv.toml, or [tool.natadv] in pyproject.toml."),
    ] = None,
    scheduler: Annotated[
        str | None, Option(help="Run on the Dask cluster at this address. Needs the cluster extra.")
    ] = None,
    mask: MaskOption = None,
) -> None:
    """Test a model on labelled signs under every natural perturbation, and give a verdict.

    Exits with 1 if a rule fails, and with 2 if an image or a model is unusable.
    Example: natadv check signs/ -m net.onnx --min-class-accuracy 0.8 --junit out.xml --html a.html
    """
    began = time.monotonic()
    import msgspec

    from natadv_cli import batch
    from natadv_cli.output.check_commands import CheckCommands, Invocation
    from natadv_cli.output.check_progress import CheckProgress
    from natadv_core.check.check import Check
    from natadv_core.check.failure_folder import FailureFolder

    settings, paths = flags.load(config, strengths or []), inputs.paths or ["-"]
    if outputs.save_baseline:
        if flags.baseline:
            raise InputError("--save-baseline compares with no baseline; drop it or --baseline")
        whole = {"baseline": None, "time": flags.time, "fail_fast": bool(flags.fail_fast)}
        settings = msgspec.structs.replace(settings, **whole)
    allowed = settings.seconds
    deadline = allowed and began + allowed - outputs.writing_time(allowed)
    if outputs.junit and not settings.has_rules:
        raise InputError(
            "--junit would show a pass, though no rule is set; add a floor such as "
            "--min-accuracy, or --baseline, or name your settings with --config"
        )
    used = [*paths, *settings.model, settings.baseline, config, "natadv.toml", "pyproject.toml"]
    used += [str(Path(model).with_suffix(".json")) for model in settings.model if Path(model).name]
    used += settings.reviewed
    used += [settings.generator, settings.defense, settings.then, mask, inputs.class_map]
    used += [preprocessing.labels] * os.path.exists(preprocessing.labels or "")  # noqa: PTH110
    outputs.require_usable(Path(path) for path in used if path)
    folder = (
        FailureFolder(outputs.failures, [Path(p) for p in paths if p != "-"])
        if outputs.failures
        else None
    )
    others = vars(flags) | {"strengths": strengths, "config": config}
    others |= {"box": inputs.box, "class_map": inputs.class_map}
    called = Invocation(paths, inputs.label, mask, vars(preprocessing), others, outputs.out)

    def remake(models: list[str]) -> str:
        dropped = dict.fromkeys(("baseline", "time", "fail_fast"))
        return called.check(model=models, **dropped, save_baseline=settings.baseline)

    job = Check(settings, spec_fields(vars(preprocessing)), inputs.device, mask, remake)
    for model in filter(None, [*job.config.models, job.config.reader]):
        say_origin(model.path, model.spec)
    selection = inputs.selection(job.evaluator.classifiers[0], least_side=settings.min_size)
    sources, total = batch.sources(inputs, selection), batch.listing(inputs, selection).count
    with (
        _executor(job, inputs, scheduler, total, timed=bool(deadline)) as executor,
        CheckProgress(job.pace, total, began, deadline).shown(),
    ):
        for rejected in job.run(sources, executor, outputs.out, folder, deadline):
            console.reject(rejected.name, rejected.error)
    report, problems = job.report(selection.left_out)
    report.problems[:] = map(console.with_flags, report.problems)
    console.rule_failed = report.verdict == "fail"
    if outputs.save_baseline and report.stopped:
        problems.append("it stopped early, so no baseline was saved; let it finish")
    for problem in problems:
        console.reject("check", InputError(problem))
    commands = CheckCommands(
        called,
        job.config,
        job.baseline.remedy if job.baseline else None,
        job.evaluator.classifiers[0].missed is not None,
    )
    outputs.write(report, job.gallery, commands)


def _executor(
    job: Check, inputs: Inputs, scheduler: str | None, total: int | None, *, timed: bool
) -> AbstractContextManager[Executor]:
    from natadv_core.check.executors import in_process, local_processes

    if scheduler is not None:
        if inputs.jobs is not None:
            raise InputError("a cluster has its own workers; drop --jobs or --scheduler")
        if find_spec("distributed") is None:
            raise RunError("--scheduler needs Dask; in natadv's folder: pip install '.[cluster]'")
        from natadv_core.check.cluster import dask_executor

        return dask_executor(job.config, scheduler)
    on_gpu = any(model.device == "cuda" for model in job.evaluator.classifiers)
    count = min(inputs.processes(on_gpu), total or 256)
    return (
        local_processes(job.config, count)
        if count > 1 or timed
        else nullcontext(in_process(job.evaluator))
    )
