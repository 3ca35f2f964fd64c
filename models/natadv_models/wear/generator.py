"""The layered wear generator: G(image, style) as coats composited onto the photo.

It splits into the three steps that run at different rates: `mapping` once per style, `encoder`
once per sign, and `painter` once per candidate. Every step after the mapping is pointwise, so a
large photo can be painted in strips.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from natadv_core.choices import WEAR_KINDS
from natadv_core.perturbations.wear.style import GRID
from natadv_core.perturbations.wear.surface import FIELDS, MATERIALS
from natadv_models.wear.priors import EXPOSURE, FADE_RATES, LAYERS, Colour

_KINDS = len(WEAR_KINDS)
_MAPS = (*FIELDS[:-2], "lightness")
_CONSTANTS = ("base", *MATERIALS)
_TEXTURES = ("blotch", "mottle", "grain", "streaks", "flakes", "colonies")
_MOST_TINT, _TRACE, _MAPPING_PACE = 0.35, 0.2, 10


class _Prior(nn.Module):
    """Physical constants. Training scales each one, so zeros stay zero and signs never flip.

    At the paper's learning rates a step moves a weight by 1e-4. `pace` multiplies that here, for
    constants that photos can tell much about.
    """

    def __init__(self, values: Tensor, pace: float = 1) -> None:
        super().__init__()
        self.pace = pace
        self.values, self.log_gain = nn.Buffer(values), nn.Parameter(torch.zeros_like(values))

    def forward(self) -> Tensor:
        return self.values * (self.pace * self.log_gain).exp()


def _correction(inputs: int, width: int, outputs: int) -> nn.Sequential:
    """A small network that adds nothing until it is trained."""
    first, last = nn.Linear(inputs, width), nn.Linear(width, outputs, bias=False)
    nn.init.kaiming_normal_(first.weight)
    nn.init.zeros_(last.weight)
    return nn.Sequential(first, nn.ReLU(), last)


class StyleMapping(nn.Module):
    """M(z): normal noise to a style, that is, a logit per kind and a smooth grid of offsets."""

    def __init__(self) -> None:
        super().__init__()
        table = torch.tensor([EXPOSURE[kind] for kind in WEAR_KINDS]).T.contiguous()
        self.mean, self.between, self.within, self.ceiling = (nn.Buffer(c.clone()) for c in table)
        self.learned = _correction(_KINDS, 1024, _KINDS)
        cells = torch.arange(GRID)
        kernel = (-((cells[:, None] - cells) ** 2) / 7).exp()
        self.smooth = nn.Buffer(kernel / kernel.norm(dim=1, keepdim=True))

    def forward(self, noise: Tensor) -> Tensor:
        return torch.cat([self.overall(noise[:, :_KINDS]), self.places(noise[:, _KINDS:])], dim=1)

    def overall(self, noise: Tensor, trust: Tensor | float = 1) -> Tensor:
        """What kinds of wear. One leads, as on most signs. At no `trust`, they are the priors'."""
        leads = noise == noise.amax(dim=1, keepdim=True)
        logits = self.mean + torch.where(leads, noise.clamp(min=1), noise) * self.between
        room = self.ceiling - logits - trust * _MAPPING_PACE * self.learned(noise)
        return self.ceiling - functional.softplus(3 * room) / 3

    def places(self, noise: Tensor) -> Tensor:
        grid = self.smooth @ noise.reshape(-1, _KINDS, GRID, GRID) @ self.smooth.T
        return (grid * self.within[:, None, None]).flatten(1)


class _Sum(nn.Module):
    """One weighted sum of the surface's maps and constants for each row of terms."""

    def __init__(self, rows: list[Mapping[str, float]]) -> None:
        super().__init__()
        self.maps, self.constants = _Prior(_table(rows, _MAPS)), _Prior(_table(rows, _CONSTANTS))

    def forward(self, constants: Tensor) -> Tensor:
        """For each sign, the weights of its maps, and last of a plane of ones."""
        offsets = self.constants() @ constants[..., None]
        return torch.cat([self.maps().expand(len(constants), -1, -1), offsets], dim=2)


def _table(rows: list[Mapping[str, float]], names: tuple[str, ...]) -> Tensor:
    return torch.tensor([[row.get(name, 0.0) for name in names] for row in rows])


def _by_channel(colour: Mapping[str, Colour | float]) -> list[Mapping[str, float]]:
    return [{k: v[c] if isinstance(v, tuple) else v for k, v in colour.items()} for c in range(3)]


class SignEncoder(nn.Module):
    """Everything that depends on the sign alone: each layer's onset, opacity and lit colour."""

    def __init__(self) -> None:
        super().__init__()
        colours = [row for layer in LAYERS for row in _by_channel(layer.colour)]
        self.onset = _Sum([layer.onset for layer in LAYERS])
        self.opacity = _Sum([layer.opacity for layer in LAYERS])
        self.colour = _Sum(colours)
        self.from_sign = nn.Buffer(_table(colours, ("paint", "bleached")).view(-1, 3, 2))
        self.ramp = _Prior(torch.tensor([layer.ramp for layer in LAYERS]), pace=2)
        self.roughness = _Prior(_table([layer.onset for layer in LAYERS], _TEXTURES).norm(dim=1))
        self.fade_rates = _Prior(torch.tensor(FADE_RATES), pace=12)
        self.residue = _correction(4, 12, 3)

    def forward(
        self, image: Tensor, fields: Tensor, materials: Tensor, light: Tensor, blur: Tensor
    ) -> tuple[Tensor, ...]:
        """image (n, 3, pixels) and light (n, 2, 3), black then white, run from 0 to 255."""
        # Whatever can be is folded into the weights, since each pass over the planes costs alike.
        inside, shade, black = fields[:, -2:-1], fields[:, -1:], light[:, 0, :, None]
        span, ones = light[:, 1, :, None] - black, torch.ones_like(shade)
        paint = (image - black) / span / shade
        lightness = (paint.new_full((1, 3), 1 / 3).expand(len(paint), 1, 3) @ paint).clamp(0, 1)
        maps = torch.cat([fields[:, :-2], lightness, ones], dim=1)
        constants = torch.cat([torch.ones_like(materials[:, :1]), materials], dim=1)
        # Texture too fine for the photo turns a coat's hard edge into partial cover.
        ramp, haze = self.ramp(), self.roughness() * 22 * blur[:, None] ** 0.7
        width = (ramp**2 + haze**2).sqrt()
        earlier = functional.pad(((ramp - width) / 2)[..., None], (len(_MAPS), 0))
        onset = ((self.onset(constants) + earlier) / width[..., None] @ maps).relu()
        opacity = (self.opacity(constants) @ maps).clamp(0, 1) * inside
        bleached = self._bleach(paint, materials[:, :1, None], ones)
        lit = torch.cat([maps * shade, paint * shade, bleached * shade, ones], dim=1)
        own = self.from_sign[..., None] * torch.eye(3, device=image.device)[:, None]
        mixing = torch.cat([self.colour(constants), own.view(-1, 6).expand(len(lit), -1, -1)], 2)
        spans, blacks = (part.repeat(1, len(LAYERS), 1) for part in (span, black))
        colours = torch.cat([mixing * spans, blacks], dim=2) @ lit
        return 1 / width, onset, opacity, *colours.split(3, dim=1)

    def _bleach(self, paint: Tensor, ink: Tensor, ones: Tensor) -> Tensor:
        """The paint without its pigment. Red inks pass through pink, or through orange."""
        red, green, blue = paint.split(1, dim=1)
        reds = (red - torch.maximum(green, blue) - 0.02).relu()
        yellows = (torch.minimum(red, green) - blue - 0.04).relu()
        blues = (torch.maximum(blue, green) - red - 0.04).relu()
        rates = self.fade_rates()
        pigment = reds * rates[0] + yellows * rates[1] + blues * rates[2]
        warmth = paint.new_tensor([[0.0], [0.11], [0.3]]) * (0.8 + 0.7 * ink)
        substrate = paint.new_tensor([[0.93], [0.91], [0.87]]) - warmth * (2 * reds).clamp(max=1)
        # What photos add: the tint that each ink leaves. Unpigmented paint cannot take it on.
        first, last = (layer for layer in self.residue if isinstance(layer, nn.Linear))
        weights = torch.cat([first.weight, first.bias[:, None]], dim=1).expand(len(paint), -1, -1)
        hidden = (weights @ torch.cat([paint, ink * ones, ones], dim=1)).relu()
        tint = (last.weight.expand(len(paint), -1, -1) @ hidden).tanh()
        gain = (substrate - paint).relu() + _MOST_TINT * tint
        bleached = torch.addcmul(paint, (1.9 * pigment).clamp(max=1), gain)
        # A trace of the hue always stays. Training sees only the usual alpha, and past it an
        # unbounded tint would take red through grey to green.
        deficit = _brightest(paint) - paint
        strongest = _brightest(bleached - 10 * deficit)
        return torch.minimum(bleached, strongest - _TRACE * deficit)


def _brightest(planes: Tensor) -> Tensor:
    """Of three channels. ONNX Runtime does this in half the time of a reduction."""
    red, green, blue = planes.split(1, dim=1)
    return torch.maximum(torch.maximum(red, green), blue)


class PainterNet(nn.Module):
    """Composite the layers for a batch of styles."""

    def __init__(self) -> None:
        super().__init__()
        self.kinds = [WEAR_KINDS.index(layer.kind) for layer in LAYERS]
        self.runs = nn.Buffer(torch.tensor([layer.runs for layer in LAYERS]).view(-1, 1, 1))

    def forward(
        self,
        style: Tensor,
        alpha: Tensor,
        rows: Tensor,
        columns: Tensor,
        image: Tensor,
        sharpness: Tensor,
        onset: Tensor,
        opacity: Tensor,
        *colours: Tensor,
    ) -> Tensor:
        """alpha is (n, kinds). rows (height, GRID) and columns (GRID, width) spread the grid."""
        logits = style[:, :_KINDS, None, None] + style[:, _KINDS:].reshape(-1, _KINDS, GRID, GRID)
        exposure = (logits.sigmoid() * alpha[..., None, None])[:, self.kinds]
        for _ in range(3):
            above = torch.cat([exposure[:, :, :1], exposure[:, :, :-1]], dim=2)
            exposure = torch.maximum(exposure, above * self.runs)
        level = (rows @ (exposure * sharpness[..., None, None] @ columns)).flatten(2)
        covers = (level - onset).clamp(0, 1) * opacity
        for cover, colour in zip(covers.split(1, dim=1), colours, strict=True):
            image = image + (colour - image) * cover
        return image
