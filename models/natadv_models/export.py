"""From a checkpoint of any kind, or from the user's own torch model, to its ONNX file."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from natadv_core.classifiers.spec import METADATA_KEY
from natadv_core.defenses.purifier import FORMAT, HEADER_KEY
from natadv_core.errors import InputError
from natadv_models.checkpoints import Checkpoint, read_tensors
from natadv_models.classifier.loading import TorchModel, is_factory
from natadv_models.graphs import to_onnx
from natadv_models.purifier import network as purifier
from natadv_models.segmenter import network as segmenter
from natadv_models.wear.authors import from_authors, is_authors
from natadv_models.wear.export import export_wear
from natadv_models.wear.recipe import Recipe
from natadv_models.wear.translator import WORN


def export_source(
    source: str, weights: Path | None, flags: Mapping[str, Any], worn_domain: int | None
) -> bytes:
    """`worn_domain` is for the authors' checkpoints, which do not say which domain is which."""
    content = None if is_factory(source) or weights or flags else read_tensors(Path(source))
    if content is None or not is_authors(content):
        if worn_domain is not None:
            raise InputError("--worn-domain is only for the paper's own checkpoints; drop it")
        if content is None:
            return export_classifier(TorchModel.load(source, weights, flags))
        return export_checkpoint(Checkpoint.of(content, Path(source)))
    try:
        model = from_authors(content)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    worn = WORN if worn_domain is None else worn_domain
    return export_wear(model, worn=worn, styles="style_encoder" in content)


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
    (network := purifier.Purifier()).load_state_dict(weights)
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
