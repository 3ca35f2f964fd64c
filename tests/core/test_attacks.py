"""The contract of the attacks, across every perturbation and search."""

from functools import cache

import cv2
import numpy as np
import pytest

from natadv_core.attacks.attack import Attack
from natadv_core.attacks.constraints import Constraints
from natadv_core.attacks.instance import AttackInstance
from natadv_core.attacks.published.laser import laser_walk
from natadv_core.attacks.published.leaves import LeafGrid
from natadv_core.attacks.published.recolor import palette_search
from natadv_core.attacks.published.reflect import reflection_swarm
from natadv_core.attacks.published.shadow import shadow_swarm
from natadv_core.attacks.published.wear import style_search
from natadv_core.attacks.survival import survival
from natadv_core.data.sample import Sample
from natadv_core.data.sign_image import SignImage
from natadv_core.legibility.measure import Legibility
from natadv_core.masks.masker import Masker
from natadv_core.models.classifier import Classifier
from natadv_core.models.wear_generator import WearGenerator
from natadv_core.perturbations.laser import Laser
from natadv_core.perturbations.leaves.leaf import Leaf
from natadv_core.perturbations.leaves.perturbation import Leaves
from natadv_core.perturbations.recolor import Recolour
from natadv_core.perturbations.reflect import Reflection
from natadv_core.perturbations.shadow import Shadow
from natadv_core.perturbations.wear.perturbation import Wear
from natadv_core.runtime.session import Runtime
from tests.support import SPEC, SPEED, STOP, colour_model, load

LEAVES = Leaves([Leaf.load("oak"), Leaf.load("poplar")], (0.02, 0.5))
SEARCHES = [
    (Wear(WearGenerator(Runtime()), 1.5), style_search),
    (LEAVES, LeafGrid(LEAVES, (0.1, 0.3), (0, 90), 0.125)),
    (Shadow(0.57), shadow_swarm),
    (Laser(1), laser_walk),
    (Reflection(0.7), reflection_swarm),
    (Recolour(1), palette_search),
]
ATTACKS = {
    f"{perturbation.name}-{kind}": (perturbation, search)
    for perturbation, published in SEARCHES
    for kind, search in [
        ("adaptive", "smaller" if perturbation is LEAVES else "first"),
        ("paper", published),
    ]
}
every_attack = pytest.mark.parametrize("name", ATTACKS)


class Counting(Classifier):
    scored = 0

    def score(self, images):
        scores = super().score(images)
        self.scored += len(scores)
        return scores


@cache
def example(side=64, path=STOP):
    pixels = cv2.resize(load(path).pixels, (side, side), interpolation=cv2.INTER_AREA)
    return Masker()(Sample(pixels, {"id": "stop"}))[0]


def redness_model(slack, gain=100, **options):
    """It reads the stop sign as class 0 until the mean of red less green falls by `slack`."""
    red, green, _ = example().pixels.mean(axis=(0, 1)) / 255
    weights = gain * np.array([[1, 0, 0], [-1, 0, 0], [0, 0, 0]])
    bias = gain * np.array([0, red - green - slack, -9])
    return Counting.load(colour_model(weights=weights, bias=bias, **options), Runtime())


def attack(name, classifier, sample=None, search=None, seed=0, floor=0.8, **limits):
    sample, (perturbation, usual) = sample or example(), ATTACKS[name]
    instance = AttackInstance(
        sample, SignImage(sample.pixels, sample.mask), perturbation, seed, Legibility(floor)
    )
    limits = {"judged": bool(floor) and not callable(search or usual)} | limits
    return Attack(classifier, Constraints(**limits), search or usual).run(instance).result()


@every_attack
@pytest.mark.parametrize("side", [32, 64, 700])
def test_fooled_means_that_the_written_image_is_misread(name, side):
    model, clean = redness_model(0.012, spec=SPEC | {"resize": "cv2-area"}), example(side)
    result = attack(name, model, clean)
    record = result.record["attack"]
    assert (record["status"], record["queries"]) == ("fooled", model.scored)
    assert model.classify(result).record["prediction"] == result.record["prediction"]
    assert result.record["prediction"]["index"] == 1
    assert np.array_equal(result.pixels[~clean.mask], clean.pixels[~clean.mask])
    assert Legibility().of(SignImage(clean.pixels, clean.mask))(result.pixels) >= 0.8


@every_attack
@pytest.mark.parametrize("budget", [1, 2, 3, 37])
def test_the_budget_is_never_exceeded(name, budget):
    model = redness_model(5, shape=(4, 3, 8, 8))
    result = attack(name, model, budget=budget)
    assert result.record["attack"]["status"] == "held"
    assert result.record["attack"]["queries"] == model.scored <= budget
    assert result.record["attack"]["legibility"] >= 0.8


@every_attack
def test_the_result_depends_on_the_seed_and_the_image_alone(name):
    model = redness_model(0.012)
    first = attack(name, model, budget=30)
    attack(name, model, example(40), budget=30)
    renamed = attack(name, model, example().with_fields({"id": "other"}), budget=30)
    assert np.array_equal(first.pixels, renamed.pixels)
    assert not np.array_equal(first.pixels, attack(name, model, budget=30, seed=1).pixels)


@every_attack
def test_a_sign_misread_when_clean_passes_through(name):
    result = attack(name, redness_model(0.012), example().with_fields({"label": "blue"}))
    assert (result.record["attack"]["status"], result.record["attack"]["queries"]) == (
        "already_wrong",
        1,
    )
    assert np.array_equal(result.pixels, example().pixels)


@every_attack
def test_a_model_that_gives_only_zeros_and_ones_is_still_fooled(name):
    model = redness_model(0.1 if "wear" in name else 0.02, gain=1e6, ending="Softmax")
    assert attack(name, model).record["attack"]["status"] == "fooled"


@every_attack
@pytest.mark.parametrize("budget", [19, 37, 200])
def test_every_view_is_a_query(name, budget):
    model = redness_model(0.012, shape=(4, 3, 8, 8))
    result = attack(name, model, budget=budget, views=4)
    record = result.record["attack"]
    assert record["queries"] == model.scored <= budget
    read = model.classify(result).record["prediction"]["index"]
    assert record["status"] == ("held" if read == 0 else "fooled")


@every_attack
def test_only_the_target_counts(name):
    model = redness_model(0.012)
    aimed, unreachable = (
        attack(name, model, budget=b, target=t) for b, t in ((450, "1"), (40, "2"))
    )
    assert (aimed.record["attack"]["status"], aimed.record["attack"]["target"]) == (
        "fooled",
        "green",
    )
    assert aimed.record["prediction"]["index"] == 1
    assert unreachable.record["attack"]["status"] == "held"


def test_a_sign_of_the_target_class_is_left_alone():
    result = attack("wear-adaptive", redness_model(0.012), target="red")
    assert (result.record["attack"]["status"], result.record["attack"]["queries"]) == ("held", 1)


def test_a_target_steers_a_real_classifier():
    model = Classifier.load("gtsrb", Runtime())
    for target in (0, 5):  # 30 km/h read as 20, and as 80
        result = attack("wear-adaptive", model, example(64, SPEED), budget=1500, target=str(target))
        assert result.record["prediction"]["index"] == target


def test_wear_found_under_views_survives_fresh_ones():
    model, clean = Classifier.load("gtsrb", Runtime()), example(96, SPEED)
    plain, robust = (attack("wear-adaptive", model, clean, budget=5000, views=n) for n in (0, 8))
    once, often = (survival(result, model, 100, seed=0) for result in (plain, robust))
    assert often["views"] >= 0.7
    assert often["views"] > once["views"]
    assert often["clean_views"] < 0.1


@pytest.mark.parametrize(
    ("name", "queries"), [("shadow-paper", 5 * 1000), ("laser-paper", 200 * 20 * 2)]
)
def test_published_searches_have_their_published_length(name, queries):
    model = Counting.load(colour_model(weights=np.zeros((3, 3)), bias=(1, 0, 0)), Runtime())
    record = attack(name, model, example(32), budget=None, floor=None).record["attack"]
    assert 1 + queries <= record["queries"] <= 2 + queries


def test_the_reflection_swarm_improves_on_its_first_round_under_a_small_budget():
    instance = AttackInstance(
        example(), SignImage(example().pixels, example().mask), Reflection(0.7), 0
    )
    outcome = Attack(redness_model(5), Constraints(450), reflection_swarm, keep_trials=True).run(
        instance
    )
    margins = [trial.margin for trial in outcome.oracle.trials]
    assert np.mean(margins[-50:]) < min(margins[:18])


def test_algorithm_1_takes_15_steps_of_30():
    record = attack("wear-paper", redness_model(5), budget=None, floor=None).record["attack"]
    assert record["queries"] == 450 + 3  # the clean sign, the first style, and the confirmation


@pytest.mark.parametrize("floor", [0.8, 0.9])
def test_algorithm_1_spends_its_whole_budget_under_a_floor(floor):
    record = attack("wear-paper", redness_model(5), budget=450, floor=floor).record["attack"]
    assert (record["queries"], record["legibility"] >= floor) == (450, True)


def test_minimizing_finds_less_wear():
    model, clean = Classifier.load("gtsrb", Runtime()), example(64, SPEED)
    first, least = (
        attack("wear-adaptive", model, clean, effort).record["attack"]
        for effort in ("first", "least")
    )
    assert first["status"] == least["status"] == "fooled"
    assert least["alpha"] < first["alpha"]
    assert least["ssim"] > first["ssim"]
    assert least["first_fooled"] == first["queries"] < 440 < least["queries"]


def test_the_grid_keeps_the_most_confident_misreading():
    instance = AttackInstance(
        example(), SignImage(example().pixels, example().mask), LEAVES, 0, Legibility(None)
    )
    grid = Attack(redness_model(0.012), Constraints(None), ATTACKS["leaves-paper"][1], True)
    outcome = grid.run(instance)
    predictions = [candidate.record["prediction"] for candidate in outcome.candidates()]
    surest = max(p["confidence"] for p in predictions if p["index"] != 0)
    assert outcome.result().record["prediction"]["confidence"] == pytest.approx(surest, abs=1e-5)


def test_the_adaptive_search_prefers_small_leaves():
    adaptive_ratio, grid_ratio = (
        attack(name, redness_model(0.003)).record["attack"]["ratio"]
        for name in ("leaves-adaptive", "leaves-paper")
    )
    assert adaptive_ratio < 0.1 <= grid_ratio


def test_a_small_budget_is_not_spent_on_gentle_wear():
    def runs(budget):
        model = redness_model(0.14)
        return [attack("wear-adaptive", model, seed=n, budget=budget).record for n in range(4)]

    small, usual = ([run["attack"]["first_fooled"] for run in runs(n)] for n in (40, 450))
    assert sum(small) < 0.7 * sum(usual)


def test_a_search_gives_up_only_where_the_margin_hardly_moves():
    spent = [
        attack("wear-adaptive", redness_model(5), budget=100, best_pace=own).record["attack"]
        for own in (None, 4 / 3)
    ]
    assert spent[0]["queries"] >= 99
    assert 25 <= spent[1]["queries"] <= 32
    near = attack("wear-adaptive", redness_model(0.03), budget=100, best_pace=4 / 3)
    assert near.record["attack"]["status"] == "fooled"


@pytest.mark.parametrize(
    ("given", "adaptive", "expected"),
    [
        ((None, 0, None, None, None), True, Constraints(450, passes=80)),
        ((9, 0, None, None, 0), True, Constraints(9, judged=False)),
        ((9, 0, None, True, 0), True, Constraints(9)),
        ((None, 0, None, None, 0.8), False, Constraints(None, judged=False)),
    ],
)
def test_the_defaults_of_a_search(given, adaptive, expected):
    assert Constraints.given(*given, adaptive=adaptive) == expected
