"""The wear generator as three ONNX graphs. Run this module to rebuild the bundled ones."""

from collections.abc import Callable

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
_OUTPUTS = {"mapping": ("style",), "encoder": _ENCODED, "painter": ("worn",)}
_FREE_AXES = {
    **dict.fromkeys(("noise", "style", "alpha", "rows"), (0,)),
    "columns": (1,),
    **dict.fromkeys(("image", "fields", *_ENCODED[1:]), (2,)),
}


def example_inputs(generator: WearGenerator) -> dict[str, Callable[[int], dict[str, Tensor]]]:
    """For each part, a maker of random inputs whose free axes grow with its argument."""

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

    def noise(n: int) -> dict[str, Tensor]:
        return {"noise": torch.randn(n, STYLE_SIZE)}

    return {"mapping": noise, "encoder": sign, "painter": candidates}


def export_wear(generator: WearGenerator) -> dict[str, bytes]:
    """Each part's ONNX file."""
    return {
        part: to_onnx(getattr(generator, part), make, free_axes=_FREE_AXES, outputs=_OUTPUTS[part])
        for part, make in example_inputs(generator).items()
    }


if __name__ == "__main__":
    for part, data in export_wear(WearGenerator()).items():
        write_file(bundled(f"wear-{part}"), data, force=True)
