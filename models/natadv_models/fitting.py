"""The supervised training loop."""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn

from natadv_core.choices import Device
from natadv_core.errors import RunError


def torch_device(device: Device) -> torch.device:
    if device == "cuda" and not torch.cuda.is_available():
        raise RunError("torch finds no CUDA device; install a CUDA build, or pass --device cpu")
    return torch.device("cuda" if device != "cpu" and torch.cuda.is_available() else "cpu")


def fit(
    network: nn.Module,
    next_batch: Callable[[], tuple[Tensor, Tensor]],
    loss_of: Callable[[Tensor, Tensor], Tensor],
    *,
    steps: int,
    device: torch.device,
) -> Iterator[float]:
    """Train with AdamW on a one-cycle schedule, yielding each step's loss."""
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, steps + 10, pct_start=0.15)
    for step in range(steps):
        network.train()
        inputs, targets = next_batch()
        with mixed_precision(device):
            outputs = network(inputs.to(device, memory_format=torch.channels_last))
        loss = loss_of(outputs.float(), targets.to(device))
        if not math.isfinite(value := loss.item()):
            raise RunError(f"training diverged at step {step}; try another --seed")
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        schedule.step()
        yield value


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device))


def _has_bfloat16(device: torch.device) -> bool:
    """Only in hardware: emulated, it is far slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())
