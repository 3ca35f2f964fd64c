import pickle

import numpy as np
import pytest
from PIL import Image

from natadv_core import api
from tests.support import SPEED, STOP, natadv, pictures


def test_it_gives_what_the_commands_give():
    (drawn,) = pictures(natadv("damage", STOP, "--seed", 3))
    assert np.array_equal(api.perturb(Image.open(STOP), seed=3).image, drawn.pixels)
    (found,) = pictures(natadv("damage", SPEED, "-m", "gtsrb", "--alpha", 1.5, "--label", 1))
    result = api.attack(api.load(), SPEED, "wear", 1.5, label=1)
    assert np.array_equal(result.image, found.pixels)
    assert result.record["attack"] == found.record["attack"]


def test_a_record_is_of_the_images_as_they_were():
    (drawn,) = pictures(natadv("damage", STOP))
    pixels = api.as_sample(STOP).pixels.copy()
    result = api.perturb(pixels)
    pixels[:], result.image[:] = 0, 255
    assert pickle.loads(pickle.dumps(result)).record["attack"] == drawn.record["attack"]


@pytest.mark.parametrize("views", [0, 2])
def test_any_function_is_attacked_within_its_budget(views):
    model, seen = api.load(), []

    def probabilities(images):
        seen.append(len(images))
        return np.exp(model.score(images)).tolist()

    result = api.attack(probabilities, SPEED, "leaves", 0.3, budget=90, views=views)
    assert result.fooled
    assert sum(seen) == result.record["attack"]["queries"] <= 90
    assert model.score([result.image]).argmax() == result.record["prediction"]["index"] != 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: api.perturb(STOP, "hail"), "no perturbation"),
        (lambda: api.perturb(STOP, "wear", 2), "strength of wear must be from"),
        (lambda: api.perturb(np.zeros((9, 9, 3))), "uint8 RGB"),
        (lambda: api.perturb(STOP, mask=np.ones((9, 9))), "the mask is 9x9"),
        (lambda: api.attack(lambda images: [3], STOP), "a row per image"),
        (lambda: api.attack(lambda images: [[1, np.nan]], STOP), "NaN"),
        (lambda: api.attack(api.load(), STOP, budget=0), "`budget=` must be"),
    ],
)
def test_mistakes_name_their_fix(call, cause):
    with pytest.raises(api.NatadvError, match=cause):
        call()
