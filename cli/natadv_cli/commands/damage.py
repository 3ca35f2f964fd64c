"""natadv damage"""

from collections.abc import Iterator
from functools import partial
from typing import Annotated

from typer import Option

from natadv_cli.options import AttackOptions, ImageOutput, Inputs, Preprocessing, require_within
from natadv_core.choices import MAX_ALPHA, WEAR_KINDS
from natadv_core.errors import InputError


def damage(
    inputs: Inputs,
    destination: ImageOutput,
    options: AttackOptions,
    preprocessing: Preprocessing,
    alpha: Annotated[
        float, Option(help=f"Strength of wear, 0 to {MAX_ALPHA}. With -m, the most to use.")
    ] = 0.8,
    kinds: Annotated[
        str | None, Option(help=f"Only these, with commas between: {', '.join(WEAR_KINDS)}.")
    ] = None,
    count: Annotated[int, Option(help="Variants to make of each image.")] = 1,
    model: Annotated[
        str | None,
        Option("--model", "-m", help="Search for wear that fools this ONNX classifier, or gtsrb."),
    ] = None,
    minimize: Annotated[
        bool, Option("--minimize", help="Spend the rest of the budget on less wear that fools.")
    ] = False,
) -> None:
    """Weather a sign; with -m, search for wear that is misread.

    Example: natadv damage signs/ -m net.onnx --alpha 1.5 -o worn/ --json
    """
    require_within("--alpha", alpha, 0, MAX_ALPHA)
    require_within("--count", count, 1, 100_000)
    chosen = _parse_kinds(kinds)
    searching = {"search": options.search, "budget": options.budget, "minimize": minimize or None}
    for flag, value in (searching | vars(preprocessing)).items() if model is None else ():
        if value is not None:
            raise InputError(f"--{flag.replace('_', '-')} needs a classifier; add -m")
    if minimize and options.search == "paper":
        raise InputError("--minimize is part of the adaptive search; drop it or --search paper")

    from natadv_cli import batch
    from natadv_cli.attack_summary import AttackSummary
    from natadv_cli.image_writers import image_writer
    from natadv_core.attacks.ageing import age
    from natadv_core.attacks.attack import Attack, adaptive
    from natadv_core.attacks.paper import style_search
    from natadv_core.attacks.stage import Subject
    from natadv_core.masks.masker import Masker
    from natadv_core.perturbations.wear.generator import WearGenerator
    from natadv_core.perturbations.wear.perturbation import Wear
    from natadv_core.sample import Sample

    rules, writer, summary = options.rules(), image_writer("damage", destination), AttackSummary()
    masker = Masker(inputs.runtime, options.mask)
    wear = Wear(WearGenerator(inputs.runtime), alpha, chosen)
    search = adaptive("least" if minimize else "first")
    if rules.search == "paper":
        search = partial(style_search, wear=wear)
    attack = (
        None if model is None else Attack(preprocessing.load(model, inputs.runtime), rules, search)
    )

    def work(sample: Sample) -> Iterator[Sample]:
        sample, mask = masker(sample)
        variants = range(1, count + 1) if count > 1 else [None]
        subjects = (Subject(sample, mask, wear, options.seed, variant) for variant in variants)
        if attack is None:
            return (age(subject, wear, options.min_legibility) for subject in subjects)
        return summary.counting(attack.run(subject).result() for subject in subjects)

    batch.run(inputs, work, writer)
    summary.show()


def _parse_kinds(text: str | None) -> list[str]:
    kinds = list(WEAR_KINDS) if text is None else text.lower().replace(",", " ").split()
    for kind in kinds or [""]:
        if kind not in WEAR_KINDS:
            raise InputError(f"--kinds: {kind!r} is unknown; choose from {', '.join(WEAR_KINDS)}")
    return kinds
