"""natadv explain"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from natadv_cli.extras import require_train_extra
from natadv_cli.options.common import ImageOutput, Weights
from natadv_cli.options.inputs import Inputs
from natadv_cli.options.model import Preprocessing, spec_fields
from natadv_core.choices import LEAST_SIGN
from natadv_core.errors import InputError


def explain(
    inputs: Inputs,
    destination: ImageOutput,
    preprocessing: Preprocessing,
    model: Annotated[
        str,
        Option("--model", "-m", help="An ONNX file, gtsrb, a training run, or module:factory."),
    ] = "gtsrb",
    method: Annotated[
        Literal["occlusion", "gradcam"] | None,
        Option(help="gradcam also draws Guided Grad-CAM. Default: that for torch, else occlusion."),
    ] = None,
    weights: Weights = None,
    layer: Annotated[
        str | None, Option(help="The module that Grad-CAM reads. Default: the last convolution.")
    ] = None,
) -> None:
    """Draw where a classifier looks. An attacked sign is shown under its clean original.

    Example: natadv damage sign.png -m net.onnx | natadv explain -m net.onnx > why.png
    """
    from natadv_cli import batch
    from natadv_cli.output.image_writers import image_writer
    from natadv_core.models.graph import BUNDLED
    from natadv_core.reports.explanation import Explainer, explained

    writer = image_writer("explain", destination)
    explainer: Explainer | None = None
    if model in BUNDLED or Path(model).suffix.lower() in (".onnx", ".ort"):
        if method == "gradcam" or weights or layer:
            raise InputError(f"{model} has no gradients; for Grad-CAM, give its torch checkpoint")
        classifier = preprocessing.load(model, inputs.runtime)
    else:
        if preprocessing.defense is not None:
            raise InputError("--defense needs an ONNX model; export this one first")
        require_train_extra()
        from natadv_models.classifier.attribution import Attribution
        from natadv_models.classifier.loading import TorchModel
        from natadv_models.training.loop import torch_device

        loaded = TorchModel.load(model, weights, spec_fields(vars(preprocessing)))
        attribution = Attribution(loaded, layer, torch_device(inputs.device))
        classifier, explainer = (
            attribution.classifier,
            None if method == "occlusion" else attribution,
        )
    batch.run(
        inputs,
        lambda sample: [explained(sample, classifier, explainer)],
        writer,
        selection=inputs.selection(classifier, least_side=LEAST_SIGN),
    )
