"""What the tests of check share: a small set of signs, and a quick check of them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from natadv_core.check.check import Check
from natadv_core.check.executors import Executor
from natadv_core.check.settings import Settings
from natadv_core.io.sources import read_sources
from tests.support import COLOURS, colour_model, natadv

NET = ("-m", "net.onnx")
QUICK = ("--attacks", "shadow,reflect", "--budget", "8", "--draws", "2")


def paint_signs(count=12, folder="signs"):
    """Round cut-outs whose class is their colour, some more plainly so than others."""
    rng, disc = np.random.default_rng(0), np.hypot(*(np.indices((24, 24)) - 11.5)) < 11
    for number in range(count):
        name = list(COLOURS)[number % 3]
        paint = 120 + (np.array(COLOURS[name]) - 120) * (0.03, 0.06, 0.12, 0.6)[number % 4]
        pixels = (paint + rng.integers(-35, 35, (24, 24, 1))).clip(0, 255)
        (path := Path(folder, name, f"{number}.png")).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.dstack([pixels, disc * 255]).astype(np.uint8)).save(path)
    colour_model()


def check(*arguments, code=0, jobs=("-j", "1")):
    return json.loads(natadv("check", "signs", *QUICK, *jobs, *arguments, code=code).stdout)


def checked(paths=("signs",), *, altered=None, deadline=None, store=None, folder=None, **settings):
    """The quick check in this process. `altered` may change each sign's findings."""
    quick = {"model": ("net.onnx",), "attacks": ["shadow", "reflect"], "budget": 8, "draws": 2}
    job = Check(Settings(**quick | settings), {}, "auto")

    def submit(*work):
        return lambda _: (altered or (lambda findings: findings))(job.evaluator(*work))

    executor = Executor(submit, lambda: 1, queued=1)
    assert not list(job.run(read_sources(paths), executor, store, folder, deadline))
    return job.report()[0]


def failed(report):
    return [rule["name"] for rule in report["rules"] if not rule["passed"]]


def shell(command, code=0):
    """Run a command that a report gave, as a user would paste it."""
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command], env=os.environ | path, capture_output=True
    )
    assert done.returncode == code, done.stderr
