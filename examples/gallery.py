"""Draw the README's pictures from the examples: python examples/gallery.py DETECTOR.onnx"""

import io
import json
import subprocess
import sys
from pathlib import Path
from textwrap import shorten

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from render_frame import BOX

from natadv_core.io.records import from_image, from_record
from natadv_core.reports.boxes import with_boxes, with_inset

HERE = Path(__file__).parent
SIGNS = ["1/speed-30", "2/speed-50", "14/stop", "17/no-entry", "18/caution", "38/keep-right"]
ROWS = [
    ["damage", "--alpha", "0.8"],
    ["damage", "-m", "gtsrb", "--alpha", "1.5"],
    ["leafgrid", "-m", "gtsrb"],
    ["cover", "--kind", "sticker", "-m", "gtsrb"],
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
        if json.loads(lines[0])["attack"].get("status") == "doubtful":
            caption, colour = "Doubtful: not counted", "#666666"
        draw.text((left, TEXT + TILE + 3), caption, colour, ImageFont.load_default(14))
    return row


def draw_frames(detector):
    """The road before and after a search, with what the detector finds."""
    given = (HERE / "road.jpg", "--box", ",".join(map(str, BOX)), "--label", "stop", "-m", detector)
    worn = natadv("damage", *given, "--alpha", 1.5)
    found = [natadv("detect", *given), natadv("detect", "-m", detector, stdin=worn)]
    frames = [from_image(data) for data in ((HERE / "road.jpg").read_bytes(), worn)]
    pair = Image.new("RGB", (2 * 519 + 3 * GAP, 292 + TEXT + GAP), "white")
    titles = ["natadv detect -m yolo.onnx", "natadv damage -m yolo.onnx --alpha 1.5"]
    for n, (frame, line, title) in enumerate(zip(frames, found, titles, strict=True)):
        frame = frame.with_fields(json.loads(line))
        picture = with_inset(with_boxes(frame), np.s_[150:350, 870:1050], 519)
        pair.paste(Image.fromarray(picture), (left := GAP + n * (519 + GAP), TEXT))
        ImageDraw.Draw(pair).text((left, 4), title, "black", ImageFont.load_default(16))
    return pair


if __name__ == "__main__":
    draw_frames(sys.argv[1]).save(HERE.parent / "docs" / "frames.jpg", quality=92)
    rows = [draw_row(arguments) for arguments in ROWS]
    gallery = Image.new("RGB", (rows[0].width, sum(row.height for row in rows)))
    for index, row in enumerate(rows):
        gallery.paste(row, (0, index * row.height))
    gallery.save(HERE.parent / "docs" / "gallery.png", optimize=True)
