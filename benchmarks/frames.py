"""Third-party detectors on whole frames: python benchmarks/frames.py [SECTION...]"""

import json
import tempfile
from pathlib import Path

from harness import DATA, header, main, natadv, records, row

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


def with_detector(name, tool, scenes, *options):
    flags, classes = DETECTORS[name]
    with tempfile.TemporaryDirectory() as folder:
        class_map = Path(folder, "classes.json")
        class_map.write_text(json.dumps(classes))
        model = ("-m", DATA / f"detectors/{name}.onnx", *flags, "--class-map", class_map)
        return records(natadv(tool, scenes, *model, *options))


def recall():
    header("Detector", "`gtsdb`", "`stop-voc`")
    for name in DETECTORS:
        totals = [with_detector(name, "detect", own, "--summary")[0] for own in (GTSDB, STOPS)]
        row(f"`{name}`", *(f"{own['correct']} of {own['signs']}" for own in totals))


def wear():
    """On the signs of every sixth scene."""
    header("Detector", "Missed", "Misread", "Of those found")
    lines = GTSDB.read_text().splitlines()
    scenes = list(dict.fromkeys(line.partition(";")[0] for line in lines))[::6]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "images").symlink_to(GTSDB.with_name("images"))
        Path(folder, "gt.txt").write_text(
            "\n".join(n for n in lines if n.startswith(tuple(scenes)))
        )
        for name in list(DETECTORS)[:2]:
            found = with_detector(name, "damage", Path(folder, "gt.txt"), "--alpha", 1.5, "--json")
            found = [own for own in found if own["attack"]["status"] != "already_wrong"]
            outcomes = [own["prediction"]["outcome"] for own in found]
            row(f"`{name}`", outcomes.count("missed"), outcomes.count("misread"), len(found))


if __name__ == "__main__":
    main([recall, wear])
