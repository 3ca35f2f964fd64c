"""What a GPU runs, on the CPU and on any GPU: shared batches, and candidates left on the device."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from threading import Event

import cv2
import numpy as np
import pytest
from onnx import TensorProto

from natadv_core import runtime as sessions
from natadv_core.attacks.attack import Attack
from natadv_core.attacks.published.wear import style_search
from natadv_core.attacks.rules import Rules
from natadv_core.attacks.stage import Subject
from natadv_core.attacks.studio import Studio
from natadv_core.check import evaluator
from natadv_core.check.check import Check
from natadv_core.check.executors import in_threads
from natadv_core.check.settings import Settings
from natadv_core.classifiers.classifier import Classifier
from natadv_core.classifiers.pool import Pool
from natadv_core.errors import RunError
from natadv_core.masks.masker import Masker
from natadv_core.perturbations.wear.generator import WearGenerator
from natadv_core.perturbations.wear.perturbation import Wear
from natadv_core.runtime import Runtime, has_gpu
from natadv_core.sample import Sample
from natadv_core.workspace import Workspace
from tests.support import SPEC, SPEED, STOP, colour_model, load

HOST = Runtime("cpu")
GPU = [pytest.mark.gpu, pytest.mark.skipif(not has_gpu(), reason="needs a GPU")]
WEAR = Wear(WearGenerator(HOST), 1.5)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=GPU)])
def runtime(request):
    return Runtime(request.param, pooled=True)


def subject(path=STOP, size=(150, 130), seed=0):
    pixels = cv2.resize(load(path).pixels, size, interpolation=cv2.INTER_AREA)
    return Subject(*Masker(HOST).scene(Sample(pixels)), WEAR, seed)


@pytest.mark.parametrize(
    "model",
    [
        {"shape": (3, 8, 8, 3)},
        {"dtype": TensorProto.FLOAT16},
        {"dtype": TensorProto.UINT8, "weights": np.eye(3) / 25.5, "spec": SPEC | {"range": 255}},
    ],
)
def test_pooled_scores_are_the_plain_ones(runtime, model):
    images = np.random.default_rng(0).integers(256, size=(70, 8, 8, 3), dtype=np.uint8)
    plain, pooled = (Classifier.load(colour_model(**model), r) for r in (HOST, runtime))
    assert pooled.score(images) == pytest.approx(plain.score(images), abs=1e-4)


def test_scores_do_not_depend_on_neighbours(runtime):
    classifier, rng = Classifier.load("gtsrb", runtime), np.random.default_rng(0)
    groups = [rng.integers(256, size=(n, 40, 40, 3), dtype=np.uint8) for n in (1, 30, 2, 70, 5) * 2]
    with ThreadPoolExecutor(8) as threads:
        together = list(threads.map(classifier.score, groups))
    for images, scores in zip(groups, together, strict=True):
        assert np.array_equal(classifier.score(images[-1:])[0], scores[-1])


def test_signs_share_a_batch_and_its_failure(runtime):
    workspace, started, release, runs = Workspace(runtime.device), Event(), Event(), []

    def run(batch):
        runs.append(batch.shape)
        started.set()
        release.wait()
        if len(runs) == 2:
            raise RunError("broken")
        return np.zeros((4, 2))

    pool, copy, copied = Pool(workspace, np.zeros((1, 3)), 4, run), workspace.copy, []

    def counted(*arguments):
        copied.append(copy(*arguments))
        if len(copied) == 5:
            release.set()

    workspace.copy = counted
    with ThreadPoolExecutor(5) as threads:
        first = threads.submit(pool.scores, np.ones((1, 3)), [0])
        started.wait()
        others = [threads.submit(pool.scores, np.ones((1, 3)), [0]) for _ in range(4)]
    assert runs == [(4, 3)] * 2
    assert [str(future.exception()) for future in others] == ["broken"] * 4
    assert first.result().shape == pool.scores(np.ones((1, 3)), [0]).shape == (1, 2)


@pytest.mark.parametrize(
    ("shape", "spec"),
    [
        (("n", 3, 8, 8), {"resize": "pil-bicubic", "size": 12, "crop": 8}),
        (("n", 6, 9, 3), {"resize": "cv2-linear", "channels": "bgr", "mean": [0.1, 0.2, 0.3]}),
        (("n", 1, 8, 8), {"channels": "gray", "std": 2}),
        (None, None),
    ],
)
def test_the_device_renders_and_shrinks_as_the_host_does(runtime, shape, spec):
    weights = [[1, 5, 9]] if shape and shape[1] == 1 else None
    model = colour_model(shape=shape, weights=weights, spec=SPEC | spec) if shape else "gtsrb"
    classifier, sign = Classifier.load(model, runtime), subject()
    rows = np.array([sign.moves.draw(np.random.default_rng(n)) for n in range(5)])
    legibilities, score = Studio.of(classifier, sign.stage).render(rows)
    images = list(sign.stage.render(rows))
    assert legibilities == pytest.approx(list(map(sign.scene.legibility, images)), abs=1e-4)
    assert score([4, 1]) == pytest.approx(classifier.score([images[4], images[1]]), abs=0.03)
    assert np.ptp(score([4, 1]), axis=0).max() > 0.06


@pytest.mark.parametrize(("search", "floor"), [("first", 0.8), (style_search, None)])
def test_a_search_on_the_device_keeps_the_contract(runtime, search, floor):
    attack = Attack(Classifier.load("gtsrb", runtime), Rules(450, floor), search)
    signs = [subject(path, (96, 96), seed) for path, seed in ((SPEED, 0), (SPEED, 1), (STOP, 0))]
    with ThreadPoolExecutor(3) as threads:
        outcomes = list(threads.map(attack.run, signs))
    for sign, outcome in zip(signs, outcomes, strict=True):
        misread = attack.classifier.score([outcome.image]).argmax() != outcome.referee.goal.truth
        assert misread == outcome.final.fools
        assert outcome.referee.queries <= 450
        assert sign.scene.legibility(outcome.image) >= (floor or -1)
    assert outcomes[0].final.fools
    assert np.array_equal(attack.run(signs[1]).image, outcomes[1].image)


def test_cuda_is_asked_for_full_precision_and_fixed_kernels(monkeypatch):
    ort, asked = sessions._onnxruntime(), []
    real = ort.InferenceSession

    def spy(path, options, providers):
        asked.append((options.use_deterministic_compute, providers[0]))
        return real(path, options, providers=providers[1:])

    monkeypatch.setattr(ort, "InferenceSession", spy)
    monkeypatch.setattr(sessions, "_prepare_cuda", lambda: True)
    with pytest.raises(RunError, match="fell back to the CPU"):
        Classifier.load("gtsrb", Runtime("cuda"))
    options = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}
    assert asked == [(True, ("CUDAExecutionProvider", options))]


@pytest.mark.parametrize(("classes", "side_file"), [(3, False), (500_000, False), (500_000, True)])
def test_auto_tries_cuda_for_heavy_models_only(monkeypatch, classes, side_file):
    tried, path = [], colour_model(weights=np.ones((3, classes)), bias=0, side_file=side_file)
    monkeypatch.setattr(sessions, "_driver", object)
    monkeypatch.setattr(sessions, "_prepare_cuda", lambda: tried.append(True))
    assert sessions.Session(Path(path), Runtime("auto")).device == "cpu"
    assert bool(tried) == (classes > 3)


def test_a_check_in_threads_finds_what_it_finds_in_turn(monkeypatch):
    monkeypatch.setattr(evaluator, "Runtime", partial(Runtime, pooled=True))
    settings = Settings(model=["gtsrb"], attacks=["wear", "shadow"], budget=6, draws=1)
    judge = Check(settings, {}, "cpu", None).evaluator
    signs = [
        subject(path).sample.with_fields({"label": path.parent.name}) for path in (STOP, SPEED)
    ]
    pending = list(map(in_threads(judge, 2).submit, signs))
    assert judge.classifiers[0].pool
    assert [wait() for wait in pending] == list(map(judge, signs))
