"""Each loss of equation 3, against a case worked out by hand."""

import math

import pytest

torch = pytest.importorskip("torch")

from natadv_models.wear import losses  # noqa: E402

tensor = torch.tensor


def test_the_weights_are_the_papers():
    assert losses.WEIGHTS["style"] == 2
    assert sorted(losses.WEIGHTS.values()) == [1] * 6 + [2]


def test_style_reconstruction():
    assert losses.style_reconstruction(tensor([[1.0, -1]]), tensor([[0.0, 2]])) == (1 + 3) / 2


def test_diversity_rewards_difference():
    assert losses.diversity(tensor([0.5, 0.0]), tensor([0.0, -1.0])) == -(0.5 + 1) / 2


def test_cycle():
    assert losses.cycle(tensor([0.25, 1.0]), tensor([0.75, 1.0])) == 0.5 / 2


def test_adversarial():
    logits = tensor([math.log(3)])  # D = 0.75
    assert losses.adversarial(logits, real=True).item() == pytest.approx(-math.log(0.75))
    assert losses.adversarial(logits, real=False).item() == pytest.approx(-math.log(0.25))


def test_r1():
    images = torch.ones(2, 2, requires_grad=True)
    assert losses.r1(images @ tensor([3.0, 4.0]), images) == (9 + 16) / 2


def test_triplet():
    anchor, near, far = tensor([[0.0, 0]]), tensor([[3.0, 0]]), tensor([[3.0, 4]])
    assert losses.triplet(anchor, far, near).item() == pytest.approx(5 - 3 + 0.1, abs=1e-4)
    assert losses.triplet(anchor, near, far) == 0


def test_kl():
    assert losses.kl(tensor([[-1.0], [1.0]])).item() == pytest.approx(0, abs=1e-4)
    mean_3_variance_4 = tensor([[1.0], [5.0]])
    expected = (4 + 9 - 1 - math.log(4)) / 2
    assert losses.kl(mean_3_variance_4).item() == pytest.approx(expected, abs=1e-4)


def test_content_ignores_fading_and_sees_strokes_go():
    stripes = tensor([-1.0, 1.0]).repeat(1, 3, 96, 48)  # 0 and 1: a variance of 1/4 in any window
    c = 0.03**2
    assert losses.content(stripes, stripes / 2 + 0.3).item() == pytest.approx(0, abs=2e-3)
    erased = 1 - c / math.sqrt((0.25 + c) * c)
    assert losses.content(stripes, torch.zeros_like(stripes)).item() == pytest.approx(
        erased, abs=2e-3
    )
    inverted = 1 - (c - 0.25) / (c + 0.25)
    assert losses.content(stripes, -stripes).item() == pytest.approx(inverted, abs=2e-3)
