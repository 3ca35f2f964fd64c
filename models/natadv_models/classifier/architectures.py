"""The classifiers that can be trained, with the size, rate and weights that suit each."""

from dataclasses import dataclass

from natadv_core.choices import ClassifierArch
from natadv_core.errors import InputError
from natadv_models.classifier.network import FeaturesAndHead, LisaCnn, SignNet

_SIDES = (32, 512)


@dataclass(frozen=True)
class Architecture:
    """One network's usual settings."""

    side: int
    rate: float
    batch: int
    timm_name: str | None = None
    weights: str | None = None
    """The usual tag on timm's hub."""
    stride: int | None = None
    """A transformer is built for one side, which is a multiple of this."""


def _convolutional(name: str, weights: str) -> Architecture:
    return Architecture(224, 1e-3, 16, name, weights)


def _transformer(name: str, weights: str, stride: int) -> Architecture:
    return Architecture(224, 1e-4, 16, name, weights, stride)


ARCHITECTURES: dict[ClassifierArch, Architecture] = {
    "small": Architecture(40, 4e-3, 64),
    "lisa-cnn": Architecture(32, 2e-3, 64),
    "resnet18": _convolutional("resnet18", "a1_in1k"),
    "resnet50": _convolutional("resnet50", "a1_in1k"),
    "densenet121": _convolutional("densenet121", "ra_in1k"),
    "efficientnet-b7": _convolutional("tf_efficientnet_b7", "ns_jft_in1k"),
    "mobilenet": _convolutional("mobilenetv2_100", "ra_in1k"),
    "vit-b": _transformer("vit_base_patch16_224", "augreg2_in21k_ft_in1k", 16),
    "swin-b": _transformer("swin_base_patch4_window7_224", "ms_in22k_ft_in1k", 32),
    "maxvit-t": _transformer("maxvit_tiny_tf_224", "in1k", 32),
}


@dataclass(frozen=True)
class ClassifierConfig:
    """The network that a user chose, ready to be built."""

    arch: ClassifierArch
    side: int
    pretrained: str | None = None
    freeze: bool = False

    @classmethod
    def of(
        cls, arch: ClassifierArch, side: int | None, pretrained: str | None, freeze: bool
    ) -> ClassifierConfig:
        """From options as users give them: None is the architecture's usual value."""
        usual = ARCHITECTURES[arch]
        side, stride = usual.side if side is None else side, usual.stride or 1
        weights = usual.weights if pretrained is None else pretrained
        if not _SIDES[0] <= side <= _SIDES[1] or side % stride:
            multiple = f", and for {arch} a multiple of {stride}" * (stride > 1)
            raise InputError("--size must be from {} to {}".format(*_SIDES) + multiple)
        if weights not in (None, "none") and usual.timm_name is None:
            raise InputError(f"{arch} has no pretrained weights; drop --pretrained")
        if weights in (None, "none") and freeze:
            raise InputError("--freeze keeps pretrained weights, and there are none; drop it")
        return cls(arch, side, None if weights == "none" else weights, freeze)

    def build(self, classes: int) -> FeaturesAndHead:
        usual = ARCHITECTURES[self.arch]
        if usual.timm_name is None:
            return SignNet(classes) if self.arch == "small" else LisaCnn(classes, self.side)
        from natadv_models.classifier.backbones import (
            TimmClassifier,
        )  # timm takes seconds to import

        side = self.side if usual.stride else None
        network = TimmClassifier(usual.timm_name, classes, side, self.pretrained)
        if self.freeze:
            network.features.freeze()
        return network
