"""The networks of FID and LPIPS as ONNX graphs without weights, which are fetched when needed.

Usage: python -m natadv_models.export.feature_graphs
"""

from collections.abc import Callable
from typing import Any

import onnx
import timm
import torch
from torch import Tensor, nn

from natadv_core.io.files import write_file
from natadv_core.runtime.weights import bundled
from natadv_models.export.graph import to_onnx

# From timm's tensor names to those in the published file, which is open_clip's.
_CLIP_NAMES = {
    "vit.patch_embed.proj": "conv1",
    "vit.norm_pre": "ln_pre",
    "vit.norm.": "ln_post.",
    "vit.blocks": "transformer.resblocks",
    ".norm": ".ln_",
    "qkv.": "in_proj_",
    "attn.proj": "attn.out_proj",
    "fc1": "c_fc",
    "fc2": "c_proj",
}
_LPIPS_LAYERS = {3: 64, 8: 128, 15: 256, 22: 512, 29: 512}  # VGG-16's, with their widths


class Clip(nn.Module):
    """OpenAI's ViT-B/32, from RGB to the embedding. Three tensors have the published shapes."""

    def __init__(self) -> None:
        super().__init__()
        self.vit: Any = timm.create_model("vit_base_patch32_clip_quickgelu_224")
        self.class_embedding = nn.Parameter(torch.randn(768) / 50)
        self.positional_embedding = nn.Parameter(torch.randn(50, 768) / 50)
        self.proj = nn.Parameter(torch.randn(768, 512) / 50)

    def forward(self, images: Tensor) -> Tensor:
        vit, first = self.vit, self.class_embedding.expand(images.shape[0], 1, -1)
        tokens = torch.cat([first, vit.patch_embed(images)], dim=1) + self.positional_embedding
        tokens, last = vit.blocks[:-1](vit.norm_pre(tokens)), vit.blocks[-1]
        token = (tokens + last.attn(last.norm1(tokens)))[:, 0]  # no other is ever read
        embedding: Tensor = vit.norm(token + last.mlp(last.norm2(token))) @ self.proj
        return embedding


class LpipsNet(nn.Module):
    """LPIPS 0.1 (Zhang et al. 2018): two RGB images from -1 to 1, to their distance."""

    def __init__(self) -> None:
        super().__init__()
        self.features: Any = timm.create_model("vgg16").features
        self.heads = nn.ParameterList(torch.rand(width) for width in _LPIPS_LAYERS.values())

    def forward(self, images: Tensor) -> Tensor:
        shift = torch.tensor([-0.030, -0.088, -0.188]).view(3, 1, 1)
        x, distances = (
            (images - shift) / torch.tensor([0.458, 0.448, 0.450]).view(3, 1, 1),
            list[Tensor](),
        )
        for index, layer in enumerate(self.features[:-1]):
            x = layer(x)
            if index in _LPIPS_LAYERS:
                unit = x / (x.square().sum(dim=1, keepdim=True).sqrt() + 1e-10)
                change = (unit[0] - unit[1]).square().mean(dim=(1, 2))
                distances.append((change * self.heads[len(distances)]).sum())
        return torch.stack(distances).sum(dim=0, keepdim=True)


def clip_name(name: str) -> str:
    for ours, theirs in _CLIP_NAMES.items():
        name = name.replace(ours, theirs)
    return f"visual.{name}"


def weightless(
    network: nn.Module,
    example: Callable[[int], Tensor],
    free: list[int],
    rename: Callable[[str], str] = str,
) -> bytes:
    """A graph whose tensors are external, and named as in the published weights."""
    data = to_onnx(
        network,
        lambda n: {"images": example(n)},
        free_axes={"images": free},
        outputs=["features"],
        optimize=False,  # folding would rename the tensors
    )
    model, names = (
        onnx.load_from_string(data),
        {name: rename(name) for name in network.state_dict()},
    )
    for node in model.graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
    for tensor in model.graph.initializer:
        if tensor.name in names:
            tensor.name = names[tensor.name]
            onnx.external_data_helper.set_external_data(tensor, "supplied-at-run-time")
            tensor.ClearField("raw_data")
    return bytes(model.SerializeToString())


if __name__ == "__main__":
    inception = timm.create_model("inception_v3", num_classes=0)
    for name, buffer in inception.named_buffers():
        if name.endswith("running_var"):  # untrained, its features would grow too large to check
            buffer.fill_(25)
    graphs = {
        "clip": weightless(Clip(), lambda n: torch.rand(n, 3, 224, 224), [0], clip_name),
        "inception": weightless(inception, lambda n: torch.rand(n, 3, 299, 299), [0]),
        "lpips": weightless(LpipsNet(), lambda n: torch.rand(2, 3, 32 * n, 40 * n), [2, 3]),
    }
    for name, graph in graphs.items():
        write_file(bundled(f"{name}-graph"), graph, force=True)
