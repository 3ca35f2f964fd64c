from pathlib import Path

import numpy as np
import pytest

from natadv_core.metrics.distribution import frechet
from natadv_core.metrics.feature_extractor import Extractor
from natadv_core.metrics.feature_sets import FeatureCollector, FeatureSet
from natadv_core.runtime.cache import Cache
from natadv_core.runtime.session import Runtime
from tests.support import ROOT, SIGNS, colour_model, lines, load, natadv, refusal, swatch

COLOURS = np.random.default_rng(0).integers(0, 200, (2, 8, 3))
OWN = ("--extractor", "net.onnx")


@pytest.fixture(autouse=True)
def _sets():
    colour_model()
    for side, colours in zip("ab", COLOURS, strict=True):
        for number, colour in enumerate(colours):
            swatch(f"{side}/{number}.png", tuple(colour))


def test_the_record():
    (record,) = lines(natadv("fid", "a", "b", *OWN))
    assert record["fid"] == pytest.approx(frechet(*(COLOURS / 25.5)), rel=1e-4)
    assert record["interval"][0] <= record["fid"] < record["interval"][1]
    assert (record["count_a"], record["count_b"], record["extractor"]) == (8, 8, "net")
    assert record["floor"] > 0


def test_every_kind_of_side_gives_the_same_record():
    expected = lines(natadv("fid", "a", "b", *OWN, "--save-features", "a.npz", "--no-cache"))
    assert not Path("cache").exists()
    Path("b.csv").write_text("path\n" + "".join(f"b/{n}.png\n" for n in reversed(range(8))))
    piped = b"".join(path.read_bytes() for path in Path("b").iterdir())
    natadv("fid", "b", *OWN, "--save-features", "b.npz")
    assert lines(natadv("fid", "a.npz", "b.csv", *OWN)) == expected
    assert lines(natadv("fid", "a", "-", *OWN, stdin=piped)) == expected
    assert lines(natadv("fid", "a.npz", "b.npz")) == expected


@pytest.mark.parametrize(
    "change", [{"bias": (1, 0, 0)}, {"weights": np.eye(3)}, {"flags": {"channels": "bgr"}}]
)
def test_the_cache_is_keyed_by_content_and_extractor(change):
    def collector(flags=None, **model):
        Path("net.data").unlink(missing_ok=True)
        extractor = Extractor.load(colour_model(side_file=True, **model), Runtime(), flags or {})
        return FeatureCollector(extractor, Cache())

    image, first = load("a/0.png"), collector()
    assert Path("net.data").exists()
    first.gather([first.look_up(image)])
    assert isinstance(collector().look_up(image.with_fields({"id": "renamed"}))[1], bytes)
    assert not isinstance(collector().look_up(load("a/1.png"))[1], bytes)
    assert not isinstance(collector(**change).look_up(image)[1], bytes)


def test_refusals():
    natadv("fid", "a", *OWN, "--save-features", "a.npz")
    Path("cut.npz").write_bytes(Path("a.npz").read_bytes()[:200])
    Path("empty").mkdir()
    assert "a.npz has net" in refusal("fid", "a.npz", "b")
    assert "one --extractor" in refusal("fid", "a.npz", "b", *OWN, "--range", "255")
    assert "two or more" in refusal("fid", "a", "b/0.png", *OWN)
    assert "no natadv features" in refusal("fid", "a.npz", "cut.npz")
    assert "--force" in refusal("fid", "b", *OWN, "--save-features", "a.npz")
    assert "no images" in natadv("fid", "a", "empty", *OWN, code=2).stderr


def test_offline_without_weights(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", "hub")
    assert "pass it with --weights" in refusal("fid", "a", "b", code=3)


def test_features_in_format_1_open_whole():
    stored = FeatureSet.load(ROOT / "tests/stored/features-1.npz")
    assert (stored.name, stored.values.shape) == ("clip-vit-b-32", (2, 512))
    assert stored.fingerprint == Extractor.load("clip", Runtime()).fingerprint


def test_clip_reproduces_the_reference_values(data):
    (record,) = lines(natadv("fid", data / "wear/eval/clean", data / "wear/eval/worn"))
    assert record["fid"] == pytest.approx(21.93, abs=0.1)
    assert record["kid"] == pytest.approx(0.0248, abs=0.0005)


@pytest.mark.usefixtures("data")  # it downloads weights, so it runs with the real-data tests
def test_inception_matches_timm():
    natadv("fid", SIGNS, "--extractor", "inception", "--save-features", "signs.npz")
    means = FeatureSet.load(Path("signs.npz")).values.mean(axis=0)
    assert means[:4] == pytest.approx([0.35213, 0.10413, 0.15528, 0.32134], abs=1e-4)
