import numpy as np
import pytest
from PIL import Image

from tests.support import SPEED, colour_model, natadv, pictures, refusal


def test_occlusion_finds_the_evidence():
    pixels = np.full((64, 96, 3), 40, np.uint8)
    pixels[44:52, 12:24, 0] = 255
    Image.fromarray(pixels).save("spot.png")
    (sheet,) = pictures(natadv("explain", "spot.png", "-m", colour_model()))
    facts = sheet.record["explanation"]["image"]
    assert facts["label"] == "red"
    assert facts["peaks"]["occlusion"] == pytest.approx([0.19, 0.75], abs=0.07)


def test_an_attacked_sign_is_shown_with_its_original():
    worn = natadv("damage", SPEED, "-m", "gtsrb", "--alpha", 1.5, "--label", 1).stdout
    ((both,), (alone,)) = (
        pictures(natadv("explain", stdin=worn)),
        pictures(natadv("explain", SPEED)),
    )
    facts = both.record["explanation"]
    assert (facts["clean"]["correct"], facts["attacked"]["correct"]) == (True, False)
    assert len(both.pixels) == 2 * len(alone.pixels)
    assert (both.mask, both.original, "attack" in both.record) == (None, None, False)


def test_an_onnx_model_has_no_grad_cam():
    assert "torch checkpoint" in refusal("explain", SPEED, "--method", "gradcam")
