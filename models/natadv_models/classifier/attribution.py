"""Grad-CAM and Guided Grad-CAM (Selvaraju et al., 2017) of a torch classifier, by Captum."""

import threading
from dataclasses import replace

import torch
from captum.attr import GuidedBackprop, LayerGradCam
from torch import Tensor, nn
from torch.nn import functional

from natadv_core.arrays import Pixels
from natadv_core.errors import InputError
from natadv_core.models.function import FunctionScorer
from natadv_core.reports.occlusion import Maps
from natadv_models.classifier.loading import TorchModel
from natadv_models.classifier.network import FeaturesAndHead


class Attribution:
    """`layer` names the module whose output Grad-CAM reads."""

    def __init__(self, model: TorchModel, layer: str | None, device: torch.device) -> None:
        self._network, self._prepare, self._device = model.network.to(device), model.prepare, device
        self._spec, self._layer = model.spec, _layer_of(model.network, layer)
        self._hooks = threading.Lock()  # Captum hooks the network itself while it works
        for module in self._network.modules():
            if hasattr(module, "inplace"):
                vars(module)["inplace"] = False  # hooks cannot follow such a step
        grey = torch.full((*self._prepare.size, 3), 128, dtype=torch.uint8).numpy()
        self.classifier = FunctionScorer(self._scores, grey, model.spec.labels, model.spec.output)
        self.classifier.name, self.classifier.device = type(model.network).__name__, device.type
        self.classifier.size = self._prepare.size

    def _tensor(self, images: Pixels) -> Tensor:
        shrunk = [self._prepare.shrink(image) for image in images]
        return torch.from_numpy(self._prepare.tensor(shrunk)).to(self._device)

    def _scores(self, images: Pixels) -> Tensor:
        with self._hooks, torch.no_grad():
            scores: Tensor = self._network(self._tensor(images))
        return scores

    def __call__(self, pixels: Pixels, target: int) -> Maps:
        inputs = self._tensor(pixels[None]).requires_grad_()
        with self._hooks:
            cam = LayerGradCam(self._network, self._layer).attribute(
                inputs, target, relu_attributions=True
            )
            guided = GuidedBackprop(self._network).attribute(inputs, target)
        if not isinstance(cam, Tensor) or cam.ndim != 4:
            raise InputError("Grad-CAM needs a layer that gives maps; name another with --layer")
        detail = guided.abs().sum(dim=3 if self._spec.layout == "nhwc" else 1)[0]
        detail = detail * functional.interpolate(cam, detail.shape, mode="bilinear")[0, 0]
        heat = {"Grad-CAM": cam[0, 0], "Guided Grad-CAM": detail}
        maps = Maps({name: map_.detach().cpu().numpy() for name, map_ in heat.items()})
        return replace(maps, crop=self._prepare.shrink) if self._spec.crop else maps


def _layer_of(network: nn.Module, name: str | None) -> nn.Module:
    if name is None and isinstance(network, FeaturesAndHead):
        return network.features
    modules: dict[str, nn.Module] = dict(network.named_modules())
    convolutions = [key for key, module in modules.items() if isinstance(module, nn.Conv2d)]
    if (chosen := name or next(reversed(convolutions), "?")) not in modules:
        examples = ", ".join((convolutions or list(modules)[1:])[-3:])
        raise InputError(f"--layer must name one of the model's modules, such as {examples}")
    return modules[chosen]
