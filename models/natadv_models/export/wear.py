"""A wear generator as one ONNX file. docs/generator.md describes the format."""

import base64
import json
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from natadv_core.choices import WEAR_KINDS
from natadv_core.models.wear_generator import FORMAT, HEADER_KEY, PART_KEY
from natadv_core.perturbations.wear.style import GRID, STYLE_SIZE
from natadv_core.perturbations.wear.surface import FIELDS, MATERIALS
from natadv_models.export.graph import to_onnx
from natadv_models.wear import networks, stargan
from natadv_models.wear.layered import Layered
from natadv_models.wear.priors import LAYERS
from natadv_models.wear.translator import WORN, Translator

type Example = Callable[[int], dict[str, Tensor]]
type Parts = dict[str, tuple[nn.Module, Example, tuple[str, ...]]]
"""By name: the network, a maker of inputs whose free axes grow with n, and the outputs' names."""

_ENCODED = ("sharpness", "onset", "opacity", *(f"colour{n}" for n in range(len(LAYERS))))
_FREE_AXES = {
    **dict.fromkeys(("noise", "style", "alpha", "rows", "images", "masks", "features"), (0,)),
    "columns": (1,),
    **dict.fromkeys(("image", "fields", *_ENCODED[1:]), (2,)),
}


def export_wear(model: Translator, *, worn: int = WORN, styles: bool = True) -> bytes:
    """`worn` is the index of that domain. Without `styles`, the style encoder is left out."""
    header: dict[str, Any] = {"format": FORMAT}
    if isinstance(model, stargan.StarGan):
        parts, header["arch"], header["size"] = stargan_parts(model, worn), "stargan", model.size
    elif isinstance(model, Layered):
        parts, header["arch"], header["size"] = layered_parts(model), "layers", networks.SIZE

    def graph(name: str, metadata: dict[str, str]) -> bytes:
        network, example, outputs = parts[name]
        return to_onnx(network, example, free_axes=_FREE_AXES, outputs=outputs, metadata=metadata)

    inner = [name for name in parts if name != "painter" and (styles or name != "style")]
    packed = {PART_KEY.format(name): base64.b64encode(graph(name, {})).decode() for name in inner}
    return graph("painter", {HEADER_KEY: json.dumps(header)} | packed)


def layered_parts(model: Layered) -> Parts:
    generator = model.generator

    def sign(n: int) -> dict[str, Tensor]:
        return {
            "image": torch.rand(1, 3, n * (n + 5)) * 255,
            "fields": torch.rand(1, len(FIELDS), n * (n + 5)) / 2 + 0.5,
            "materials": torch.rand(1, len(MATERIALS)),
            "light": torch.tensor([[[10.0] * 3, [240.0] * 3]]),
            "blur": torch.tensor([0.01]),
        }

    def candidates(n: int) -> dict[str, Tensor]:
        inputs = sign(n)
        encoded = (tensor.detach() for tensor in generator.encoder(**inputs))
        return {
            "style": torch.randn(n + 1, STYLE_SIZE),
            "alpha": torch.rand(n + 1, len(WEAR_KINDS)),
            "rows": torch.rand(n, GRID) / 5,
            "columns": torch.rand(GRID, n + 5) / 5,
            "image": inputs["image"],
        } | dict(zip(_ENCODED, encoded, strict=True))

    def masked(n: int) -> dict[str, Tensor]:
        return _images(n, networks.SIZE) | {"masks": torch.rand(n, 1, networks.SIZE, networks.SIZE)}

    return {
        "mapping": (model.mapping, lambda n: {"noise": torch.randn(n, STYLE_SIZE)}, ("style",)),
        "encoder": (generator.encoder, sign, _ENCODED),
        "painter": (generator.painter, candidates, ("worn",)),
        "style": (model.style_encoder, masked, ("style",)),
        "restorer": (generator.restorer, masked, ("transform",)),
    }


def stargan_parts(model: stargan.StarGan, worn: int) -> Parts:
    def images(n: int) -> dict[str, Tensor]:
        return _images(n, model.size)

    def encoded(n: int) -> dict[str, Tensor]:
        features = torch.randn(n, model.widest, stargan.BOTTLENECK, stargan.BOTTLENECK)
        return {"features": features, "style": torch.randn(n, stargan.STYLE)}

    def noise(n: int) -> dict[str, Tensor]:
        return {"noise": torch.randn(n, stargan.LATENT)}

    return {
        "mapping": (_Heads(model.mapping, worn, 1 - worn), noise, ("style", "clean_style")),
        "encoder": (_Method(model.generator, "features"), images, ("features",)),
        "painter": (_Method(model.generator, "paint"), encoded, ("worn",)),
        "style": (_Heads(model.style_encoder, worn), images, ("style",)),
    }


def _images(count: int, side: int) -> dict[str, Tensor]:
    return {"images": torch.rand(count, 3, side, side) * 2 - 1}


class _Heads(nn.Module):
    def __init__(self, network: nn.Module, *domains: int) -> None:
        super().__init__()
        self.network, self.domains = network, domains

    def forward(self, inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.network(inputs, domain) for domain in self.domains)


class _Method(nn.Module):
    """One method of a network, as a module that can be exported."""

    def __init__(self, network: nn.Module, name: str) -> None:
        super().__init__()
        self.generator, self.name = network, name

    def forward(self, first: Tensor, second: Tensor | None = None) -> Any:
        return getattr(self.generator, self.name)(first, *[second] * (second is not None))
