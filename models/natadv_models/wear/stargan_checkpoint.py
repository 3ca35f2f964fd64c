"""Checkpoints in the layout of the paper's authors: a dict of StarGAN v2 state dicts."""

from collections.abc import Mapping
from typing import Any

from natadv_core.errors import InputError
from natadv_models.wear.stargan import StarGan

_NETWORKS = {
    "generator": "generator",
    "mapping_network": "mapping",
    "style_encoder": "style_encoder",
}


def is_authors(content: Any) -> bool:
    return isinstance(content, dict) and {"generator", "mapping_network"} <= content.keys()


def from_authors(content: Mapping[str, Any]) -> StarGan:
    """The style encoder is optional. Weights saved through DataParallel load too."""
    try:
        states = {
            ours: {name.removeprefix("module."): tensor for name, tensor in content[theirs].items()}
            for theirs, ours in _NETWORKS.items()
            if theirs in content
        }
        widest = len(states["generator"]["decode.0.conv1.weight"])
        model = StarGan(32 * widest // len(states["generator"]["from_rgb.weight"]), widest)
        for name, state in states.items():
            model.get_submodule(name).load_state_dict(state)
    except (AttributeError, KeyError, RuntimeError, ValueError) as error:
        raise InputError(
            "its networks are not the wear paper's; natadv converts StarGAN v2 with two domains, "
            "latent 16, style 64 and no high-pass filter"
        ) from error
    return model
