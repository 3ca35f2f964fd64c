"""The feature networks as ONNX graphs without weights. Run this module to rebuild them."""

from collections.abc import Callable

import onnx
import torch
from torch import Tensor, nn

from natadv_core.files import write_file
from natadv_core.runtime import bundled
from natadv_models.extractors.clip import Clip
from natadv_models.extractors.inception import Inception
from natadv_models.extractors.lpips import Lpips
from natadv_models.graphs import to_onnx


def weightless(network: nn.Module, example: Callable[[int], Tensor], free: list[int]) -> bytes:
    """A graph whose tensors are external, and named as in the network's state."""
    data = to_onnx(
        network,
        lambda n: {"images": example(n)},
        free_axes={"images": free},
        outputs=["features"],
        optimize=False,  # folding would rename the tensors
    )
    model, state = onnx.load_from_string(data), network.state_dict()
    for tensor in model.graph.initializer:
        if tensor.name in state:
            onnx.external_data_helper.set_external_data(tensor, "supplied-at-run-time")
            tensor.ClearField("raw_data")
    result: bytes = model.SerializeToString()
    return result


if __name__ == "__main__":
    graphs = {
        "clip": weightless(Clip(), lambda n: torch.rand(n, 3, 224, 224), [0]),
        "inception": weightless(Inception(), lambda n: torch.rand(n, 3, 299, 299), [0]),
        "lpips": weightless(Lpips(), lambda n: torch.rand(2, 3, 32 * n, 40 * n), [2, 3]),
    }
    for name, graph in graphs.items():
        write_file(bundled(f"{name}-graph"), graph, force=True)
