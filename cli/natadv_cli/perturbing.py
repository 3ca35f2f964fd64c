"""What the commands that perturb a sign share: a random draw, or with -m a search."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from natadv_cli.options import AttackOptions, Inputs, Preprocessing
from natadv_core.errors import InputError, require_within

if TYPE_CHECKING:
    from natadv_cli.batch import Writer
    from natadv_core.arrays import Floats
    from natadv_core.attacks.published.pursuit import Published
    from natadv_core.attacks.stage import Subject
    from natadv_core.perturbations.base import Perturbation
    from natadv_core.sample import Sample


@dataclass(frozen=True)
class Perturbing:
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
        self.options.rules()

    def run(
        self,
        perturbation: "Perturbation",
        published: "Published | None",
        writer: "Writer[Any]",
        *,
        whole_image: bool = False,
        instead: "Callable[[Subject, Floats], Sample] | None" = None,
    ) -> None:
        """`instead` makes another result out of the parameters that were drawn or found."""
        from natadv_cli import batch
        from natadv_cli.attack_summary import AttackSummary
        from natadv_core.attacks.chance import by_chance
        from natadv_core.attacks.stage import Subject
        from natadv_core.masks.masker import Masker
        from natadv_core.perturbations.scene import Scene

        options, runtime, summary = self.options, self.inputs.runtime, AttackSummary()
        masker, attack = Masker(runtime, options.mask), None
        if self.model is not None:
            classifier = self.preprocessing.load(self.model, runtime)
            attack = options.attack(classifier, "least" if self.minimize else "first", published)

        def perturbed(subject: Subject) -> "Sample":
            if attack is None:
                draw = by_chance(subject, options.min_legibility)
                image, row = draw.image, draw.parameters
                return (
                    instead(subject, row) if instead else subject.result(image, row, {"queries": 0})
                )
            outcome = attack.run(subject)
            result, found = summary.counted(outcome.result()), outcome.final.parameters
            if instead is None:
                return result
            return instead(subject, by_chance(subject).parameters if found is None else found)

        def work(sample: "Sample") -> Iterator["Sample"]:
            sample, scene = (
                (sample, Scene.whole(sample.pixels)) if whole_image else masker.scene(sample)
            )
            variants = range(1, self.count + 1) if self.count > 1 else [None]
            return (
                perturbed(Subject(sample, scene, perturbation, options.seed, v)) for v in variants
            )

        batch.run(self.inputs.searching(attack.classifier) if attack else self.inputs, work, writer)
        summary.show()
