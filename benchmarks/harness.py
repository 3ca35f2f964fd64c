"""What the benchmarks share. They run natadv as users do, on the data in NATADV_DATA."""

import compileall
import csv
import io
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import natadv_cli
import natadv_core
import natadv_models
from natadv_core.io import png
from natadv_core.io.records import from_image

DATA = Path(os.environ["NATADV_DATA"]).resolve()
NATADV = [sys.executable, "-m", "natadv_cli"]
STOPS, PHOTO = sorted(DATA.glob("stop-signs/*.png")), DATA / "stop-signs/uw17-square.jpg"


def model(name):
    return name if name in ("gtsrb", "gtsrb-robust") else DATA / "models" / f"{name}.onnx"


def run(*command, stdin=b"", env=None):
    """The output and the seconds taken. Images without a sign are left out, and nothing else."""
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), input=stdin, capture_output=True, env=env)
    unmasked = done.stderr and all(b"no sign found" in line for line in done.stderr.splitlines())
    if done.returncode and not (done.returncode == 2 and unmasked):
        raise SystemExit(f"failed: {command}\n{done.stderr.decode()}")
    return done.stdout, time.perf_counter() - start


def natadv(*arguments, stdin=b""):
    return run(*NATADV, *arguments, stdin=stdin)[0]


def subset(folder, source, count, classes=None):
    """Evenly spaced images of a labelled folder."""
    paths = sorted(source.rglob("*.png"))
    paths = [p for p in paths if classes is None or str(int(p.parent.name)) in classes]
    for path in (paths[n * len(paths) // count] for n in range(count)):
        (target := Path(folder, str(count), path.parent.name)).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, target)
    return Path(folder, str(count))


def damaged_signs(folder):
    """A manifest of the real worn and defaced signs that have a GTSRB class."""
    with Path(__file__).with_name("damaged_signs.csv").open() as file:
        lines = [f"{DATA / 'wear/eval' / r['path']},{r['label']}\n" for r in csv.DictReader(file)]
    (manifest := Path(folder, "damaged.csv")).write_text("path,label\n" + "".join(lines))
    return manifest


def records(output):
    return [json.loads(line) for line in output.splitlines()]


def pictures(output):
    stream = io.BytesIO(output)
    return [from_image(data) for data in png.split_run(stream, stream.read(8))]


def header(*titles):
    print()
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main(sections):
    """Run the sections named on the command line, or all of them."""
    for package in (natadv_cli, natadv_core, natadv_models):  # as pip does, or each start would
        compileall.compile_dir(package.__path__[0], quiet=2)
    by_name = {section.__name__: section for section in sections}
    for name in sys.argv[1:] or by_name:
        by_name[name]()
