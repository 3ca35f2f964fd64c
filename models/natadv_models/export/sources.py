"""From a checkpoint of any kind, or from the user's own torch model, to its ONNX file."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from natadv_core.errors import InputError, naming
from natadv_core.models.purifier import FORMAT, HEADER_KEY
from natadv_core.models.spec import METADATA_KEY
from natadv_models.classifier.loading import TorchModel, is_factory
from natadv_models.export.graph import to_onnx
from natadv_models.export.wear import export_wear
from natadv_models.purifier import network as purifier
from natadv_models.segmenter import network as segmenter
from natadv_models.training.checkpoints import Checkpoint, read_tensors
from natadv_models.wear.recipe import Recipe
from natadv_models.wear.stargan_checkpoint import from_authors, is_authors
from natadv_models.wear.translator import WORN


def export_source(
    source: str, weights: Path | None, flags: Mapping[str, Any], worn_domain: int | None
) -> tuple[bytes, str | None]:
    """The ONNX file, and how far training got if it is unfinished.

    `worn_domain` is for the authors' checkpoints, which do not say which domain is which.
    """
    content: Any = None if is_factory(source) else read_tensors(Path(source))
    if weights or flags or not is_authors(content):
        if worn_domain is not None:
            raise InputError("--worn-domain is only for the paper's own checkpoints; drop it")
        checkpoint = None if content is None else Checkpoint.of(content, Path(source))
        unfinished = checkpoint.unfinished if checkpoint else None
        if checkpoint is None or weights or flags:
            return export_classifier(TorchModel.load(source, weights, flags)), unfinished
        return export_checkpoint(checkpoint), unfinished
    with naming(source):
        model = from_authors(content)
    worn = WORN if worn_domain is None else worn_domain
    return export_wear(model, worn=worn, styles="style_encoder" in content), None


def export_checkpoint(checkpoint: Checkpoint) -> bytes:
    if checkpoint.kind == "wear":
        model = Recipe(**checkpoint.settings["recipe"]).build()
        model.load_state_dict(checkpoint.weights)
        return export_wear(model)
    if checkpoint.kind == "classifier":
        return export_classifier(TorchModel.of(checkpoint))
    if checkpoint.kind == "purifier":
        return _export_purifier(checkpoint.weights)
    if checkpoint.kind != "segmenter":
        raise InputError(f"cannot export a {checkpoint.kind} checkpoint; upgrade natadv")
    (network := segmenter.SignSegmenter()).load_state_dict(checkpoint.weights)
    return to_onnx(
        network,
        lambda count: {"images": torch.rand(count, 3, segmenter.SIZE, segmenter.SIZE)},
        free_axes={"images": [0]},
        outputs=["logits"],
    )


def export_classifier(model: TorchModel) -> bytes:
    """The file carries its spec, so it needs no JSON beside it."""
    return to_onnx(
        model.network,
        lambda count: {"images": model.example(count)},
        free_axes={"images": [0]},
        outputs=["scores"],
        metadata={METADATA_KEY: model.spec.to_json()},
    )


def _export_purifier(weights: dict[str, Tensor]) -> bytes:
    (network := purifier.PurifierNet()).load_state_dict(weights)
    return to_onnx(
        network,
        lambda count: {
            "images": torch.rand(1, 3, purifier.SIDE, purifier.SIDE),
            "down": torch.rand(1, 3 * count),
            "across": torch.rand(1, 5 * count),
            "colours": torch.rand(1, 3 * count, 5 * count, 3),
        },
        free_axes={"down": [1], "across": [1], "colours": [1, 2]},
        outputs=["clean"],
        metadata={HEADER_KEY: json.dumps({"format": FORMAT})},
    )
