"""Every command as users call it, on an idle machine.

Usage: python benchmarks/interfaces.py [SECTION...]
"""

import base64
import json
import shlex
import shutil
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

from harness import DATA, NATADV, PHOTO, STOPS, header, main, model, natadv, records, row, run
from PIL import Image

from natadv_core import api

QUICK = {
    **dict.fromkeys(("mask", "restore", "purify", "edges", "compare")),
    **{name: name for name in ("classify", "shadow", "laser", "reflect", "recolor")},
    "damage": "wear",
    "cover": "sticker",
    "weather --kind snow": "snow",
}
"""Each tool, and its name in the script below, if the API has it."""
COSTLY = (
    "damage -m gtsrb",
    "damage -m gtsrb --no-judge",
    "leafgrid",
    "cover -m gtsrb",
    "explain",
    "survive --label 14",
    "print",
)
NEED_ORIGINALS = ("edges", "compare", "print")
PYTHON = """
import pathlib, sys
from natadv_core import api
kind = sys.argv[2]
model = api.load(*sys.argv[3:]) if kind in ("classify", "detect") else None
for path in pathlib.Path(sys.argv[1]).iterdir():
    if kind == "detect":
        api.detect(model, path)
    else:
        model.score([api.as_sample(path).pixels]) if model else api.perturb(path, kind)
"""
# A new process starts with its parent's peak of memory, so a small one stands in between.
METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call(["bash", "-eo", "pipefail", "-c", sys.argv[1]], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(code)
"""
GTSDB = DATA / "scenes/gtsdb"
SCRATCH = tempfile.TemporaryDirectory()
HERE, N, PY = Path(SCRATCH.name), shlex.join(NATADV), shlex.quote(sys.executable)


@cache
def signs(side, count):
    """A folder of gtsrb-hq at 32 px, or of stop signs at 256 px, repeated as needed."""
    (folder := HERE / f"{side}-{count}").mkdir()
    for number in range(count):
        shutil.copy(_masked(side)[number % len(_masked(side))], folder / f"{number}.png")
    return folder


@cache
def _masked(side):
    """Those in which a sign is found, so that any failure can end the run."""
    (folder := HERE / str(side)).mkdir()
    for number, path in enumerate(STOPS if side == 256 else sorted(DATA.glob("gtsrb-hq/*/*.png"))):
        Image.open(path).resize((side, side)).save(folder / f"{number}.png")
    return [folder / record["id"] for record in records(natadv("mask", folder, "--json"))]


@cache
def _worn(path):
    target = Path(tempfile.mkdtemp(dir=HERE), "worn.png" if path.is_file() else "worn")
    natadv("shadow", path, "-o", target)
    return target


def fit_for(tool, path):
    return _worn(path) if tool in NEED_ORIGINALS else path


@cache
def json_lines(folder):
    with (target := folder.with_suffix(".jsonl")).open("w") as file:
        for path in folder.iterdir():
            image = f"data:image/png;base64,{base64.b64encode(path.read_bytes()).decode()}"
            print(json.dumps({"id": path.name, "image": image}), file=file)
    return target


@cache
def measured(line, turn=0):
    """A shell line's seconds, and the peak megabytes of its largest process."""
    taken, peak = map(float, run(sys.executable, "-c", METER, f"cd {HERE}; {line}")[0].split())
    return taken, peak / (2**20 if sys.platform == "darwin" else 2**10)


def seconds(line):
    return f"{measured(line)[0]:.2f}"


def race(title, ours, against, theirs, turns):
    """The best of some turns, taken alternately."""
    times = [[measured(line, turn)[0] for line in (ours, theirs)] for turn in range(turns)]
    first, second = map(min, zip(*times, strict=True))
    row(title, f"{first:.2f}", against, f"{second:.2f}", f"{first / second:.2f}")


def start():
    header("Start-up", "Seconds", "Against", "Seconds", "Ratio")
    imports = "importing cv2, onnxruntime and typer", f"{PY} -c 'import cv2, onnxruntime, typer'"
    race("`damage`, one 256 px sign", f"{N} damage {STOPS[0]}", *imports, 15)
    race("`--help`", f"{N} --help", *imports, 5)


def sizes():
    ones = (signs(32, 1) / "0.png", signs(256, 1) / "0.png", PHOTO)
    for tools, count in ((QUICK, 300), (COSTLY, 6)):
        sets = (f"{count} of {side} px" for side in (32, 256))
        header("Seconds", "One of 32 px", "One of 256 px", "The 2,484 px photo", *sets)
        for tool in tools:
            paths = (*ones, signs(32, count), signs(256, count))
            row(f"`{tool}`", *(seconds(f"{N} {tool} {fit_for(tool, path)}") for path in paths))


def others():
    """The commands that take sets, or no images. speed.py times fid."""
    header("Command", "Seconds")
    crops = DATA / "gtsrb-hq"
    for title, line in (
        ("`doctor`", "doctor"),
        ("`spec`, 300 signs", f"spec {model('gtsrb_stn')} {crops}"),
        ("`check`, a 256 px sign", f"check {STOPS[0]} --label 14"),
        ("`check`, the 2,484 px photo", f"check {PHOTO} --label 14"),
        ("`train classifier`, an epoch of 300 signs", f"train classifier {crops} --epochs 1 -o a"),
        ("`export` of that", "export a -o a.onnx"),
    ):
        row(title, seconds(f"{N} {line}"))


def interfaces():
    header("Seconds", "Files", "Folder", "PNG pipe", "JSON pipe", "Python")
    detector = DATA / "detectors/gtsdb43_yolov5n.onnx"
    for tool, kind, title, folder in (
        *((tool, QUICK[tool], "300 of 32 px", signs(32, 300)) for tool in ("damage", "cover")),
        *((t, QUICK[t], "300 of 256 px", signs(256, 300)) for t in ("damage", "cover", "classify")),
        (f"detect -m {detector}", f"detect {detector}", "60 frames", _frames_as_pngs()),
    ):
        lines = [f"{N} {tool} {folder}/*.png", f"{N} {tool} {folder}"]
        lines += [f"cat {folder}/*.png | {N} {tool}"]
        lines += [f"cat {json_lines(folder)} | {N} {tool} --json"]
        lines += [f"{PY} -c {shlex.quote(PYTHON)} {folder} {kind}"]
        row(f"`{tool.split()[0]}`, {title}", *map(seconds, lines))


def _frames_as_pngs():
    (folder := HERE / "frames").mkdir()
    for path in (GTSDB / "images").iterdir():
        Image.open(path).save(folder / f"{path.stem}.png", compress_level=1)
    return folder


def annotations():
    """The 95 signs of the 60 GTSDB scenes."""
    formats = {"GTSDB": "gt.txt", "YOLO": "data.yaml", "COCO": "coco.json", "VOC": "voc"}
    header("Seconds, 60 frames", *formats)
    for tool in ("classify --label 0", "damage", "damage --per-frame --force -o set"):
        row(f"`{tool}`", *(seconds(f"{N} {tool} {GTSDB / own}") for own in formats.values()))


def failures():
    """`review`, and what writing its failures adds to a check."""
    header("Seconds", "30 signs", "300")
    quick = "--attacks fog --budget 2 --draws 1 --label 14"
    for title, line in (
        ("`check --attacks fog`", "check {signs} " + quick),
        ("The same with `--failures`", "check {signs} --failures failures{count} " + quick),
        ("`review` of as many results", "review {worn} --label 14 -m gtsrb -o review{count}.html"),
    ):
        own = ((n, signs(256, n)) for n in (30, 300))
        lines = (line.format(signs=folder, worn=_worn(folder), count=n) for n, folder in own)
        row(title, *(seconds(f"{N} {line}") for line in lines))


def pipes():
    header("Together", "Seconds", "Against", "Seconds", "Ratio")
    for side, count, turns in ((256, 1, 3), (32, 300, 2), (256, 300, 1)):
        folder = signs(side, count)
        piped = f"{N} mask {folder} | {N} damage | {N} classify"
        apart = f"{N} mask {folder} >masked; {N} damage <masked >worn; {N} classify <worn"
        title = f"`mask`, `damage` and `classify` piped: {count} of {side} px"
        race(title, piped, "one by one", apart, turns)
    for side, turns in ((32, 2), (256, 1)):
        both = [f"ls {signs(side, 300)}/*.png | xargs -n75 -P{n} {N} damage" for n in (2, 1)]
        race(f"`xargs -n75 -P2` of `damage`: 300 of {side} px", both[0], "`-P1`", both[1], turns)


def scaling():
    header("Seconds, and peak MB", "300 images", "3,000", "Times the time", "Times the memory")
    for side, tools in ((32, QUICK), (256, ("classify",))):
        for tool in tools:
            folders = (fit_for(tool, signs(side, count)) for count in (300, 3000))
            few, many = (measured(f"{N} {tool} {folder}") for folder in folders)
            cells = ("{:.2f}, {:.0f}".format(*pair) for pair in (few, many))
            row(
                f"`{tool}`, {side} px", *cells, f"{many[0] / few[0]:.1f}", f"{many[1] / few[1]:.2f}"
            )


def large():
    """`api.attack` on gtsrb_stn, which decodes and encodes nothing. Means of three seeds."""
    header("An attack", "256 px: seconds", "Queries", "2,484 px: seconds", "Queries", "Ratio")
    photo, network = api.as_sample(PHOTO).pixels, api.load(model("gtsrb_stn"))
    copy = Image.fromarray(photo).resize((256, 256), Image.Resampling.LANCZOS)

    def mean_cost(image, *how, **options):
        began = time.perf_counter()
        found = [api.attack(network, image, *how, seed=n, **options).record for n in range(3)]
        return (time.perf_counter() - began) / 3, sum(r["attack"]["queries"] for r in found) / 3

    for kind, strength in (("wear", 1.5), ("leaves", 0.5), ("shadow", 0.57)):
        api.perturb(copy, kind)
        for title, options in ((kind, {}), (f"{kind}, at a far target", {"target": "Keep left"})):
            small, big = (mean_cost(image, kind, strength, **options) for image in (copy, photo))
            cells = (f"{small[0]:.2f}", f"{small[1]:.0f}", f"{big[0]:.2f}", f"{big[1]:.0f}")
            row(title, *cells, f"{big[0] / small[0]:.1f}")


if __name__ == "__main__":
    with SCRATCH:
        main([start, sizes, others, interfaces, annotations, failures, pipes, scaling, large])
