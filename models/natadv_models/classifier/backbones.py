"""The wear paper's eight classifiers: a backbone from timm, and a new linear head."""

import math
from pathlib import Path
from typing import Any, Self

import timm
import torch
from torch import Tensor, nn

from natadv_core.errors import InputError, RunError
from natadv_core.runtime.pretrained import configure_hub
from natadv_models.classifier.network import FeaturesAndHead


class Backbone(nn.Module):
    """RGB from 0 to 1 to the last map of features, whatever the model's own layout."""

    mean: Tensor
    std: Tensor

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, self.frozen = model, False
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(model.pretrained_cfg[name]).view(3, 1, 1))

    def freeze(self) -> None:
        self.frozen = True
        self.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        return super().train(mode and not self.frozen)  # frozen batch norms keep their statistics

    def forward(self, images: Tensor) -> Tensor:
        features: Tensor = self.model.forward_features((images - self.mean) / self.std)
        if features.ndim == 3:
            patches = features[:, self.model.num_prefix_tokens :]
            return torch.unflatten(patches.transpose(1, 2), 2, (math.isqrt(patches.shape[1]), -1))
        channels_last = getattr(self.model, "output_fmt", "NCHW") == "NHWC"
        return features.permute(0, 3, 1, 2) if channels_last else features


class TimmClassifier(FeaturesAndHead):
    """`weights` is a tag or name on timm's hub, or a file. `side` is for models built to a size."""

    features: Backbone

    def __init__(self, name: str, classes: int, side: int | None, weights: str | None) -> None:
        super().__init__()
        options: dict[str, Any] = {"num_classes": 0} | ({"img_size": side} if side else {})
        model: Any = (
            _loaded(name, weights, options) if weights else timm.create_model(name, **options)
        )
        self.features, width = Backbone(model), model.num_features
        self.head = nn.Sequential(nn.BatchNorm1d(width, affine=False), nn.Linear(width, classes))

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.head(self.features(images).mean(dim=(2, 3)))
        return logits


def _loaded(name: str, weights: str, options: dict[str, Any]) -> Any:
    if Path(weights).is_file():
        try:
            return timm.create_model(
                name, True, pretrained_cfg_overlay={"file": weights}, **options
            )
        except Exception as error:  # torch and safetensors raise many kinds for a foreign file
            raise InputError(f"{weights} holds no weights of timm's {name}") from error
    tag = weights.removeprefix("timm/").removeprefix(f"{name}.")
    if f"{name}.{tag}" not in (known := timm.list_pretrained(f"{name}.*")):
        tags = ", ".join(entry.partition(".")[2] for entry in known)
        raise InputError(f"--pretrained {weights} is no file; give one, or none, or one of {tags}")
    configure_hub()
    try:
        return timm.create_model(f"{name}.{tag}", True, **options)
    except Exception as error:  # the hub's errors share no base class
        raise RunError(
            f"cannot fetch timm/{name}.{tag} from Hugging Face ({type(error).__name__}); go "
            "online, or give its weights file with --pretrained"
        ) from error
