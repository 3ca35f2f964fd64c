"""The options of the commands that perturb a sign."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from natadv_cli.options.common import MaskOption, MinSize, PassThrough, PerFrame, Seed
from natadv_cli.options.inputs import Inputs
from natadv_cli.options.model import Preprocessing
from natadv_core.choices import LEAST_SIGN, SearchName
from natadv_core.errors import InputError, require_within

if TYPE_CHECKING:
    from natadv_core.attacks.constraints import Constraints
    from natadv_core.legibility.measure import Legibility


@dataclass(frozen=True)
class AttackOptions:
    """What every command that can search takes."""

    search: Annotated[
        SearchName | None,
        Option(help="adaptive (default) is natadv's search; paper is the published algorithm."),
    ] = None
    budget: Annotated[
        int | None,
        Option(help="Queries per sign. Default: 450, or a detector's 80 passes; none for paper."),
    ] = None
    min_legibility: Annotated[
        float | None, Option(help="Floor on legibility, to 1. Default: 0.8; none for paper.")
    ] = None
    judge: Annotated[
        bool | None,
        Option(help="Count only what a person would rule out. Default: on, but for paper."),
    ] = None
    views: Annotated[
        int | None,
        Option(help="Also fool this many views (distance, angle, light, blur), each a query."),
    ] = None
    target: Annotated[
        str | None, Option(help="Only this class counts. For a detector, also missed or misread.")
    ] = None
    seed: Seed = 0
    mask: MaskOption = None

    def constraints(self) -> Constraints:
        from natadv_core.attacks.constraints import Constraints

        limits = (self.budget, self.views or 0, self.target, self.judge, self.min_legibility)
        return Constraints.given(*limits, adaptive=self.search != "paper")

    def legibility(self, searching: bool) -> Legibility:
        """Only the adaptive search has a floor by default."""
        from natadv_core.legibility.measure import Legibility

        usual = self.min_legibility is None and searching and self.search != "paper"
        return Legibility() if usual else Legibility(self.min_legibility)


@dataclass(frozen=True)
class Perturbing:
    """The options of a command that perturbs: a random draw, or with a model a search."""

    inputs: Inputs
    options: AttackOptions
    preprocessing: Preprocessing
    model: Annotated[
        str | None, Option("--model", "-m", help="Search against this ONNX model, or gtsrb.")
    ] = None
    count: Annotated[int, Option(help="Variants to make of each image.")] = 1
    minimize: Annotated[
        bool, Option("--minimize", help="Spend the rest of the budget on the least that fools.")
    ] = False
    per_frame: PerFrame = False
    min_size: MinSize = LEAST_SIGN
    pass_through: PassThrough = False

    def __post_init__(self) -> None:
        require_within("--min-size", self.min_size, 1, 10_000)
        require_within("--count", self.count, 1, 100_000)
        flags = {
            name: getattr(self.options, name)
            for name in ("search", "budget", "views", "target", "judge")
        }
        flags |= {"minimize": self.minimize or None} | vars(self.preprocessing)
        for flag, value in flags.items() if self.model is None else ():
            if value is not None:
                raise InputError(f"--{flag.replace('_', '-')} needs a classifier; add -m")
        if self.minimize and self.options.search == "paper":
            raise InputError("--minimize is part of the adaptive search; drop it or --search paper")
        self.options.constraints()
