"""`--arch stargan`: the paper's networks, which repaint every pixel.

Attribute names follow the tensor names in StarGAN v2 checkpoints, so that those load as they are.
"""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from natadv_models.layers import he_initialised
from natadv_models.wear.translator import CLEAN, WORN, Signs, Translator

LATENT, STYLE, BOTTLENECK = 16, 64, 16
_DOMAINS, _SLOPE = 2, 0.2


def _widths(size: int, widest: int, smallest: int) -> list[int]:
    """Channels at each resolution from `size` down to `smallest`. They double as it halves."""
    sides = (size >> level for level in range(int(math.log2(size // smallest)) + 1))
    return [max(1, min(widest, widest * 32 // side)) for side in sides]


class _Residual(nn.Module):
    def __init__(self, inputs: int, middle: int, outputs: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, middle, 3, padding=1)
        self.conv2 = nn.Conv2d(middle, outputs, 3, padding=1)
        same = inputs == outputs
        self.conv1x1 = nn.Identity() if same else nn.Conv2d(inputs, outputs, 1, bias=False)

    def _join(self, branch: Tensor, shortcut: Tensor) -> Tensor:
        total: Tensor = self.conv2(functional.leaky_relu(branch, _SLOPE)) + shortcut
        return total / math.sqrt(2)


class _Down(_Residual):
    def __init__(self, inputs: int, outputs: int, *, halve: bool = True, norm: bool) -> None:
        super().__init__(inputs, inputs, outputs)
        self.norm1, self.norm2 = (
            nn.InstanceNorm2d(inputs, affine=True) if norm else nn.Identity() for _ in range(2)
        )
        self.pool = nn.AvgPool2d(2) if halve else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        branch = self.pool(self.conv1(functional.leaky_relu(self.norm1(features), _SLOPE)))
        return self._join(self.norm2(branch), self.conv1x1(self.pool(features)))


class _AdaIN(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.fc = nn.Linear(STYLE, 2 * channels)

    def forward(self, features: Tensor, style: Tensor) -> Tensor:
        gain, shift = self.fc(style)[..., None, None].chunk(2, dim=1)
        return torch.addcmul(shift, 1 + gain, functional.instance_norm(features))


class _Up(_Residual):
    def __init__(self, inputs: int, outputs: int, *, double: bool = True) -> None:
        super().__init__(inputs, outputs, outputs)
        self.norm1, self.norm2 = _AdaIN(inputs), _AdaIN(outputs)
        self.grow = nn.Upsample(scale_factor=2) if double else nn.Identity()

    def forward(self, features: Tensor, style: Tensor) -> Tensor:
        branch = self.conv1(self.grow(functional.leaky_relu(self.norm1(features, style), _SLOPE)))
        return self._join(self.norm2(branch, style), self.grow(self.conv1x1(features)))


class Generator(nn.Module):
    """G(x, s), in two halves: only the second depends on the style."""

    def __init__(self, size: int, widest: int) -> None:
        super().__init__()
        widths = _widths(size, widest, BOTTLENECK)
        self.from_rgb = nn.Conv2d(3, widths[0], 3, padding=1)
        self.encode = nn.Sequential(
            *(_Down(*pair, norm=True) for pair in pairwise(widths)),
            *(_Down(widest, widest, halve=False, norm=True) for _ in range(2)),
        )
        self.decode = nn.ModuleList(_Up(widest, widest, double=False) for _ in range(2))
        self.decode.extend(_Up(*pair) for pair in pairwise(widths[::-1]))
        self.to_rgb = nn.Sequential(
            nn.InstanceNorm2d(widths[0], affine=True),
            nn.LeakyReLU(_SLOPE),
            nn.Conv2d(widths[0], 3, 1),
        )

    def features(self, images: Tensor) -> Tensor:
        encoded: Tensor = self.encode(self.from_rgb(images))
        return encoded

    def paint(self, features: Tensor, styles: Tensor) -> Tensor:
        for block in self.decode:
            features = block(features, styles)
        images: Tensor = self.to_rgb(features).float()
        return images

    def forward(self, images: Tensor, styles: Tensor) -> Tensor:
        return self.paint(self.features(images), styles)


def _perceptron(*widths: int) -> list[nn.Module]:
    return [part for pair in pairwise(widths) for part in (nn.Linear(*pair), nn.ReLU())]


class Branching(nn.Module):
    """A shared trunk, and a head for each domain."""

    def __init__(self, trunk: list[nn.Module], heads: list[nn.Module]) -> None:
        super().__init__()
        self.shared, self.unshared = nn.Sequential(*trunk), nn.ModuleList(heads)

    def forward(self, inputs: Tensor, domain: int) -> Tensor:
        outputs: Tensor = self.unshared[domain](self.shared(inputs).flatten(1)).float()
        return outputs


def _reader(size: int, widest: int, outputs: int) -> Branching:
    """From an image to a few numbers per domain: the style encoder, and the discriminator."""
    widths = _widths(size, widest, 4)
    trunk = [
        nn.Conv2d(3, widths[0], 3, padding=1),
        *(_Down(*pair, norm=False) for pair in pairwise(widths)),
        *(nn.LeakyReLU(_SLOPE), nn.Conv2d(widest, widest, 4), nn.LeakyReLU(_SLOPE)),
    ]
    return Branching(trunk, [nn.Linear(widest, outputs) for _ in range(_DOMAINS)])


class StarGan(Translator):
    """The wear paper's four networks."""

    generator: Generator
    directions = ((CLEAN, WORN), (WORN, CLEAN), (CLEAN, CLEAN), (WORN, WORN))

    def __init__(self, size: int = 256, widest: int = 512) -> None:
        super().__init__()
        self.size, self.widest, hidden = size, widest, (widest,) * 4
        self.generator = Generator(size, widest)
        heads = (nn.Sequential(*_perceptron(*hidden, STYLE)[:-1]) for _ in range(_DOMAINS))
        self.mapping = Branching(_perceptron(LATENT, *hidden), list(heads))
        self.style_encoder = _reader(size, widest, STYLE)
        self.discriminator = _reader(size, widest, 1)
        he_initialised(self)

    def translate(self, signs: Signs, styles: Tensor, domain: int) -> Signs:
        return signs.showing(self.generator(signs.images, styles))

    def sample(self, count: int, domain: int) -> Tensor:
        noise = self.generator.from_rgb.weight.new_empty(count, LATENT).normal_()
        styles: Tensor = self.mapping(noise, domain)
        return styles

    def encode(self, signs: Signs, domain: int) -> Tensor:
        styles: Tensor = self.style_encoder(signs.images, domain)
        return styles

    def judge(self, signs: Signs, domain: int) -> Tensor:
        logits: Tensor = self.discriminator(signs.images, domain)
        return logits
