"""Every measure of one pair of images."""

from collections.abc import Callable

from natadv_core.arrays import Mask, Pixels
from natadv_core.data.sample import Record
from natadv_core.data.sign_image import SignImage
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
