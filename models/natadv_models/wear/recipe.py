"""The settings that define a training run. A run resumes only under the same ones."""

from dataclasses import dataclass

from natadv_core.choices import GeneratorArch
from natadv_models.wear.layered import Layered
from natadv_models.wear.stargan import StarGan
from natadv_models.wear.translator import Translator


@dataclass(frozen=True)
class Recipe:
    """The architecture and the settings of a run of wear training."""

    arch: GeneratorArch
    size: int
    width: int
    """Channels in stargan's widest layers."""
    batch: int
    """Per process."""
    warmup: int
    """Steps on the priors' own pairs, before the adversarial ones."""
    priors: float
    """The share of the worn domain that is clean photos under the untrained layers."""
    seed: int

    def build(self) -> Translator:
        return Layered() if self.arch == "layers" else StarGan(self.size, self.width)
