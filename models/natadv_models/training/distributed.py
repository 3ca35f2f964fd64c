"""The processes that torchrun starts. Without it there is one."""

import os
from collections.abc import Sequence

import torch
from torch import Tensor, distributed

from natadv_core.choices import Device
from natadv_models.training.loop import torch_device


class Distributed:
    """This process's place among those of one run, and the averaging between them."""

    def __init__(self, device: Device) -> None:
        self.device = torch_device(device)
        self.rank, self.size = int(os.getenv("RANK", "0")), int(os.getenv("WORLD_SIZE", "1"))
        if self.size > 1:
            if self.device.type == "cuda":
                self.device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
                torch.cuda.set_device(self.device)
            distributed.init_process_group()

    def average(self, tensors: Sequence[Tensor]) -> None:
        """Replace each tensor by its mean over the processes."""
        if self.size > 1:
            flat = torch.cat([tensor.flatten() for tensor in tensors])
            distributed.all_reduce(flat)
            parts = (flat / self.size).split([tensor.numel() for tensor in tensors])
            for tensor, part in zip(tensors, parts, strict=True):
                tensor.copy_(part.view(tensor.shape))

    def agree(self, number: float) -> float:
        """The mean over the processes, so that all stop or save at the same step."""
        self.average([shared := torch.tensor([number], device=self.device)])
        return shared.item()
