"""From a checkpoint of any kind to its ONNX file."""

from pathlib import Path

import torch
from torch import nn

from natadv_core.classifiers.spec import METADATA_KEY, make_spec
from natadv_core.errors import InputError
from natadv_models.checkpoints import Checkpoint, read_tensors
from natadv_models.classifier import network as classifier
from natadv_models.graphs import to_onnx
from natadv_models.segmenter import network as segmenter
from natadv_models.wear.authors import from_authors, is_authors
from natadv_models.wear.export import export_wear
from natadv_models.wear.recipe import Recipe
from natadv_models.wear.translator import WORN


def export_file(run: Path, worn_domain: int | None = None) -> bytes:
    """`worn_domain` is for the authors' checkpoints, which do not say which domain is which."""
    content = read_tensors(run)
    if not is_authors(content):
        if worn_domain is not None:
            raise InputError("--worn-domain is only for the paper's own checkpoints; drop it")
        return export_checkpoint(Checkpoint.of(content, run))
    try:
        model = from_authors(content)
    except InputError as error:
        raise InputError(f"{run}: {error}") from error
    worn = WORN if worn_domain is None else worn_domain
    return export_wear(model, worn=worn, styles="style_encoder" in content)


def export_checkpoint(checkpoint: Checkpoint) -> bytes:
    """A classifier's file carries its spec, so it needs no JSON beside it."""
    network: nn.Module
    if checkpoint.kind == "wear":
        model = Recipe(**checkpoint.settings["recipe"]).build()
        model.load_state_dict(checkpoint.weights)
        return export_wear(model)
    if checkpoint.kind == "classifier":
        spec = make_spec(checkpoint.settings["spec"], "the checkpoint")
        network, side = classifier.SignNet(len(spec.labels or ())), classifier.SIZE
        metadata = {METADATA_KEY: spec.to_json()}
    elif checkpoint.kind == "segmenter":
        network, side, metadata = segmenter.SignSegmenter(), segmenter.SIZE, {}
    else:
        raise InputError(f"cannot export a {checkpoint.kind} checkpoint; upgrade natadv")
    network.load_state_dict(checkpoint.weights)
    return to_onnx(
        network,
        lambda count: {"images": torch.rand(count, 3, side, side)},
        free_axes={"images": [0]},
        outputs=["logits"],
        metadata=metadata,
    )
