"""The wear generator as three ONNX graphs. Run this module to rebuild the bundled ones."""

import torch
from torch import Tensor

from natadv_core.choices import WEAR_KINDS
from natadv_core.files import write_file
from natadv_core.perturbations.wear.style import GRID, STYLE_SIZE
from natadv_core.perturbations.wear.surface import FIELDS, MATERIALS
from natadv_core.runtime import bundled
from natadv_models.export import to_onnx
from natadv_models.wear.generator import WearGenerator
from natadv_models.wear.priors import LAYERS

_ENCODED = ("sharpness", "onset", "opacity", *(f"colour{n}" for n in range(len(LAYERS))))


def export_wear(generator: WearGenerator) -> dict[str, bytes]:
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

    pixels, batch = [2], [0]
    painter_axes = dict.fromkeys(("image", *_ENCODED[1:]), pixels) | {"style": batch, "alpha": batch}
    return {
        "wear-mapping": to_onnx(
            generator.mapping,
            lambda n: {"noise": torch.randn(n, STYLE_SIZE)},
            free_axes={"noise": batch},
            outputs=["style"],
        ),
        "wear-encoder": to_onnx(
            generator.encoder, sign, free_axes={"image": pixels, "fields": pixels}, outputs=_ENCODED
        ),
        "wear-painter": to_onnx(
            generator.painter,
            candidates,
            free_axes=painter_axes | {"rows": [0], "columns": [1]},
            outputs=["worn"],
        ),
    }


if __name__ == "__main__":
    for name, data in export_wear(WearGenerator()).items():
        write_file(bundled(name), data, force=True)
