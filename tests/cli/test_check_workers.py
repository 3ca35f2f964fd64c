"""However the work is shared out or broken off, the report is the same."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.checking import QUICK, check, paint_signs
from tests.frames import frame, red_detector
from tests.support import COMMAND, colour_model, natadv

SLOW = ("-m", "net.onnx", "--budget", "120")


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def kept():
    return list(Path("out").glob("findings-*/*.json"))


def start(*arguments, job=("signs", *QUICK, *SLOW)):
    command = [*COMMAND, "check", *job, "-o", "out", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen(command, start_new_session=True, **pipes)
    wait_for(lambda: len(kept()) >= 2 or process.poll() is not None)
    return process


def test_after_kill_9_the_same_command_resumes_to_the_same_report():
    paint_signs(24)
    process = start("-j", "2")
    process.kill()
    process.communicate(timeout=60)  # returns only once its workers have gone too
    done = {path: path.stat().st_mtime_ns for path in kept()}
    assert 2 <= len(done) < 24
    done.popitem()[0].write_text('{"readings":[{"tru')
    assert check(*SLOW, "-o", "out", jobs=("-j", "2")) == check(*SLOW)
    assert all(path.stat().st_mtime_ns == then for path, then in done.items())


def test_ctrl_c_is_quiet():
    paint_signs(24)
    process = start("-j", "2")
    os.killpg(process.pid, signal.SIGINT)
    output, errors = process.communicate(timeout=60)
    assert (output, process.returncode) == (b"", 130)
    assert all(line.startswith(b"natadv: checked ") for line in errors.splitlines())


def test_a_changed_model_setting_or_label_is_never_mixed_with_old_results():
    paint_signs()
    net = ("-m", colour_model(side_file=True))
    first = check(*net, "-o", "out")
    Path("net.data").unlink()
    colour_model(side_file=True, weights=[[10, 0, 0], [0, 9.7, 0], [0, 0, 10]])
    for options in ((), ("--seed", "1"), ("--mean", "0.1,0.12,0.1")):
        assert check(*net, *options, "-o", "out") == check(*net, *options) != first
    Path("signs/red/0.png").rename("signs/blue/0.png")
    assert check(*net, "-o", "out")["models"][0]["clean"]["correct"] == 11


def crops():
    paint_signs(24)
    colour_model(side_file=True)
    return ("signs", *QUICK, *SLOW), "net.data"


def frames():
    boxes = [(32 + 32 * (n % 4), 32 + 32 * (n // 4 % 3)) for n in range(12)]
    rows = ["path,label,x1,y1,x2,y2"]
    for number, (x, y) in enumerate(boxes):
        frame(f"{number}.png", (x, y, x + 64, y + 64))
        rows.append(f"{number}.png,stop,{x},{y},{x + 64},{y + 64}")
    Path("frames.csv").write_text("\n".join(rows))
    options = ("--attacks", "shadow,reflect,fog", "--budget", "12", "--draws", "1")
    return ("frames.csv", "-m", red_detector(), *options), "det.onnx"


@pytest.mark.parametrize("inputs", [crops, frames])
def test_a_dask_cluster_that_loses_a_worker_gives_the_serial_report(inputs):
    pytest.importorskip("distributed")
    job, weights = inputs()
    (elsewhere := Path("elsewhere")).mkdir()

    def dask(stack, role, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", "--host", "127.0.0.1"]
        command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", *arguments]
        process = stack.enter_context(
            subprocess.Popen(command, cwd=elsewhere, stderr=subprocess.DEVNULL)
        )
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        dask(stack, "scheduler", "--port", "0", "--scheduler-file", "at.json")
        wait_for(lambda: (elsewhere / "at.json").exists() and (elsewhere / "at.json").read_text())
        address = json.loads((elsewhere / "at.json").read_text())["address"]
        options = (address, "--no-nanny", "--nthreads", "1", "--local-directory", ".")
        doomed, _ = (dask(stack, "worker", *options) for _ in range(2))
        process = start("--scheduler", address, job=job)
        wait_for(lambda: len(list(elsewhere.rglob(weights))) == 2)  # one copy for each worker
        doomed.kill()
        before = len(kept())
        output, errors = process.communicate(timeout=200)
        assert process.returncode == 0, errors.decode()
        assert len(list(elsewhere.rglob(weights))) == 1  # the survivor has cleaned up
    assert before < len(kept())
    assert output == natadv("check", *job, "-j", "1").stdout


def test_an_address_that_is_none_is_a_runtime_failure():
    pytest.importorskip("distributed")
    paint_signs(3)
    done = natadv("check", "signs", *SLOW, "--scheduler", "nonsense://", code=3)
    assert "the cluster at nonsense:// failed" in done.stderr
