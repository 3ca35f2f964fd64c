"""A torch classifier with its spec: from natadv's checkpoint, or from the user's own code."""

import pkgutil
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load as load_safetensors
from torch import Tensor, nn
from torch.nn.modules.utils import consume_prefix_in_state_dict_if_present

from natadv_core.errors import InputError
from natadv_core.io.files import read_bytes
from natadv_core.models.preprocess import InputFormat, Preprocessor
from natadv_core.models.spec import Spec, make_spec
from natadv_models.classifier.architectures import ClassifierConfig
from natadv_models.training.checkpoints import Checkpoint

_FACTORY = re.compile(r"(.+):([A-Za-z_][\w.]*)")
_NEEDED = ("channels", "range", "resize", "size")


def is_factory(source: str) -> bool:
    return bool(_FACTORY.fullmatch(source)) and not Path(source).exists()


@dataclass(frozen=True)
class TorchModel:
    """A torch classifier and its preprocessing."""

    network: nn.Module
    spec: Spec

    @classmethod
    def load(cls, source: str, weights: Path | None, flags: Mapping[str, Any]) -> TorchModel:
        """`source` is a run, or `module:factory`, which is imported and called."""
        if not is_factory(source):
            if weights is not None:
                raise InputError(f"{source} holds its own weights; drop --weights")
            if (checkpoint := Checkpoint.load(Path(source))).kind != "classifier":
                raise InputError(f"{source} holds a {checkpoint.kind}; name a classifier's run")
            return cls.of(checkpoint, flags)
        if missing := [f"--{key}" for key in _NEEDED if key not in flags]:
            raise InputError(f"{source}: its preprocessing is unknown; pass {' '.join(missing)}")
        if weights is None:
            raise InputError(f"{source} needs its trained weights; pass --weights")
        spec, network = make_spec(flags, f"spec of {source}"), _built(source)
        _load_weights(network, weights)
        model = cls(network.eval(), spec)
        model.require_scores(source)
        return model

    @classmethod
    def of(cls, checkpoint: Checkpoint, flags: Mapping[str, Any] = {}) -> TorchModel:
        recipe, own = checkpoint.settings["recipe"], checkpoint.settings["spec"]
        network = ClassifierConfig(recipe["arch"], recipe["size"]).build(len(own["labels"]))
        network.load_state_dict(checkpoint.weights)
        model = cls(network.eval(), make_spec(own | flags, "the checkpoint"))
        if flags:
            model.require_scores("the checkpoint")
        return model

    @property
    def prepare(self) -> Preprocessor:
        layout = self.spec.layout or "nchw"
        return Preprocessor(self.spec, InputFormat(layout, "float32", None, None, (None, None)))

    def example(self, count: int) -> Tensor:
        """Noise, as the network would get it."""
        noise = torch.randint(256, (count, *self.prepare.size, 3), dtype=torch.uint8)
        return torch.from_numpy(self.prepare.tensor(list(noise.numpy())))

    @torch.no_grad()
    def require_scores(self, source: str) -> None:
        images = self.example(2)
        try:
            scores = self.network(images)
        except Exception as error:  # the user's code
            raise InputError(
                f"{source} fails on a batch of {list(images.shape)} ({_brief(error)}); "
                "check --size, --channels and --layout"
            ) from error
        if not isinstance(scores, Tensor) or scores.ndim != 2 or len(scores) != 2:
            raise InputError(f"{source} must give one tensor, of a row of scores per image")
        if self.spec.labels and len(self.spec.labels) != scores.shape[1]:
            raise InputError(f"{source} has {scores.shape[1]} outputs; list as many --labels")


def _built(source: str) -> nn.Module:
    module, _, name = source.rpartition(":")
    path = Path(module)
    folder, module = (path.parent, path.stem) if path.suffix == ".py" else (Path(), module)
    sys.path.insert(0, str(folder.absolute()))
    try:
        network = pkgutil.resolve_name(f"{module}:{name}")()
    except Exception as error:  # the user's code
        raise InputError(
            f"cannot call {source} ({_brief(error)}); name a function or class that takes no "
            "arguments, as nets.py:build"
        ) from error
    if not isinstance(network, nn.Module):
        raise InputError(f"{source} gives a {type(network).__name__}; it must give a torch module")
    return network


def _load_weights(network: nn.Module, path: Path) -> None:
    data = read_bytes(path)
    try:
        state = (
            load_safetensors(data)
            if path.suffix.lower() == ".safetensors"
            else torch.load(path, map_location="cpu", weights_only=True)
        )
        for key in ("state_dict", "model_state_dict", "model"):  # as training scripts nest it
            state = state[key] if isinstance(state.get(key), dict) else state
    except Exception as error:  # torch raises many kinds for a foreign file
        raise InputError(f"{path} is no state dict; save the model's state_dict()") from error
    if state.keys() != network.state_dict().keys():
        for prefix in ("module.", "_orig_mod."):  # from DataParallel, and from torch.compile
            consume_prefix_in_state_dict_if_present(state, prefix)
    try:
        network.load_state_dict(state)
    except RuntimeError as error:
        raise InputError(f"{path} does not fit the model ({_brief(error)}); check both") from error


def _brief(error: Exception) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:240]
