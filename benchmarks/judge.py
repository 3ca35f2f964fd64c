"""The judge of misreadings: python benchmarks/judge.py [SECTION...]

`sheets` draws fresh results for a blind reading, in the folder that NATADV_SHEETS names.
"""

import csv
import os
import random
import tempfile
from pathlib import Path

from harness import DATA, header, main, model, natadv, pictures, records, row, subset
from PIL import Image, ImageDraw, ImageFont

WEAR, LEAVES = ("damage", "--alpha", 1.5), ("leafgrid",)
# A model, its signs, an attack, and how many signs it is tried on.
FRESH = [
    ("gtsrb_stn", "gtsrb-hq", WEAR, 80),
    ("gtsrb_stn", "gtsrb-hq", LEAVES, 150),
    ("gtsrb-robust", "gtsrb-hq", WEAR, 100),
    ("gtsrb-robust", "gtsrb-hq", LEAVES, 60),
    ("lisa_cnn", "lisa-hq", WEAR, 50),
    ("lisa_cnn", "lisa-hq", LEAVES, 80),
]


def readings():
    with (DATA / "readings/readings.csv").open() as file:
        clear = {own["path"]: own["reading"] == "clear" for own in csv.DictReader(file)}
    stream = b"".join((DATA / "readings" / name).read_bytes() for name in clear)
    results = records(natadv("compare", stdin=stream))
    kept = [
        ok for ok, own in zip(clear.values(), results, strict=True) if own["compare"]["readable"]
    ]
    header("", "Results", "Clear", "Doubtful")
    for title, own in (("All", list(clear.values())), ("Accepted", kept)):
        row(title, len(own), sum(own), f"{own.count(False)} ({own.count(False) / len(own):.1%})")


def draw_sheets(folder, images, choices):
    """Twelve signs a sheet, each over the two classes to choose from."""
    folder.mkdir(parents=True)
    font = ImageFont.load_default(15)
    for start in range(0, len(images), 12):
        pen = ImageDraw.Draw(sheet := Image.new("RGB", (1400, 1080), "white"))
        for n, pixels in enumerate(images[start : start + 12]):
            x, y = n % 4 * 350 + 4, n // 4 * 360 + 3
            sheet.paste(Image.fromarray(pixels).resize((280, 280), Image.BICUBIC), (x, y + 19))
            pen.text((x, y), f"#{start + n}", "black", font)
            pen.text((x, y + 302), "A: {}\nB: {}".format(*choices[start + n]), "black", font)
        sheet.save(folder / f"{start // 12:03}.png")


def sheets():
    """Results with their true and misread class in random order, and the same signs clean."""
    out, rng, found = Path(os.environ["NATADV_SHEETS"]), random.Random(0), []
    for name, source, attack, count in FRESH:
        with tempfile.TemporaryDirectory() as folder:
            signs = subset(folder, DATA / source, count)
            results = pictures(natadv(*attack, signs, "-m", model(name), "--seed", 1))
        found += [own for own in results if own.record["attack"]["status"] == "fooled"]
    rng.shuffle(found)
    key, choices = [], []
    for number, own in enumerate(found):
        attack, truth = own.record["attack"], rng.choice("AB")
        names = [attack["clean"]["label"], own.record["prediction"]["label"]]
        choices.append(names if truth == "A" else names[::-1])
        key.append((number, truth, attack["model"], attack["name"], own.id, *names))
    draw_sheets(out / "sheets", [own.pixels for own in found], choices)
    draw_sheets(out / "clean", [own.original_pixels() for own in found], choices)
    with (out / "key.csv").open("w") as file:
        csv.writer(file).writerows(key)


if __name__ == "__main__":
    main([readings, sheets] if "NATADV_SHEETS" in os.environ else [readings])
