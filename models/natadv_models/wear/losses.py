"""The seven losses of the wear paper's equation 3, and the R1 penalty."""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

TRIPLET_MARGIN = 0.1
WEIGHTS = {
    "style": 2.0,
    "diversity": 1.0,
    "cycle": 1.0,
    "adversarial": 1.0,
    "triplet": 1.0,
    "kl": 1.0,
    "content": 1.0,
}
_C1, _C2 = 0.01**2, 0.03**2


def style_reconstruction(wanted: Tensor, recovered: Tensor) -> Tensor:
    """Equation 4."""
    return functional.l1_loss(recovered.float(), wanted.float())


def diversity(first: Tensor, second: Tensor) -> Tensor:
    """Equation 5, for one image in two styles."""
    return -functional.l1_loss(first, second)


def cycle(source: Tensor, returned: Tensor) -> Tensor:
    """Equation 6."""
    return functional.l1_loss(returned, source)


def adversarial(logits: Tensor, *, real: bool) -> Tensor:
    """Equation 7, in its non-saturating form: -log D for `real`, else -log(1 - D)."""
    return functional.softplus(-logits.float() if real else logits.float()).mean()


def r1(logits: Tensor, images: Tensor) -> Tensor:
    """Half the squared slope of the discriminator at real images."""
    (slope,) = torch.autograd.grad(logits.sum(), images, create_graph=True)
    return slope.square().flatten(1).sum(dim=1).mean() / 2


def triplet(anchor: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
    """Equation 8."""
    return functional.triplet_margin_loss(anchor, positive, negative, TRIPLET_MARGIN)


def kl(styles: Tensor) -> Tensor:
    """Equation 9: from a normal fitted to the batch to the standard one, per dimension."""
    variance, mean = torch.var_mean(styles.float(), dim=0, correction=0)
    return (variance + mean**2 - 1 - (variance + 1e-4).log()).mean() / 2


def content(source: Tensor, translated: Tensor) -> Tensor:
    """Equation 10. The distance is one less the local correlation of the two grey images.

    It ignores a loss of colour or contrast, and grows where strokes vanish or appear.
    """
    grey = (image.mean(dim=1, keepdim=True) for image in (source, translated))
    _, _, variance_a, variance_b, covariance = _local_moments(*grey)
    return 1 - ((covariance + _C2) / ((variance_a + _C2) * (variance_b + _C2)).sqrt()).mean()


def dissimilarity(a: Tensor, b: Tensor) -> Tensor:
    """1 - SSIM."""
    mean_a, mean_b, variance_a, variance_b, covariance = _local_moments(a, b)
    brightness = (2 * mean_a * mean_b + _C1) / (mean_a**2 + mean_b**2 + _C1)
    return 1 - (brightness * (2 * covariance + _C2) / (variance_a + variance_b + _C2)).mean()


def _local_moments(a: Tensor, b: Tensor) -> tuple[Tensor, ...]:
    """Means, variances and covariance in Gaussian windows, for square images from -1 to 1."""
    with torch.autocast(a.device.type, enabled=False):
        a, b, window = (a + 1) / 2, (b + 1) / 2, _windows(a.shape[-1], a.device)
        mean_a, mean_b, aa, bb, ab = (
            (values.contiguous() @ window).mT @ window for values in (a, b, a * a, b * b, a * b)
        )
    variances = ((aa - mean_a**2).relu(), (bb - mean_b**2).relu())
    return mean_a, mean_b, *variances, ab - mean_a * mean_b


@cache
def _windows(side: int, device: torch.device) -> Tensor:
    """A column per window, at every third pixel. A product is far faster than a convolution."""
    offsets = torch.arange(side)[:, None] - torch.arange(1, side, 3)
    weights = (offsets**2 / -4.5).exp() * (offsets.abs() <= 5)
    return (weights / weights.sum(dim=0)).to(device)
