import numpy as np
import pytest
from PIL import Image

from natadv_core.data.sign_image import SignImage
from natadv_core.perturbations.leaves.drawing import draw_leaf
from natadv_core.perturbations.leaves.leaf import Leaf
from natadv_core.perturbations.leaves.perturbation import Leaves

MAPLE = Leaves([Leaf.load("maple")], (0.02, 0.5))
ROWS, COLUMNS = np.indices((200, 200))
TRIANGLE = (abs(COLUMNS - 100) < (ROWS - 20) * 0.55) & (ROWS < 180)
WHITE = np.full((200, 200, 3), 250, np.uint8)
WHITE[160:170, 90:110, :2] = 0  # an edge, which shows that the photo is sharp


def painted(row, leaves=MAPLE, pixels=WHITE, mask=TRIANGLE):
    """With nothing cut off at the mask's edge."""
    painter = leaves.painter(SignImage(pixels, mask), None)
    return SignImage(pixels, np.ones_like(mask)).with_patch(next(painter(np.array([row]))))


def test_every_move_leaves_the_leaf_wholly_on_the_sign():
    space, rng = MAPLE.space(SignImage(WHITE, TRIANGLE)), np.random.default_rng(0)
    starts = space.start(rng, 30)
    rows = np.concatenate([starts, space.vary(starts[0], rng, 30)])
    assert len(rows) > 40
    for row in rows:
        leaf = painted(row)[..., 2] < 135
        assert leaf.any()
        assert (leaf & ~TRIANGLE).sum() <= 2


def test_the_ratio_is_the_leafs_square_over_the_signs_area():
    columns = np.flatnonzero((painted([0, 0.5, 0.65, 0.2, 0])[..., 2] < 170).any(axis=0))
    assert len(columns) ** 2 / TRIANGLE.sum() == pytest.approx(0.2, rel=0.15)


def test_a_leaf_takes_the_photos_light():
    row = [0, 0.5, 0.65, 0.2, 0]
    assert painted(row)[124, 105, 0] > 150
    assert painted(row, pixels=WHITE // 5).max() <= 52


@pytest.mark.parametrize("mode", ["RGBA", "RGB"])
def test_a_photo_of_a_leaf_works_cut_out_or_on_white(mode):
    leaf = Image.fromarray(draw_leaf("maple", 500))
    paper = Image.new("RGBA", (800, 600), (255, 255, 255, 0 if mode == "RGBA" else 255))
    paper.alpha_composite(leaf, (40, 70))
    paper.convert(mode).save("mine.png")
    row = [0, 0.5, 0.65, 0.2, 30]
    mine = painted(row, Leaves([Leaf.load("mine.png")], (0.1, 0.5)))[..., 2] < 150
    bundled = painted(row)[..., 2] < 150
    assert (mine & bundled).sum() / (mine | bundled).sum() > 0.8
