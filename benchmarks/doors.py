"""Every command through every door, for an idle machine: python benchmarks/doors.py [SECTION...]"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import DATA, NATADV, header, main, model, natadv, records, row, run
from PIL import Image

HQ, PHOTO = DATA / "gtsrb-hq", DATA / "stop-signs/uw17-square.jpg"
SHELL = shlex.join(NATADV)
TOOLS = (
    *("mask", "damage", "restore", "purify", "shadow", "laser", "reflect", "recolor"),
    *("weather --kind snow", "classify", "edges"),
)
COSTLY = ("damage -m gtsrb", "leafgrid", "explain", "survive --label 14")
API = """
import sys
from pathlib import Path
from natadv_core import api
for path in sorted(Path(sys.argv[1]).iterdir()):
    print(api.perturb(path).record)
"""


def crops(folder, side, count):
    """Signs of 32 px from gtsrb-hq, or else the stop signs, repeated as needed."""
    (target := Path(folder, f"{side}-{count}")).mkdir()
    paths = sorted(HQ.rglob("*.png") if side == 32 else (DATA / "stop-signs").glob("*.png"))
    for number in range(count):
        if number < len(paths):
            Image.open(paths[-1 - number]).resize((side, side)).save(target / f"{number}.png")
        else:
            shutil.copy(target / f"{number % len(paths)}.png", target / f"{number}.png")
    return target


def measured(line):
    """A shell line's seconds, and the peak megabytes of any of its processes."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    _, status, usage = os.wait4(subprocess.Popen(line, shell=True, **quiet).pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 2, 123):  # a few crops show no sign
        raise SystemExit(f"failed: {line}")
    return time.perf_counter() - start, usage.ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )


def seconds(line, repeats=1):
    return min(measured(line)[0] for _ in range(repeats))


def sizes():
    header("Seconds", "One of 32 px", "One of 256 px", "2,484 px", "300 of 32 px", "300 of 256 px")
    with tempfile.TemporaryDirectory() as folder:
        small, usual = (crops(folder, side, 300) for side in (32, 256))
        inputs = (small / "0.png", usual / "0.png", PHOTO, small, usual)
        for tool in (*TOOLS, *COSTLY):
            times = [
                f"{seconds(f'{SHELL} {tool} {path}'):.2f}"
                for path in inputs[: 3 if tool in COSTLY else 5]
            ]
            row(f"`{tool}`", *times, *[""] * (5 - len(times)))


def doors():
    header("Seconds for 300 of 256 px", "Files", "Folder", "PNG pipe", "JSON pipe", "Python")
    with tempfile.TemporaryDirectory() as folder:
        signs = crops(folder, 256, 300)
        Path(folder, "in.jsonl").write_bytes(natadv("weather", signs, "--severity", 0, "--json"))
        for tool in ("damage", "classify"):
            lines = [f"{SHELL} {tool} {signs}/*.png", f"{SHELL} {tool} {signs}"]
            lines += [
                f"cat {signs}/*.png | {SHELL} {tool}",
                f"{SHELL} {tool} --json <{folder}/in.jsonl",
            ]
            python = f"{run(sys.executable, '-c', API, signs)[1]:.2f}" if tool == "damage" else ""
            row(f"`{tool}`", *(f"{seconds(line):.2f}" for line in lines), python)


def pipes():
    header("300 of 256 px", "Seconds", "Against", "Seconds")
    with tempfile.TemporaryDirectory() as folder:
        signs = crops(folder, 256, 300)
        piped = f"{SHELL} mask {signs} | {SHELL} damage | {SHELL} classify"
        apart = f"cd {folder}; {SHELL} mask {signs} >a; {SHELL} damage <a >b; {SHELL} classify <b"
        row(
            "`mask`, `damage` and `classify` piped",
            f"{seconds(piped, 2):.2f}",
            "one by one",
            f"{seconds(apart, 2):.2f}",
        )
        both = [seconds(f"ls {signs}/*.png | xargs -n75 -P{n} {SHELL} damage", 2) for n in (2, 1)]
        row("`xargs -n75 -P2` of `damage`", f"{both[0]:.2f}", "`-P1`", f"{both[1]:.2f}")


def scaling():
    header("Signs of 32 px", "300: seconds, MB", "3,000: seconds, MB", "Time", "Memory")
    with tempfile.TemporaryDirectory() as folder:
        sets = [crops(folder, 32, count) for count in (300, 3000)]
        for tool in ("mask", "damage", "purify", "classify", "edges"):
            few, many = (measured(f"{SHELL} {tool} {signs}") for signs in sets)
            cells = ("{:.2f}, {:.0f}".format(*pair) for pair in (few, many))
            row(f"`{tool}`", *cells, f"{many[0] / few[0]:.1f}", f"{many[1] / few[1]:.2f}")


def large():
    """In one process, without decoding and encoding. The mean of five seeds."""
    from natadv_core import api

    header("Seconds an attack on gtsrb_stn", "256 px", "2,484 px", "Ratio")
    photo, network = api.as_sample(PHOTO).pixels, api.load(model("gtsrb_stn"))
    copy = Image.fromarray(photo).resize((256, 256), Image.Resampling.LANCZOS)
    api.perturb(copy)
    for kind, strength in (("wear", 1.5), ("leaves", 0.5), ("shadow", 0.57)):
        times = []
        for image in (copy, photo):
            start = time.perf_counter()
            for seed in range(5):
                api.attack(network, image, kind, strength, seed=seed)
            times.append((time.perf_counter() - start) / 5)
        row(kind, *(f"{taken:.2f}" for taken in times), f"{times[1] / times[0]:.1f}")


def rates():
    """The published searches at 450 queries, against the bare model in batches of 128."""
    import numpy as np
    import onnxruntime

    session = onnxruntime.InferenceSession(model("gtsrb_stn"), providers=["CPUExecutionProvider"])
    batch = {session.get_inputs()[0].name: np.full((128, 3, 32, 32), 0.5, np.float32)}
    session.run(None, batch)
    start = time.perf_counter()
    for _ in range(20):
        session.run(None, batch)
    bare = 2560 / (time.perf_counter() - start)
    del session
    header("`--search paper` on 40 stop signs", "Queries a second", "Bare gtsrb_stn", "Share")
    stops = sorted((DATA / "stop-signs").glob("*.png"))
    for tool in ("shadow", "laser", "reflect"):
        search = ("-m", model("gtsrb_stn"), "--search", "paper", "--budget", 450, "--json")
        output, taken = run(*NATADV, tool, *stops, *search)
        rate = sum(record["attack"]["queries"] for record in records(output)) / taken
        row(f"`{tool}`", f"{rate:,.0f}", f"{bare:,.0f}", f"{rate / bare:.0%}")


if __name__ == "__main__":
    main([sizes, doors, pipes, scaling, large, rates])
