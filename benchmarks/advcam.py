"""AdvCam (Duan et al., 2020): style transfer onto a sign, with a term that makes it misread.

It needs gradients, so it attacks a training run's torch network. docs/papers.md lists what differs
from the published attack.
"""

from itertools import cycle

import numpy as np
import timm
import torch
from harness import natadv, pictures
from torch.nn import functional

from natadv_core.data.sign_image import SignImage
from natadv_core.io.records import to_png
from natadv_core.legibility.measure import Legibility
from natadv_core.metrics.ssim import ssim
from natadv_core.runtime.pretrained import configure_hub
from natadv_models.classifier.loading import TorchModel

STYLE_SIDE = 64
CONTENT_LAYER = 2
RATE = 1 / 255
# The style loss is 1 at the start, and the content loss is 1 for features that are all zero.
CONTENT_WEIGHT, SMOOTHNESS_WEIGHT = 2, 400
ATTACK_WEIGHTS = (0.01, 1)  # at the first step and the last
LEAD = 2  # of a wrong class, in logits. Past it, only the look of the sign counts.


def as_tensor(pixels):
    return torch.tensor(pixels).permute(2, 0, 1)[None] / 255


def shrunk(images, side):
    return functional.interpolate(images, (side, side), mode="bilinear", antialias=True)


class Looks:
    """An ImageNet network's features, and their Gram matrices within a mask."""

    def __init__(self):
        configure_hub()
        network = timm.create_model(
            "resnet18.a1_in1k", pretrained=True, features_only=True, out_indices=range(4)
        )
        self._network = network.eval().requires_grad_(False)
        self._mean, self._spread = (
            torch.tensor(network.pretrained_cfg[key])[:, None, None] for key in ("mean", "std")
        )

    def __call__(self, image, mask):
        layers = self._network((shrunk(image, STYLE_SIDE) - self._mean) / self._spread)
        grams = []
        for layer in layers:
            weights = shrunk(mask, layer.shape[-1])
            inside = (layer * weights)[0].flatten(1)
            grams.append(inside @ inside.T / weights.square().sum())
        return layers[CONTENT_LAYER], grams


def camouflaged(model, looks, sign, truth, style, steps):
    """The sign's pixels in the style of another, changed inside its mask alone."""
    clean, mask = as_tensor(sign.pixels), torch.tensor(sign.mask).float()[None, None]
    content, own_grams = looks(clean, mask)
    _, wanted = looks(as_tensor(style.pixels), torch.tensor(style.mask).float()[None, None])
    at_start = torch.stack(list(map(functional.mse_loss, own_grams, wanted, strict=True)))
    change = torch.zeros_like(clean, requires_grad=True)
    optimizer = torch.optim.Adam([change], RATE)
    for attack_weight in np.geomspace(*ATTACK_WEIGHTS, steps):
        image = (clean + mask * change).clamp(0, 1)
        features, grams = looks(image, mask)
        style_losses = (
            torch.stack(list(map(functional.mse_loss, grams, wanted, strict=True))) / at_start
        )
        content_loss = functional.mse_loss(features, content) / content.square().mean()
        roughness = sum(change.diff(dim=axis).square().mean() for axis in (2, 3))
        (logits,) = model.network(shrunk(image, model.prepare.size[0]))
        margin = logits[truth] - torch.cat([logits[:truth], logits[truth + 1 :]]).max()
        loss = style_losses.mean() + CONTENT_WEIGHT * content_loss + SMOOTHNESS_WEIGHT * roughness
        optimizer.zero_grad()
        (loss + attack_weight * (margin + LEAD).relu()).backward()
        optimizer.step()
    result = (clean + mask * change.detach()).clamp(0, 1)[0].permute(1, 2, 0)
    return (result * 255).round().byte().contiguous().numpy()


def attack_signs(run, signs, styles, steps):
    """A stream of PNGs with records, as natadv's attacks write. The signs take styles in turn."""
    model, looks, stream = TorchModel.load(str(run), None, {}), Looks(), b""
    model.network.requires_grad_(False)
    references = cycle(pictures(natadv("mask", styles)))
    for sign, style in zip(pictures(natadv("mask", signs)), references, strict=False):
        truth = model.spec.labels.index(str(int(sign.label)))
        image = camouflaged(model, looks, sign, truth, style, steps)
        legibility = Legibility().of(SignImage(sign.pixels, sign.mask))(image)
        attack = {"name": "advcam", "ssim": ssim(sign.pixels, image), "legibility": legibility}
        stream += to_png(sign.repainted(image).with_fields({"attack": attack}))
    return stream
