"""CUDA beside the same machine's CPU, in under ten minutes: python benchmarks/gpu.py [SECTION...]

Without a GPU it rehearses: both sides run on the CPU, on a few signs.
"""

import json
import os
import tempfile
import time
import timeit
import warnings
import zipfile
from functools import cache, partial
from itertools import chain
from pathlib import Path

import numpy as np
from frames import with_detector
from harness import DATA, NATADV, header, main, model, natadv, records, row, run, subset

from natadv_core.runtime.gpu import gpu_count
from natadv_core.runtime.session import Runtime, Session
from natadv_core.runtime.weights import bundled

DEVICES = ("cpu", "cuda" if gpu_count() else "cpu")
FOLDER = Path((_folder := tempfile.TemporaryDirectory()).name)
# Searches for a class that no sign has, so that they run to their budget.
SEARCH = ("--target", 32, "--json")


@cache
def signs(count):
    return subset(FOLDER, DATA / "gtsrb-hq", count if gpu_count() else max(2, count // 48))


@cache
def network(name, side=224):
    """timm's, with random weights, which its speed does not depend on."""
    if name.startswith("gtsrb"):
        return bundled(name) if name == "gtsrb" else model(name)
    import timm
    import torch

    torch.manual_seed(0)
    built, path = timm.create_model(name, num_classes=43).eval(), FOLDER / f"{name}-{side}.onnx"
    with warnings.catch_warnings(action="ignore"):  # the older exporter takes a tenth of the time
        axes = {"input_names": ["images"], "dynamic_axes": {"images": {0: "batch"}}}
        torch.onnx.export(built, torch.rand(2, 3, side, side), path, dynamo=False, **axes)
    path.with_suffix(".json").write_text(
        json.dumps({"channels": "rgb", "range": 1, "resize": "cv2-area"})
    )
    return path


def labels(path):
    """A network with random weights gives every sign one class, which then stands as the truth."""
    if path.stem.startswith("gtsrb"):
        return ()
    first = records(
        natadv("classify", next(signs(48).rglob("*.png")), "-m", path, "--device", "cpu")
    )
    return "--label", first[0]["prediction"]["index"]


def bare_rate(path, device, batch):
    """Images a second in one session, which on the CPU has every core."""
    session = Session(path, Runtime(device))
    (port,), count = session.inputs, 0
    feeds = {port.name: np.random.default_rng(0).random((batch, *port.shape[1:]), np.float32)}
    session.run(feeds)
    start = time.perf_counter()
    while time.perf_counter() - start < 1:
        session.run(feeds)
        count += batch
    return count / (time.perf_counter() - start)


def searched(tool, path, count, device, *options):
    """Queries a second of a whole process."""
    output, seconds = run(
        *NATADV, tool, signs(count), "-m", path, *labels(path), *options, "--device", device
    )
    found = records(output)
    queries = sum(
        r["attack"]["queries"] if "attack" in r else r["models"][0]["queries"] for r in found
    )
    return queries / seconds


def agreement():
    header("CUDA against the CPU", "Same class", "Largest change in confidence")
    for name in ("gtsrb", "gtsrb_stn", "resnet50"):
        runs = (natadv("classify", signs(96), "-m", network(name), "--device", d) for d in DEVICES)
        pairs = [
            (a["prediction"], b["prediction"]) for a, b in zip(*map(records, runs), strict=True)
        ]
        change = max(abs(a["confidence"] - b["confidence"]) for a, b in pairs)
        row(
            name,
            f"{sum(a['index'] == b['index'] for a, b in pairs)} of {len(pairs)}",
            f"{change:.1g}",
        )
    header("`damage -m gtsrb --alpha 1.5`", "Same status", "Same pixels", "`classify` agrees")
    command = ("damage", signs(96), "-m", "gtsrb", "--alpha", 1.5, "--budget", 100, "--json")
    cpu, cuda = (natadv(*command, "--device", device) for device in DEVICES)
    pairs = list(zip(records(cpu), records(cuda), strict=True))
    read = records(natadv("classify", "--device", DEVICES[1], stdin=cuda))
    row(
        f"{len(pairs)} signs",
        sum(a["attack"]["status"] == b["attack"]["status"] for a, b in pairs),
        sum(a["image"] == b["image"] for a, b in pairs),
        sum(r["prediction"]["correct"] == (r["attack"]["status"] == "held") for r in read),
    )


def rates():
    """The CPU gets fewer signs of the large model, to save time."""
    header("Queries a second", "Model", *DEVICES)
    commands = {
        "damage": ("damage", "--alpha", 1.5, "--budget", 150, *SEARCH),
        "leafgrid --search paper": ("leafgrid", "--search", "paper", "--budget", 300, *SEARCH),
        "check": ("check", "--attacks", "wear,shadow", "--budget", 25),
    }
    for name, counts in (("gtsrb", (192, 192)), ("resnet50", (16, 96))):
        for batch in (1, 64 if gpu_count() else 2):
            bare = (bare_rate(network(name), device, batch) for device in DEVICES)
            row(f"The bare model, {batch} at a time", name, *(f"{rate:,.0f}" for rate in bare))
        for title, (tool, *options) in commands.items():
            both = (
                searched(tool, network(name), n, d, *options)
                for n, d in zip(counts, DEVICES, strict=True)
            )
            row(f"`{title}`", name, *(f"{rate:,.0f}" for rate in both))


def auto():
    """Where CUDA starts to pay: by the model's size, and by its time on one core."""
    header(
        "Model",
        "MB",
        "ms on one core",
        "`classify`, 96 signs: CUDA's speed-up",
        "`damage`, 32 signs",
    )
    for name, side in (
        ("gtsrb_stn", 32),
        ("resnet18", 64),
        ("mobilenetv2_100", 224),
        ("resnet18", 224),
    ):
        path = network(name, side)
        session = Session(path, Runtime("cpu", threads=1))
        feeds = {session.inputs[0].name: np.ones((1, 3, side, side), np.float32)}
        one_core = min(timeit.repeat(partial(session.run, feeds), number=1, repeat=5))
        cpu, cuda = (
            run(*NATADV, "classify", signs(96), "-m", path, "--device", d)[1] for d in DEVICES
        )
        slow, fast = (searched("damage", path, 32, d, "--budget", 150, *SEARCH) for d in DEVICES)
        size = path.stat().st_size / 1e6
        row(
            f"{name}, {side} px",
            f"{size:.0f}",
            f"{1000 * one_core:.1f}",
            f"{cpu / cuda:.2f}",
            f"{fast / slow:.2f}",
        )


def detectors():
    header("Detector", "Work", "Seconds: CPU", "CUDA", "Result: CPU", "CUDA")
    scenes = DATA / "scenes/gtsdb/gt.txt"
    search = ("--alpha", 1.5, "--budget", 100 if gpu_count() else 1, "--json")

    def compare(name, outcome, tool, *options):
        cells = []
        for device in DEVICES:
            start = time.perf_counter()
            output = with_detector(name, tool, scenes, *options, "--device", device)
            cells.append((f"{time.perf_counter() - start:.1f}", outcome(records(output))))
        row(f"`{name}`", f"`{tool}`", *chain(*zip(*cells, strict=True)))

    def lost(found):
        return f"{sum(r['attack']['status'] == 'fooled' for r in found)} lost"

    for name in ("gtsdb43_yolov5n", "signs11_yolo11n_nhwc", "coco_yolov5n_fp16"):
        compare(name, lambda found: f"{found[0]['correct']} found", "detect", "--summary")
    compare("signs11_yolo11n_nhwc", lost, "damage", *search)


def training():
    """One epoch, with start-up and the reading of the signs."""
    header("`train classifier`", "Signs", "Seconds: CPU", "CUDA")
    zipfile.ZipFile(DATA / "gtsrb-train.zip").extractall(FOLDER)
    titles, *lines = (FOLDER / "gtsrb-train.csv").read_text().splitlines()
    for options, count in (
        (("--augment", "adversarial"), 2000),
        (("--arch", "resnet18", "--pretrained", "none"), 1000),
    ):
        count = count if gpu_count() else 50
        (manifest := FOLDER / "some.csv").write_text(
            "\n".join([titles, *lines[:: len(lines) // count][:count]])
        )
        train = (*NATADV, "train", "classifier", manifest, *options, "--epochs", 1, "--force")
        seconds = (run(*train, "-o", FOLDER / "run", "--device", d)[1] for d in DEVICES)
        row(f"`{' '.join(options[:2])}`", count, *(f"{own:.0f}" for own in seconds))


if __name__ == "__main__":
    print(f"{gpu_count()} GPUs and {os.cpu_count()} cores")
    main([agreement, rates, auto, detectors, training])
