"""Reasons not to trust a check's figures, or the rules that rest on them."""

from collections.abc import Iterator

from natadv_core.check.report import ModelReport
from natadv_core.check.tally import ModelTally
from natadv_core.errors import InputError
from natadv_core.models.labels import require_order
from natadv_core.models.scorer import Scorer
from natadv_core.text import counted

OUT_OF_TIME = "the time ran out"
_MOST_UNMASKED = 0.05


def model_problems(
    model: ModelReport, own: ModelTally, scorer: Scorer, *, judges_searches: bool
) -> Iterator[str]:
    clean, chance = model.clean, 1 / len(scorer.classes.names)
    truths, readings = (set(side) for side in zip(*own.clean_readings, strict=True))
    constant = len(readings) == 1 < len(truths)
    unproven = clean.interval[0] <= chance and clean.accuracy < 0.75
    if constant or unproven or clean.accuracy <= chance + 0.1 * (1 - chance):
        yield (
            f"{model.name} reads {clean.correct} of {counted(clean.total, 'clean sign')}, which is "
            "near chance; check the labels, and the preprocessing with `natadv spec`"
        )
    try:
        require_order(len(scorer.classes.names), own.clean_readings)
    except InputError as error:
        yield f"{model.name}: {error}"
    if 2 * own.saturated > clean.total and judges_searches:
        yield (
            f"{model.name} gives only 0 and 1, so a search has nothing to follow and its "
            "worst case would flatter; export it with its logits"
        )


def mask_problems(unmasked: list[str], images: int, unchecked: int) -> Iterator[str]:
    if len(unmasked) > _MOST_UNMASKED * (images + unchecked):
        yield (
            f"no sign found in {len(unmasked)} of {counted(images, 'image')}, such as "
            f"{unmasked[0]}; crop them to their signs, or give masks with `mask=`"
        )
