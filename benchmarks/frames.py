"""Third-party detectors on whole frames: python benchmarks/frames.py [SECTION...]"""

import json
import os
import shutil
import subprocess
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import onnxruntime
from harness import DATA, NATADV, header, main, natadv, pictures, records, row, run

from natadv_core import api
from natadv_core.io.records import to_png
from natadv_core.models.detection.detections import overlaps
from natadv_core.models.detection.tiles import Tiles
from natadv_core.models.loading import load_model
from natadv_core.runtime.session import Runtime

GTSDB43 = "gtsdb43_yolov5n"
GTSDB, STOPS = DATA / "scenes/gtsdb/gt.txt", DATA / "scenes/stop-voc"
SIGNS11 = (1, 2, 12, 13, 14, 17, 25, 26, 27, 40)
PLAIN = ("--channels", "rgb", "--resize", "cv2-linear")
COCO = {14: 11, "stop": 11}
# Each has its flags, and its class for each of GTSDB's and for "stop".
DETECTORS = {
    "gtsdb43_yolov5n": ((), dict(enumerate(range(43))) | {"stop": 14}),
    "signs11_yolo11n_nhwc": ((), {own: n for n, own in enumerate(SIGNS11)} | {"stop": 4}),
    "coco_yolov5n_fp16": ((), COCO),
    "coco_yolo26n_e2e_int8": ((), COCO),
    "coco_ssd_mobilenet_uint8": (
        (*PLAIN, "--range", 255, "--fit", "stretch", "--boxes", "yxyx"),
        {14: 12, "stop": 12},
    ),
    "coco_deimv2_atto_int8": ((*PLAIN, "--range", 1, "--fit", "pad"), COCO),
}


def with_detector(name, tool, scenes, *options, stdin=b""):
    flags, classes = DETECTORS[name]
    with tempfile.TemporaryDirectory() as folder:
        class_map = Path(folder, "classes.json")
        class_map.write_text(json.dumps(classes))
        model = ("-m", DATA / f"detectors/{name}.onnx", *flags, "--class-map", class_map)
        return natadv(tool, scenes, *model, *options, stdin=stdin)


def recall():
    header("Detector", "`gtsdb`", "`stop-voc`")
    for name in DETECTORS:
        totals = [
            records(with_detector(name, "detect", own, "--summary"))[0] for own in (GTSDB, STOPS)
        ]
        row(f"`{name}`", *(f"{own['correct']} of {own['signs']}" for own in totals))


def searched(name, scenes, *options):
    """The signs that it finds when clean, after a search, and the CPU seconds taken."""
    start = cpu_seconds()
    output = with_detector(name, "damage", scenes, "--alpha", 1.5, "-j", 1, *options)
    found = [own for own in pictures(output) if own.record["attack"]["status"] != "already_wrong"]
    return found, cpu_seconds() - start


def wear():
    """Each loss is confirmed by `detect` on the written frame."""
    header("Detector", "Scenes", "Found", "Missed", "Misread", "Doubtful", "CPU-seconds a sign")
    runs = [(name, GTSDB) for name in list(DETECTORS)[:2]] + [("coco_yolov5n_fp16", STOPS)]
    for name, scenes in runs:
        found, seconds = searched(name, scenes)
        lost = [own for own in found if own.record["attack"]["status"] == "fooled"]
        again = records(with_detector(name, "detect", "-", stdin=b"".join(map(to_png, lost))))
        for own, frame in zip(lost, again, strict=True):
            changed = (own.pixels != own.original_pixels()).any(axis=2)
            if is_read(own, frame["detections"]) or changed[~own.mask].any():
                raise SystemExit(f"{own.id} is not lost, or has changed off its sign")
        outcomes = [own.record["prediction"]["outcome"] for own in lost]
        doubtful = sum(own.record["attack"]["status"] == "doubtful" for own in found)
        counts = len(found), outcomes.count("missed"), outcomes.count("misread"), doubtful
        row(f"`{name}`", f"`{scenes.stem}`", *counts, f"{seconds / len(found):.1f}")


def is_read(sign, detections):
    own = [d["box"] for d in detections if d["label"] == sign.record["attack"]["clean"]["label"]]
    return bool(own) and overlaps(sign.box, np.array(own)).max() >= 0.5


def tiles():
    """The same search with one candidate a pass, on the signs of every sixth scene."""
    header("Candidates a pass", "Signs", "Lost", "CPU-seconds on those that both lose", "Median")
    model = load_model(str(DATA / f"detectors/{GTSDB43}.onnx"), Runtime("cpu", threads=1), {})
    signs = [line.split(";") for line in GTSDB.read_text().splitlines()]
    scenes = list(dict.fromkeys(own[0] for own in signs))[::6]
    signs = [own for own in signs if own[0] in scenes]
    spent = {"As tiles": [], "One": []}
    for title, own in spent.items():
        with patch.object(Tiles, "choices", Tiles.choices if title != "One" else lambda *_: ()):
            for scene, *box, label in signs:
                frame, start = GTSDB.parent / "images" / f"{scene[:-4]}.jpg", time.process_time()
                result = api.attack(model, frame, "wear", 1.5, box=[*map(int, box)], label=label)
                own.append(time.process_time() - start if result.fooled else np.nan)
    both = np.isfinite(list(spent.values())).all(axis=0)
    for title, own in spent.items():
        seconds = np.array(own)[both]
        cells = f"{seconds.sum():.1f}", f"{np.median(seconds):.2f}"
        row(title, len(signs), np.isfinite(own).sum(), *cells)


def rate():
    """`detect` on a folder, as a whole process, against ONNX Runtime alone on a ready tensor."""
    header("Detector", "Frames", "`detect`, frames a second", "The bare model", "Share")
    for name, copies in ((GTSDB43, 10), ("signs11_yolo11n_nhwc", 5)):
        session = onnxruntime.InferenceSession(DATA / f"detectors/{name}.onnx")
        (given,) = session.get_inputs()
        feeds, count = {given.name: np.zeros(given.shape, np.float32)}, 60 * copies
        bare = count / timeit.timeit(partial(session.run, None, feeds), number=count)
        with tempfile.TemporaryDirectory() as folder:
            for n in range(copies):
                shutil.copytree(GTSDB.with_name("images"), Path(folder, str(n)))
            ours = count / run(*NATADV, "detect", folder, "-m", session._model_path)[1]
        row(f"`{name}`", count, f"{ours:.1f}", f"{bare:.1f}", f"{ours / bare:.0%}")


def check():
    """The default check. Memory is compared under one cheap attack."""
    header("Check", "Frames", "Seconds", "Peak MB of a process")
    model = ("-m", DATA / f"detectors/{GTSDB43}.onnx")
    cheap = ("--attacks", "shadow", "--strengths", "shadow=0.4", "--draws", 1, "--budget", 2)
    lines = GTSDB.read_text().splitlines()
    scenes = list(dict.fromkeys(line.partition(";")[0] for line in lines))
    for title, count, options in (
        ("One attack", 6, cheap),
        ("One attack", 60, cheap),
        ("Default", 60, ()),
    ):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "images").symlink_to(GTSDB.with_name("images"))
            own = (line for line in lines if line.partition(";")[0] in scenes[:count])
            Path(folder, "gt.txt").write_text("\n".join(own))
            command = [*NATADV, "check", Path(folder, "gt.txt"), *model, *options]
            start = time.perf_counter()
            process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
            peak = os.wait4(process.pid, 0)[2].ru_maxrss // 1024
            row(title, count, f"{time.perf_counter() - start:.0f}", peak)


def cpu_seconds():
    return sum(os.times()[2:4])


if __name__ == "__main__":
    main([recall, wear, tiles, rate, check])
