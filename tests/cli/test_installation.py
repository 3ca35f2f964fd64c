"""doctor, shell completion, and faults of the environment."""

import os
import subprocess
from importlib.metadata import requires, version
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.support import COMMAND, STOP, lines, natadv, refusal


def install_stub(name, monkeypatch):
    (folder := Path(f"site/{name.replace('-', '_')}-1.0.dist-info")).mkdir(parents=True)
    (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    monkeypatch.setenv("PYTHONPATH", str(Path("site").absolute()))


def test_doctor_names_the_provider_that_classify_uses(monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(Path("empty").absolute()))
    (found,), (read,) = lines(natadv("doctor")), lines(natadv("classify", STOP))
    assert found["provider"] == read["prediction"]["device"].upper() + "ExecutionProvider"
    assert found["versions"]["numpy"] == version("numpy")
    assert found["weights"] == {"clip": None, "inception": None, "lpips": None}


def test_doctor_gives_the_cure_for_clashing_wheels(monkeypatch):
    for name in ("onnxruntime", "onnxruntime-gpu"):
        install_stub(name, monkeypatch)
    assert "pip uninstall -y onnxruntime onnxruntime-gpu" in natadv("doctor", code=3).stderr


def test_a_runtime_that_cannot_be_imported_is_one_line(monkeypatch):
    Path("onnxruntime.py").write_text("raise ImportError('libcudart.so.13: no such file')")
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()))
    assert "libcudart.so.13" in refusal("classify", STOP, code=3)
    assert lines(natadv("doctor", code=3))[0]["provider"] is None


@pytest.mark.parametrize(
    ("system", "machine"),
    [("linux", "x86_64"), ("linux", "aarch64"), ("darwin", "arm64"), ("win32", "AMD64")],
)
def test_each_platform_gets_one_runtime_and_no_libgl(system, machine):
    environment = {"sys_platform": system, "platform_machine": machine, "extra": "cuda"}
    wanted = map(Requirement, requires("natadv"))
    wanted = [r for r in wanted if r.marker is None or r.marker.evaluate(environment)]
    names = {r.name for r in wanted}
    assert len(names & {"onnxruntime", "onnxruntime-gpu"}) == 1
    assert {name for name in names if "opencv" in name} == {"opencv-python-headless"}
    assert "onnxruntime" in names or not all(
        "1.27.0" in r.specifier for r in wanted if "gpu" in r.name
    )


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("natadv dam", "damage"), ("natadv damage --alp", "--alpha"), ("natadv train pu", "purifier")],
)
def test_shell_completion(typed, offered):
    shell = {"_NATADV_COMPLETE": "complete_bash", "COMP_WORDS": typed}
    shell["COMP_CWORD"] = str(typed.count(" "))
    done = subprocess.run(COMMAND, env=os.environ | shell, capture_output=True, text=True)
    assert done.stdout.split() == [offered]
