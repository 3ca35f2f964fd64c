"""Every measure of one pair of images."""

from collections.abc import Callable

from natadv_core.arrays import Mask, Pixels
from natadv_core.data.sample import Record
from natadv_core.data.sign_image import SignImage
from natadv_core.legibility.judge import Judge
from natadv_core.legibility.look_alikes import likeness
from natadv_core.legibility.measure import Legibility
from natadv_core.metrics.pattern import orientation_entropy, psnr, regions
from natadv_core.metrics.ssim import ssim

METRICS = ("ssim", "psnr", "legibility", "entropy", "coverage", "largest_region", "elongation")


def compare_pair(
    before: Pixels,
    after: Pixels,
    mask: Mask | None,
    threshold: int,
    lpips: Callable[[Pixels, Pixels], float] | None = None,
) -> Record:
    """Only legibility needs the mask."""
    values = {
        "ssim": ssim(before, after),
        "psnr": psnr(before, after),
        "legibility": None if mask is None else Legibility().of(SignImage(before, mask))(after),
        "entropy": orientation_entropy(before, after),
    } | regions(before, after, threshold)
    if lpips is not None:
        values["lpips"] = lpips(before, after)
    return {name: value and round(value, 4) for name, value in values.items()}


def readable(sign: SignImage, after: Pixels, record: Record) -> bool | None:
    """Whether a person would rule out the record's prediction. None unless that is a misreading."""
    prediction, clean = _part(record, "prediction"), _part(_part(record, "attack"), "clean")
    as_clean = not clean or prediction.get("index") == clean.get("index")
    if not prediction or prediction.get("correct", as_clean):
        return None
    # A label may be a bare index, while the model's name for that class says what it looks like.
    truth = clean.get("label") if clean.get("correct", True) else None
    read = prediction.get("label")
    alike = likeness(str(truth or record.get("label")), None if read is None else str(read))
    return bool(Judge(sign)([after])[0, alike] <= 1)


def _part(record: Record, field: str) -> Record:
    return part if isinstance(part := record.get(field), dict) else {}
