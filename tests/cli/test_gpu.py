"""CUDA agrees with the CPU. These need a GPU: pytest -m gpu"""

import numpy as np
import pytest

from natadv_core.runtime import has_gpu
from tests.support import SIGNS, lines, natadv, pictures

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not has_gpu(), reason="needs a GPU")]
DEVICES = ("cpu", "cuda")


def test_scores_agree():
    cpu, cuda = (
        [record["prediction"] for record in lines(natadv("classify", SIGNS, "--device", device))]
        for device in DEVICES
    )
    assert [(p["index"], "cuda") for p in cpu] == [(p["index"], p["device"]) for p in cuda]
    assert [p["confidence"] for p in cuda] == pytest.approx(
        [p["confidence"] for p in cpu], abs=1e-4
    )


@pytest.mark.parametrize("tool", ["damage", "restore", "purify"])
def test_pictures_agree(tool):
    masked = natadv("mask", SIGNS, "--device", "cpu").stdout
    runs = (pictures(natadv(tool, "--device", device, stdin=masked)) for device in DEVICES)
    for cpu, cuda in zip(*runs, strict=True):
        assert np.abs(cpu.pixels.astype(int) - cuda.pixels).max() <= 1


def test_a_verdict_found_on_cuda_holds_there():
    found = natadv("damage", SIGNS, "-m", "gtsrb", "--alpha", 1.5, "--device", "cuda").stdout
    for record in lines(natadv("classify", "--device", "cuda", stdin=found)):
        assert record["prediction"]["correct"] == (record["attack"]["status"] == "held")
