"""doctor, help, shell completion, and faults of the environment."""

import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import requires, version
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from typer.main import get_command
from typer.testing import CliRunner

from natadv_cli.main import COMMANDS, build_app
from natadv_core.runtime.gpu import gpu_count
from tests.support import STOP, lines, natadv, refusal


def install_stub(name, monkeypatch):
    (folder := Path(f"site/{name.replace('-', '_')}-1.0.dist-info")).mkdir(parents=True)
    (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    monkeypatch.setenv("PYTHONPATH", str(Path("site").absolute()))


def test_doctor_names_the_provider_that_classify_uses(monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(Path("empty").absolute()))
    (found,), device = lines(natadv("doctor")), "cuda" if gpu_count() else "cpu"
    (read,) = lines(natadv("classify", STOP, "--device", device))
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


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_the_tab_key_completes_in_bash(tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    shell = {"env": os.environ | {"HOME": str(tmp_path), "PATH": path}, "capture_output": True}
    subprocess.run(["bash", "-c", "natadv --install-completion; exit"], check=True, **shell)
    Path("sign.png").touch()
    typed = ["natadv dam\tsi\t--alp\t1 --search pa\t", "natadv train pu\t"]
    keys = "".join(f"{line}>>completed\x01echo \n" for line in typed)  # Ctrl-A goes to the start
    subprocess.run(["bash", "-i"], input=keys.encode(), start_new_session=True, **shell)
    assert Path("completed").read_text().splitlines() == [
        "natadv damage sign.png --alpha 1 --search paper",
        "natadv train purifier",
    ]


def test_help_cuts_no_summary_short_and_keeps_each_example_on_one_line():
    app, runner = build_app(), CliRunner()
    assert "...\n" not in runner.invoke(app, "--help").stdout.partition("Core tools:")[2]
    for name in [*COMMANDS, "train wear"]:
        text = runner.invoke(app, f"{name} --help").stdout
        assert re.search(f"\n\n  Example: .*natadv {name}.*\n\n", text), name


def test_help_shows_the_core_tools_first_and_every_option_once():
    runner, app = CliRunner(), build_app()
    listed = re.findall(r"^  ([a-z]+)  ", runner.invoke(app, "--help").stdout, re.MULTILINE)
    assert listed[:7] == ["mask", "damage", "leafgrid", "classify", "edges", "fid", "check"]
    assert sorted(listed) == sorted(COMMANDS)
    for name, command in get_command(app).commands.items():
        text = runner.invoke(app, f"{name} --help").stdout
        flags = re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE)
        known = [flag for own in command.params for flag in own.opts if flag.startswith("--")]
        assert sorted(flags) == sorted([*known, "--help"])
    text = runner.invoke(app, "check --help").stdout
    assert text.index("Rules:") < text.index("--critical") < text.index("Preprocessing")
