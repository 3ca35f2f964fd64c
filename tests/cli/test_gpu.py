"""CUDA agrees with the CPU. These need a GPU: pytest -m gpu"""

import json

import numpy as np
import pytest

from natadv_core.models.classifier import Classifier
from natadv_core.runtime.gpu import gpu_count
from natadv_core.runtime.session import Runtime
from tests.frames import data_set, red_detector
from tests.support import SIGNS, colour_model, lines, natadv, pictures, refusal

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not gpu_count(), reason="needs a GPU")]
DEVICES = ("cpu", "cuda")


def test_scores_agree_and_do_not_depend_on_neighbours():
    images = np.random.default_rng(0).integers(256, size=(37, 40, 40, 3), dtype=np.uint8)
    cpu, cuda = (Classifier.load("gtsrb", Runtime(device)) for device in DEVICES)
    assert cuda.device == "cuda"
    assert cuda.score(images) == pytest.approx(cpu.score(images), abs=1e-3)
    assert np.array_equal(cuda.score(images[:5]), cuda.score(images)[:5])


@pytest.mark.parametrize("tool", ["damage", "restore", "purify"])
def test_pictures_agree(tool):
    runs = (pictures(natadv(tool, SIGNS, "--device", device)) for device in DEVICES)
    for cpu, cuda in zip(*runs, strict=True):
        assert np.abs(cpu.pixels.astype(int) - cuda.pixels).max() <= 1


def test_a_verdict_found_on_cuda_holds_there_whatever_the_job_count():
    command = ("damage", SIGNS, "-m", "gtsrb", "--alpha", 1.5, "--budget", 60, "--device", "cuda")
    alone, shared = (natadv(*command, "-j", jobs).stdout for jobs in (1, 9))
    assert alone == shared
    for record in lines(natadv("classify", "--device", "cuda", stdin=shared)):
        assert record["prediction"]["correct"] == (record["attack"]["status"] == "held")


def test_a_check_on_cuda_does_not_depend_on_the_job_count():
    command = ("check", SIGNS, "--budget", 6, "--draws", 1, "--device", "cuda")
    alone, shared = (json.loads(natadv(*command, "-j", jobs).stdout) for jobs in (1, 3))
    assert (alone["models"][0]["device"], alone) == ("cuda", shared)


def test_an_integer_model_is_not_passed_off_as_running_on_cuda():
    model = colour_model(dynamic=True)
    assert "only the CPU runs" in refusal(
        "classify", SIGNS, "-m", model, "--device", "cuda", code=3
    )


def test_a_detector_finds_the_same_boxes():
    command = ("detect", data_set("yolo"), "-m", red_detector(), "--device")
    cpu, cuda = (lines(natadv(*command, device))[0]["detections"] for device in DEVICES)
    assert cpu
    assert [found["box"] for found in cuda] == [found["box"] for found in cpu]


@pytest.mark.parametrize(
    "options",
    [
        ("classifier", SIGNS, "--validation", 0, "--augment", "adversarial,cover", "--epochs", 2),
        ("purifier", SIGNS, "--epochs", 2),
        ("wear", "--warmup", 3, "--steps", 4),
        ("wear", "--arch", "stargan", "--size", 32, "--width", 16, "--steps", 4),
    ],
    ids=["classifier", "purifier", "layers", "stargan"],
)
def test_a_run_trained_on_cuda_exports_and_runs_on_the_cpu(options):
    pytest.importorskip("torch")
    if options[0] == "wear":
        natadv("damage", SIGNS, "--kinds", "fade", "-o", "worn")
        options = (*options, "--clean", SIGNS, "--worn", "worn", "--batch", 4)
    natadv("train", *options, "--device", "cuda", "-o", "run")
    natadv("export", "run", "-o", "own.onnx")
    tool, flag = {
        "classifier": ("classify", "-m"),
        "purifier": ("purify", "--purifier"),
        "wear": ("damage", "--generator"),
    }[options[0]]
    assert natadv(tool, SIGNS, flag, "own.onnx", "--device", "cpu").stdout
