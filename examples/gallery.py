"""Draw the README's picture from the example signs: python examples/gallery.py"""

import io
import json
import subprocess
import sys
from pathlib import Path
from textwrap import shorten

from PIL import Image, ImageDraw, ImageFont

from natadv_core.io.records import from_record

HERE = Path(__file__).parent
SIGNS = ["1/speed-30", "2/speed-50", "14/stop", "17/no-entry", "18/caution", "38/keep-right"]
ROWS = [
    ["damage", "--alpha", "0.8"],
    ["damage", "-m", "gtsrb", "--alpha", "1.5"],
    ["leafgrid", "-m", "gtsrb"],
]
TILE, GAP, TEXT = 168, 6, 24


def natadv(*arguments, stdin=b""):
    command = [sys.executable, "-m", "natadv_cli", *map(str, arguments)]
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout


def draw_row(arguments):
    results = natadv(*arguments, "--json", *(HERE / "signs" / f"{name}.png" for name in SIGNS))
    readings = natadv("classify", stdin=results)
    row = Image.new("RGB", (len(SIGNS) * (TILE + GAP) + GAP, TILE + 2 * TEXT + GAP), "white")
    draw = ImageDraw.Draw(row)
    draw.text((GAP, 4), f"natadv {' '.join(arguments)}", "black", ImageFont.load_default(16))
    for column, lines in enumerate(zip(io.BytesIO(results), io.BytesIO(readings), strict=True)):
        picture = Image.fromarray(from_record(json.loads(lines[0]), HERE).pixels)
        prediction, left = json.loads(lines[1])["prediction"], GAP + column * (TILE + GAP)
        right = prediction["index"] == int(Path(SIGNS[column]).parent.name)
        row.paste(picture.resize((TILE, TILE), Image.Resampling.LANCZOS), (left, TEXT))
        caption = (
            f"{shorten(prediction['label'], 20, placeholder='...')} {prediction['confidence']:.0%}"
        )
        colour = "#006e32" if right else "#be1414"
        draw.text((left, TEXT + TILE + 3), caption, colour, ImageFont.load_default(14))
    return row


if __name__ == "__main__":
    rows = [draw_row(arguments) for arguments in ROWS]
    gallery = Image.new("RGB", (rows[0].width, sum(row.height for row in rows)))
    for index, row in enumerate(rows):
        gallery.paste(row, (0, index * row.height))
    gallery.save(HERE.parent / "docs" / "gallery.png", optimize=True)
