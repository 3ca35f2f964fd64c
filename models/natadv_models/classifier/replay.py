"""natadv's own adaptive search, run against the network in training."""

from collections.abc import Iterable, Sequence

import torch
from torch import nn

from natadv_core.arrays import Floats, Pixels
from natadv_core.attacks.attack import Attack
from natadv_core.attacks.constraints import Constraints
from natadv_core.attacks.instance import AttackInstance
from natadv_core.choices import MAX_ALPHA
from natadv_core.data.sample import Sample
from natadv_core.models.labels import Classes
from natadv_core.models.scorer import Scorer
from natadv_core.models.wear_generator import WearGenerator
from natadv_core.perturbations.registry import REGISTRY
from natadv_models.classifier.dataset import Crop, as_tensor
from natadv_models.training.loop import forward

_BUDGET = 80


class _InTraining(Scorer):
    batch = 8  # as good as one, since torch's own overhead is most of a small call

    def __init__(self, network: nn.Module, names: Sequence[str], side: int) -> None:
        self._network, self.name, self.device = network, "network", "unknown"
        self.classes, self.size = Classes(len(names), names), (side, side)

    @torch.no_grad()
    def score(self, images: Iterable[Pixels]) -> Floats:
        if not (listed := list(images)):
            return torch.empty(0, len(self.classes.names)).numpy()
        return forward(self._network.eval(), as_tensor(listed)).log_softmax(dim=1).cpu().numpy()

    def truth(self, sample: Sample) -> int:
        return int(sample.record["truth"])


def searched(
    network: nn.Module,
    names: Sequence[str],
    generator: WearGenerator,
    crop: Crop,
    truth: int,
    seed: int,
) -> Pixels:
    """Where the search ends, in a clear misreading or its closest attempt; else the clean crop."""
    if (sign := crop.sign) is None:
        return crop.pixels
    wear = REGISTRY["wear"].build(MAX_ALPHA, generator)
    attack = Attack(_InTraining(network, names, len(crop.pixels)), Constraints(_BUDGET), "first")
    result = attack.run(AttackInstance(Sample(crop.pixels, {"truth": truth}), sign, wear, seed))
    final, oracle = result.final, result.oracle
    rival = oracle.goal.rivals(len(names))[final.leads.argmin()]
    return result.image if final.doubts[oracle.likenesses[rival]] <= 1 else crop.pixels
