"""Inception-v3 (Szegedy et al. 2016) to its pooled features, under torchvision's tensor names."""

from collections import OrderedDict
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor, nn
from torch.nn import functional


class _Conv(NamedTuple):
    name: str
    width: int
    kernel: tuple[int, int] = (1, 1)
    stride: int = 1
    padded: bool = True


# A step is a convolution, a pool ("mean" or "max"), or a list of branches to concatenate.
_Step: TypeAlias = "_Conv | str | list[list[_Step]]"
_3, _WIDE, _TALL = (3, 3), (1, 7), (7, 1)


def _chain(name: str, *layers: tuple[int, tuple[int, int]], halve: bool = False) -> list[_Step]:
    convs = [_Conv(f"{name}_{n}", *layer) for n, layer in enumerate(layers, 1)]
    return [*convs[:-1], convs[-1]._replace(stride=2, padded=False) if halve else convs[-1]]


def _mixed(pooled: int, plain: int, *branches: list[_Step]) -> list[list[_Step]]:
    return [[_Conv("branch1x1", plain)], *branches, ["mean", _Conv("branch_pool", pooled)]]


def _at_35(pooled: int) -> list[list[_Step]]:
    fives = _chain("branch5x5", (48, (1, 1)), (64, (5, 5)))
    return _mixed(pooled, 64, fives, _chain("branch3x3dbl", (64, (1, 1)), (96, _3), (96, _3)))


def _at_17(n: int) -> list[list[_Step]]:
    once = _chain("branch7x7", (n, (1, 1)), (n, _WIDE), (192, _TALL))
    twice = _chain("branch7x7dbl", (n, (1, 1)), (n, _TALL), (n, _WIDE), (n, _TALL), (192, _WIDE))
    return _mixed(192, 192, once, twice)


def _at_8() -> list[list[_Step]]:
    def fork(name: str) -> list[list[_Step]]:
        return [[_Conv(f"{name}a", 384, (1, 3))], [_Conv(f"{name}b", 384, (3, 1))]]

    twice = [*_chain("branch3x3dbl", (448, (1, 1)), (384, _3)), fork("branch3x3dbl_3")]
    return _mixed(192, 320, [_Conv("branch3x3_1", 384), fork("branch3x3_2")], twice)


_STEM: list[_Step] = [
    _Conv("Conv2d_1a_3x3", 32, _3, 2, padded=False),
    _Conv("Conv2d_2a_3x3", 32, _3, padded=False),
    _Conv("Conv2d_2b_3x3", 64, _3),
    "max",
    _Conv("Conv2d_3b_1x1", 80),
    _Conv("Conv2d_4a_3x3", 192, _3, padded=False),
    "max",
]
_BLOCKS: dict[str, list[list[_Step]]] = {
    **{f"5{letter}": _at_35(pooled) for letter, pooled in zip("bcd", (32, 64, 64), strict=True)},
    "6a": [
        [_Conv("branch3x3", 384, _3, 2, padded=False)],
        _chain("branch3x3dbl", (64, (1, 1)), (96, _3), (96, _3), halve=True),
        ["max"],
    ],
    **{f"6{letter}": _at_17(n) for letter, n in zip("bcde", (128, 160, 160, 192), strict=True)},
    "7a": [
        _chain("branch3x3", (192, (1, 1)), (320, _3), halve=True),
        _chain("branch7x7x3", (192, (1, 1)), (192, _WIDE), (192, _TALL), (192, _3), halve=True),
        ["max"],
    ],
    "7b": _at_8(),
    "7c": _at_8(),
}


def _build(owner: nn.Module, steps: list[_Step], width: int) -> int:
    """Give `owner` the layers of the steps, and return the width that comes out."""
    for step in steps:
        if isinstance(step, list):
            width = sum(_build(owner, branch, width) for branch in step)
        elif isinstance(step, _Conv):
            padding = (step.kernel[0] // 2, step.kernel[1] // 2) if step.padded else (0, 0)
            conv = nn.Conv2d(width, step.width, step.kernel, step.stride, padding, bias=False)
            layers = [("conv", conv), ("bn", nn.BatchNorm2d(step.width, eps=1e-3))]
            owner.add_module(step.name, nn.Sequential(OrderedDict(layers)))
            width = step.width
    return width


def _run(owner: nn.Module, steps: list[_Step], x: Tensor) -> Tensor:
    for step in steps:
        if isinstance(step, list):
            x = torch.cat([_run(owner, branch, x) for branch in step], dim=1)
        elif isinstance(step, _Conv):
            x = owner.get_submodule(step.name)(x).relu()
        else:
            x = (
                functional.max_pool2d(x, 3, 2)
                if step == "max"
                else functional.avg_pool2d(x, 3, 1, 1)
            )
    return x


class Inception(nn.Module):
    """RGB in -1 to 1 at 299 px to 2,048 features."""

    def __init__(self) -> None:
        super().__init__()
        width = _build(self, _STEM, 3)
        for name, branches in _BLOCKS.items():
            self.add_module(f"Mixed_{name}", block := nn.Module())
            width = _build(block, [branches], width)

    def forward(self, images: Tensor) -> Tensor:
        x = _run(self, _STEM, images)
        for name, branches in _BLOCKS.items():
            x = _run(self.get_submodule(f"Mixed_{name}"), [branches], x)
        return x.mean(dim=(2, 3))
