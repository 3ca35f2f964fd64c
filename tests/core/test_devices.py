"""What natadv asks of CUDA, against a stand-in for the driver and for the provider."""

from functools import partial
from pathlib import Path

import numpy as np
import onnx
import pytest

from natadv_core.diagnosis import diagnose
from natadv_core.errors import RunError
from natadv_core.models.classifier import Classifier
from natadv_core.runtime import gpu, session
from natadv_core.runtime.processes import in_processes
from natadv_core.runtime.session import Runtime, Session
from natadv_core.runtime.weights import bundled
from tests.support import SPEC, colour_model

IMAGES = np.random.default_rng(0).integers(256, size=(21, 8, 8, 3), dtype=np.uint8)


@pytest.fixture
def cuda(monkeypatch):
    """Two GPUs, whose sessions run on the CPU and note their options and batch sizes."""
    ort = session._onnxruntime()

    class StandIn(ort.InferenceSession):
        opened, failure = [], None

        def __init__(self, path, options, providers, **others):
            super().__init__(path, options, providers=providers[-1:], **others)
            self.cuda, self.sizes = dict(providers[0][1]) if len(providers) > 1 else None, set()
            self.opened += [self] * bool(self.cuda)

        def get_providers(self):
            return ["CUDAExecutionProvider"] * bool(self.cuda) + ["CPUExecutionProvider"]

        def run(self, outputs, feeds):
            if self.cuda and self.failure:
                raise RuntimeError(self.failure)
            self.sizes |= {len(value) for value in feeds.values()}
            return super().run(outputs, feeds)

    answers = {"cuDeviceGetCount": 2, "cuDriverGetVersion": 99_000, "cuDeviceTotalMem_v2": 8 << 30}
    StandIn.answers = answers
    monkeypatch.setattr(gpu, "driver", object)
    monkeypatch.setattr(gpu, "_ask", lambda function, *_: answers[function])
    monkeypatch.setattr(ort, "InferenceSession", StandIn)
    monkeypatch.setattr(ort, "preload_dlls", lambda: None)
    monkeypatch.setattr(ort, "cuda_version", "13.0", raising=False)
    monkeypatch.setattr(ort, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    session.cuda_problem.cache_clear()
    yield StandIn
    session.cuda_problem.cache_clear()


def heavy_model(**options):
    return Path(colour_model(weights=np.ones((3, 500_000)), bias=0, spec=None, **options))


@pytest.mark.parametrize("side_file", [False, True])
def test_auto_takes_cuda_for_heavy_models_only(cuda, side_file):
    assert Session(Path(colour_model()), Runtime()).device == "cpu"
    assert not cuda.opened
    assert Session(heavy_model(side_file=side_file), Runtime()).device == "cuda"


def test_without_cudnn_auto_stays_on_the_cpu_and_doctor_says_why(cuda):
    cuda.failure = "libcudnn.so.9: cannot open shared object file"
    assert Session(heavy_model(), Runtime()).device == "cpu"
    found = diagnose()
    assert (found["provider"], "libcudnn" in found["problems"][0]) == ("CPUExecutionProvider", True)
    with pytest.raises(RunError, match="cuda extra"):
        Runtime("cuda")


def test_an_old_driver_is_named_and_never_tried(cuda):
    cuda.answers["cuDriverGetVersion"] = 12_080
    assert "needs CUDA 13, and the driver serves CUDA 12" in diagnose()["problems"][0]
    assert (Session(heavy_model(), Runtime()).device, cuda.opened) == ("cpu", [])


def test_an_integer_model_stays_on_the_cpu(cuda):
    assert Session(heavy_model(dynamic=True), Runtime()).device == "cpu"
    with pytest.raises(RunError, match="DynamicQuantizeLinear"):
        Session(heavy_model(dynamic=True), Runtime("cuda"))


@pytest.mark.parametrize("batch", ["n", 4])
def test_images_do_not_sway_each_other_under_dynamic_quantisation(batch):
    model = Classifier.load(colour_model(dynamic=True, shape=(batch, 3, 8, 8)), Runtime("cpu"))
    images = [*IMAGES // 9, IMAGES[0] * 0 + 255]
    assert np.array_equal(model.score(images), [model.score([image])[0] for image in images])


def test_each_session_keeps_one_batch_size(cuda):
    path = colour_model(spec=SPEC | {"output": "logits"})
    model, plain = (Classifier.load(path, Runtime(device)) for device in ("cuda", "cpu"))
    for count in (1, 3, 21, 1, 2):
        assert model.score(IMAGES[:count]) == pytest.approx(plain.score(IMAGES[:count]))
    assert [own.sizes for own in cuda.opened[1:]] == [{1}, {16}]


def test_tf32_is_off_unless_the_convolutions_are_float16(cuda, monkeypatch):
    monkeypatch.setattr(gpu, "worker_number", 3)
    half = onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["" : 18]> g (float16[1,1,2,2] x) => (float16[1,1,2,2] y) '
        "{ y = Conv(x, w) }"
    )
    half.graph.initializer.append(onnx.numpy_helper.from_array(np.ones([1] * 4, np.float16), "w"))
    onnx.save(half, "half.onnx")
    for path, tf32 in ((bundled("gtsrb"), "0"), (bundled("gtsrb-robust"), "0"), ("half.onnx", "1")):
        Session(Path(path), Runtime("cuda"))
        expected = {"use_tf32": tf32, "cudnn_conv_algo_search": "HEURISTIC", "device_id": "1"}
        assert cuda.opened[-1].cuda == expected
    assert gpu.most_workers() == 8


def test_worker_processes_are_numbered():
    number = "__import__('pkgutil').resolve_name('natadv_core.runtime.gpu:worker_number')"
    code = f"__import__('time').sleep(1.5) or {number}"
    with in_processes(partial(partial, eval), 2) as submit:
        assert {future.result() % 2 for future in [submit(code) for _ in range(4)]} == {0, 1}
