import numpy as np
import pytest
from PIL import Image

from natadv_core.attacks.augmentation import Augmenter
from natadv_core.errors import NatadvError
from natadv_core.models.wear_generator import WearGenerator
from natadv_core.runtime.session import HOST
from natadv_models.seen_signs import sign_in
from tests.support import STOP

torch = pytest.importorskip("torch")

from natadv_models.transforms import RandomDamage  # noqa: E402

SIGN = Image.open(STOP).convert("RGB")
TENSOR = torch.from_numpy(np.array(SIGN)).permute(2, 0, 1)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_differ_and_a_seed_repeats(start):
    damage = RandomDamage(p=1)
    damage(SIGN.resize((900, 900)))  # the parent has used its models and threads

    def epochs():
        torch.manual_seed(0)
        options = {"num_workers": 2, "multiprocessing_context": start, "timeout": 120}
        loader = torch.utils.data.DataLoader([TENSOR] * 4, None, collate_fn=damage, **options)
        return [
            image.numpy().tobytes() for _ in range(2 if start == "fork" else 1) for image in loader
        ]

    first = epochs()
    assert len(set(first)) == len(first)
    assert start == "spawn" or epochs() == first


def test_every_type_gives_the_same_picture_in_that_type():
    def damaged(image):
        torch.manual_seed(1)
        return RandomDamage("leaves", p=1)(image)

    expected = damaged(np.array(SIGN))
    assert not np.array_equal(expected, SIGN)
    assert np.array_equal(damaged(SIGN).convert("RGB"), expected)
    assert np.array_equal(damaged(TENSOR).permute(1, 2, 0), expected)
    assert np.allclose(damaged(TENSOR / 255).permute(1, 2, 0), expected / 255, atol=1e-6)


def test_half_of_the_images_are_perturbed():
    torch.manual_seed(0)
    small, damage = np.array(SIGN.resize((32, 32))), RandomDamage("weather")
    assert 80 < sum(not np.array_equal(damage(small), small) for _ in range(200)) < 120


def test_adversarial_wear_hurts_more_than_random_wear():
    def redness(images):
        lead = (images[..., 0].astype(float) - images[..., 1]).mean(axis=(1, 2))
        return np.c_[lead, -50 + 0 * lead]

    torch.manual_seed(0)
    small = np.array(SIGN.resize((48, 48)))
    random, worst = (
        redness(np.array([damage(small) for _ in range(6)]))[:, 0]
        for damage in (RandomDamage("wear", 1), RandomDamage("adversarial", 1, redness))
    )
    assert worst.mean() < random.mean() - 10


def test_a_normalised_tensor_is_refused():
    with pytest.raises(NatadvError, match="before Normalize"):
        RandomDamage()(TENSOR / 127 - 1)


def test_an_image_seen_before_gives_what_it_gave_at_first():
    def outputs(image):
        for _ in range(2):
            torch.manual_seed(0)
            yield RandomDamage(p=1)(image)

    sign, blank = np.array(SIGN)[3:, 6:].copy(), np.full((41, 43, 3), 90, np.uint8)
    first, again = outputs(sign)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, sign)
    assert all(np.array_equal(output, blank) for output in outputs(blank))


def test_a_shared_style_is_made_once_and_still_gives_new_wear_each_time(monkeypatch):
    generator, made = WearGenerator(HOST), []
    draw = generator.random_style
    monkeypatch.setattr(generator, "random_style", lambda rng: made.append(1) or draw(rng))
    augmenter, sign = Augmenter(generator, shared_styles=2), sign_in(np.array(SIGN))
    rng = np.random.default_rng(0)
    copies = [augmenter.copies("wear", sign.pixels, sign, rng, 1)[0] for _ in range(12)]
    assert len(made) == 2
    assert len({copy.tobytes() for copy in copies}) == 12
