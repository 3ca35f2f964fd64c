"""A user's module:factory, through export and explain."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from natadv_core.errors import InputError
from tests.support import lines, natadv, pictures, swatch

torch = pytest.importorskip("torch")

CODE = """
from torch import nn

def build():
    pooled = (nn.AdaptiveAvgPool2d(1), nn.Flatten())
    return nn.Sequential(nn.Conv2d(3, 3, 1, bias=False), nn.ReLU(inplace=True), *pooled)
"""
SPEC = {"channels": "bgr", "range": 1, "resize": "cv2-area", "size": 32}
FLAGS = [f"--{key}={value}" for key, value in SPEC.items()] + ["--labels=blue,green,red"]


@pytest.fixture(autouse=True)
def _a_model_that_names_the_brightest_channel():
    Path("code").mkdir()
    Path("code/nets.py").write_text(CODE)
    torch.save({"state_dict": {"module.0.weight": 10 * torch.eye(3)[..., None, None]}}, "w.pt")


def test_it_is_exported_with_its_preprocessing():
    natadv("export", "code/nets.py:build", "--weights", "w.pt", *FLAGS, "-o", "net.onnx")
    read = lines(natadv("classify", swatch("a.png"), swatch("b.png", "blue"), "-m", "net.onnx"))
    assert [record["prediction"]["label"] for record in read] == ["red", "blue"]


def test_grad_cam_finds_the_evidence():
    pixels = np.zeros((64, 64, 3), np.uint8)
    pixels[8:16, 48:56, 0] = 255
    Image.fromarray(pixels).save("spot.png")
    model = ("-m", "code/nets.py:build", "--weights", "w.pt")
    (sheet,) = pictures(natadv("explain", "spot.png", *model, *FLAGS))
    facts = sheet.record["explanation"]["image"]
    assert facts["label"] == "red"
    assert list(facts["peaks"]) == ["Grad-CAM", "Guided Grad-CAM"]
    assert all(peak == pytest.approx([0.81, 0.19], abs=0.07) for peak in facts["peaks"].values())


@pytest.mark.parametrize(
    ("source", "weights", "flags", "cause"),
    [
        ("code/nets.py:build", "w.pt", {"size": 32}, "pass --channels --range --resize"),
        ("code/nets.py:build", None, SPEC, "pass --weights"),
        ("code/nets.py:make", "w.pt", SPEC, "cannot call"),
        ("builtins:dict", "w.pt", SPEC, "must give a torch module"),
        ("torch.nn:Identity", "w.pt", SPEC, "does not fit"),
        ("code/nets.py:build", "code/nets.py", SPEC, "no state dict"),
        ("code/nets.py:build", "w.pt", SPEC | {"channels": "gray"}, "fails on a batch"),
        ("code/nets.py:build", "w.pt", SPEC | {"labels": ["a", "b"]}, "has 3 outputs"),
    ],
)
def test_mistakes_name_their_fix(source, weights, flags, cause):
    from natadv_models.classifier.loading import TorchModel

    with pytest.raises(InputError, match=cause):
        TorchModel.load(source, weights and Path(weights), flags)
