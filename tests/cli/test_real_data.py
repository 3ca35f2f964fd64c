"""Real photos and other people's classifiers. These run when NATADV_DATA is set."""

import numpy as np
import pytest

from tests.support import lines, load, natadv, pictures


def correct(done):
    return sum(record["prediction"]["correct"] for record in lines(done))


@pytest.mark.parametrize(
    ("model", "signs", "count"),
    [
        ("gtsrb_stn", "gtsrb-hq.csv", 295),
        ("gtsrb_keras", "gtsrb-hq", 287),
        ("gtsrb_binary", "gtsrb-hq", 246),
        ("gtsrb_batch1", "gtsrb-hq", 227),
        ("lisa_cnn", "lisa-hq", 89),
    ],
)
def test_third_party_models_get_their_known_counts(data, model, signs, count):
    done = natadv("classify", data / signs, "-m", data / "models" / f"{model}.onnx")
    assert abs(correct(done) - count) <= 2


def test_the_bundled_classifier(data):
    assert correct(natadv("classify", data / "gtsrb-test.csv")) >= 0.985 * 1500


def test_sign_masks(data):
    found = pictures(natadv("mask", data / "masks/dfg/images"))
    truths = [load(data / "masks/dfg/masks" / s.id.replace(".jpg", ".png")).pixels for s in found]
    pairs = [(s.mask, truth[..., 0] > 127) for s, truth in zip(found, truths, strict=True)]
    assert np.mean([(a & b).sum() / (a | b).sum() for a, b in pairs]) >= 0.88
    assert np.mean([(a & b).sum() / b.sum() for a, b in pairs]) >= 0.97


@pytest.mark.parametrize("tool", [("damage", "--alpha", "1.5"), ("leafgrid",)])
@pytest.mark.parametrize("model", ["gtsrb_stn", "gtsrb_keras", "gtsrb_binary", "gtsrb_batch1"])
def test_classify_agrees_with_every_verdict(data, tool, model):
    target = ("-m", data / "models" / f"{model}.onnx")
    attacked = natadv(*tool, data / "gtsrb-hq/1", "--label", "1", "--budget", "100", *target)
    records = lines(natadv("classify", *target, stdin=attacked.stdout))
    assert all(r["prediction"]["correct"] == (r["attack"]["status"] == "held") for r in records)
    assert any(r["attack"]["status"] == "fooled" for r in records)


def test_the_main_job_on_a_large_photo(data):
    worn = natadv("damage", data / "stop-signs/uw17-square.jpg", "--alpha", "0.8")
    assert lines(natadv("classify", stdin=worn.stdout))[0]["prediction"]["label"] == "Stop"
