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


class StyleMapping(nn.Module):
    """M(z): normal noise to a style, that is, a logit per kind and a smooth grid of offsets."""

    def __init__(self) -> None:
        super().__init__()
        mean, between, within, ceiling = torch.tensor([EXPOSURE[kind] for kind in WEAR_KINDS]).T
        self.mean, self.between = nn.Parameter(mean.clone()), nn.Parameter(between.diag())
        self.within = nn.Parameter(within[:, None, None].clone())
        self.ceiling = nn.Parameter(ceiling.clone())
        cells = torch.arange(GRID)
        kernel = (-((cells[:, None] - cells) ** 2) / 7).exp()
        self.smooth = nn.Parameter(kernel / kernel.norm(dim=1, keepdim=True))

    def forward(self, noise: Tensor) -> Tensor:
        grid = self.smooth @ noise[:, _KINDS:].reshape(-1, _KINDS, GRID, GRID) @ self.smooth.T
        overall = self.mean + noise[:, :_KINDS] @ self.between
        overall = self.ceiling - functional.softplus(3 * (self.ceiling - overall)) / 3
        return torch.cat([overall, (grid * self.within).flatten(1)], dim=1)


class _Sum(nn.Module):
    """One weighted sum of the surface's maps and constants for each row of terms."""

    def __init__(self, rows: list[Mapping[str, float]]) -> None:
        super().__init__()
        self.maps = nn.Parameter(_table(rows, _MAPS))
        self.constants = nn.Parameter(_table(rows, _CONSTANTS))

    def forward(self, maps: Tensor, constants: Tensor) -> Tensor:
        return self.maps @ maps + (self.constants @ constants[..., None])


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
        self.from_sign = nn.Parameter(_table(colours, ("paint", "bleached")).view(-1, 3, 2))
        self.ramp = nn.Parameter(torch.tensor([layer.ramp for layer in LAYERS]))
        self.roughness = nn.Parameter(
            _table([layer.onset for layer in LAYERS], _TEXTURES).norm(dim=1)
        )
        self.fade_rates = nn.Parameter(torch.tensor(FADE_RATES))

    def forward(
        self, image: Tensor, fields: Tensor, materials: Tensor, light: Tensor, blur: Tensor
    ) -> tuple[Tensor, ...]:
        """image (n, 3, pixels) and light (n, 2, 3), black then white, run from 0 to 255."""
        inside, shade, black = fields[:, -2:-1], fields[:, -1:], light[:, 0, :, None]
        span = (light[:, 1, :, None] - black) * shade
        paint = (image - black) / span
        maps = torch.cat([fields[:, :-2], paint.mean(dim=1, keepdim=True).clamp(0, 1)], dim=1)
        constants = torch.cat([torch.ones_like(materials[:, :1]), materials], dim=1)
        # Texture too fine for the photo turns a coat's hard edge into partial cover.
        haze = self.roughness * 22 * blur[:, None] ** 0.7
        width = (self.ramp**2 + haze**2).sqrt()
        onset = self.onset(maps, constants) + ((self.ramp - width) / 2)[..., None]
        opacity = self.opacity(maps, constants).clamp(0, 1) * inside
        own = torch.cat([paint, self._bleach(paint, materials[:, :1, None])], dim=1)
        mixing = self.from_sign[..., None] * torch.eye(3)[:, None]
        colours = self.colour(maps, constants) + mixing.reshape(-1, 6) @ own
        lit = (colour * span + black for colour in colours.split(3, dim=1))
        return 1 / width, onset.relu() / width[..., None], opacity, *lit

    def _bleach(self, paint: Tensor, ink: Tensor) -> Tensor:
        """The paint without its pigment. Red inks pass through pink, or through orange."""
        red, green, blue = paint.split(1, dim=1)
        reds = (red - torch.maximum(green, blue) - 0.02).relu()
        yellows = (torch.minimum(red, green) - blue - 0.04).relu()
        blues = (torch.maximum(blue, green) - red - 0.04).relu()
        pigment = (
            reds * self.fade_rates[0] + yellows * self.fade_rates[1] + blues * self.fade_rates[2]
        )
        warmth = torch.tensor([[0.0], [0.11], [0.3]]) * (0.8 + 0.7 * ink)
        substrate = torch.tensor([[0.93], [0.91], [0.87]]) - warmth * (2 * reds).clamp(max=1)
        return torch.addcmul(paint, (1.9 * pigment).clamp(max=1), (substrate - paint).relu())


class Painter(nn.Module):
    """Composite the layers for a batch of styles."""

    def __init__(self) -> None:
        super().__init__()
        self.kinds = [WEAR_KINDS.index(layer.kind) for layer in LAYERS]
        self.runs = nn.Parameter(torch.tensor([layer.runs for layer in LAYERS]).view(-1, 1, 1))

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


class WearGenerator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.mapping, self.encoder, self.painter = StyleMapping(), SignEncoder(), Painter()
