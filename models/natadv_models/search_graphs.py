"""The weightless graphs that keep a search on the device.

Usage: python -m natadv_models.search_graphs
"""

import torch
from torch import Tensor, nn

from natadv_core.files import write_file
from natadv_core.runtime import bundled
from natadv_models.graphs import to_onnx


class Gathering(nn.Module):
    def forward(self, source: Tensor, rows: Tensor) -> Tensor:
        return source.index_select(0, rows)


class Shrinking(nn.Module):
    """Painted planes to the two moments of legibility, and to a model's input in each layout.

    Resizing is linear, so only the change within the sign's box is resized. Sums are matrix
    products, which CUDA adds up in a fixed order.
    """

    def forward(
        self,
        planes: Tensor,
        face: Tensor,
        inside: Tensor,
        core: Tensor,
        centred: Tensor,
        down: Tensor,
        across: Tensor,
        clean: Tensor,
        mix: Tensor,
        offset: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        change = (_eight_bit(planes) - face) * inside
        worn = face + change
        spread = worn - worn @ core
        variance = ((spread * spread) @ core).flatten(1) @ torch.full((3, 1), 1 / 3)
        moments = torch.cat([variance, worn.flatten(1) @ centred], dim=1)
        small = _eight_bit(clean + down @ (change.unflatten(2, (-1, across.shape[0])) @ across))
        tensor = (mix @ small.flatten(2) + offset).unflatten(2, clean.shape[1:])
        return moments, tensor, tensor.permute(0, 2, 3, 1)


def _eight_bit(values: Tensor) -> Tensor:
    return values.clamp(0, 255).round()


def _to_gather(n: int) -> dict[str, Tensor]:
    return {"source": torch.randint(256, (n + 1, 4 * n)).byte(), "rows": torch.arange(n).flip(0)}


def _to_shrink(n: int) -> dict[str, Tensor]:
    """Whole numbers, so that no rounding is a close call."""
    height, width, small, channels = n + 9, n + 12, (n + 2, n + 4), n + 20
    pixels = height * width
    shapes = {
        "planes": (n, 3, pixels),
        "face": (3, pixels),
        "inside": (pixels,),
        "core": (pixels, 1),
        "centred": (3 * pixels, 1),
        "down": (small[0], height),
        "across": (width, small[1]),
        "clean": (3, *small),
        "mix": (channels, 3),
        "offset": (channels, 1),
    }
    return {name: torch.randint(2, shape).float() for name, shape in shapes.items()}


if __name__ == "__main__":
    free = dict.fromkeys(("inside", "core", "centred", "mix", "offset", "rows"), (0,))
    axes = dict.fromkeys(("down", "across", "source"), (0, 1)) | free
    axes |= {"planes": (0, 2), "face": (1,), "clean": (1, 2)}
    for name, network, example, outputs in (
        ("gather-graph", Gathering(), _to_gather, ["chosen"]),
        ("shrink-graph", Shrinking(), _to_shrink, ["moments", "nchw", "nhwc"]),
    ):
        graph = to_onnx(network, example, free_axes=axes, outputs=outputs)
        write_file(bundled(name), graph, force=True)
