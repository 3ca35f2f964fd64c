"""natadv cover"""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from natadv_core import api
from tests.support import STOP, lines, load, natadv, pictures, refusal, swatch


def test_snow_is_the_cover_and_not_the_weather():
    (drawn,) = pictures(natadv("cover", STOP, "--kind", "snow"))
    assert drawn.record["attack"]["name"] == "snowcap"
    assert np.array_equal(drawn.pixels, api.perturb(STOP, "snowcap").image)
    assert np.array_equal(drawn.pixels[~drawn.mask], load(STOP).pixels[~drawn.mask])


def test_a_search_with_views_agrees_with_classify():
    found = natadv("cover", STOP, "-m", "gtsrb", "--label", 14, "--budget", 30, "--views", 2)
    (read,) = lines(natadv("classify", stdin=found.stdout))
    assert read["attack"]["name"] == "sticker"
    assert 1 < read["attack"]["queries"] <= 30
    assert read["prediction"]["correct"] == (read["attack"]["status"] == "held")


def test_own_stickers_whole_or_cut_out():
    swatch("green.jpg", "green", (3000, 1000))
    cut = Image.new("RGBA", (90, 90), (255, 255, 0, 0))
    cut.paste((0, 0, 255, 255), (10, 40, 30, 60))
    cut.save("blue.png")
    own = ("--sticker", "green.jpg", "--sticker", "blue.png", "--strength", 0.3)
    (drawn,) = pictures(natadv("cover", STOP, *own, "--min-legibility", 0))
    red, green, blue = drawn.pixels[drawn.mask].astype(int).T
    assert {p["design"] for p in drawn.record["attack"]["pieces"]} == {"green.jpg", "blue.png"}
    assert min((green > red + 80).mean(), (blue > red + 80).mean()) > 0.01
    assert not (np.minimum(red, green) > blue + 80).any()  # the transparent part is yellow


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--sticker", "absent.png"), "--sticker absent.png"),
        (("--sticker", "text.png"), "not an image"),
        (("--sticker", "clear.png"), "transparent"),
        (("--sticker", "thread.png"), "too thin"),
        (("--sticker", "thread.png", "--kind", "mud"), "--sticker is for stickers"),
        (("--strength", "nan"), "--strength must be from 0 to 0.5"),
    ],
)
def test_bad_options(options, message):
    Path("text.png").write_text("hello")
    Image.new("RGBA", (20, 20)).save("clear.png")
    swatch("thread.png", size=(900, 2))
    assert message in refusal("cover", STOP, *options)
