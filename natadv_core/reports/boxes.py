"""Pictures of frames: with their detections, and with one sign enlarged as an inset."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from natadv_core.arrays import Pixels
from natadv_core.data.annotation import Window
from natadv_core.data.sample import Sample
from natadv_core.imaging.codecs import flattened
from natadv_core.imaging.resize import shrink

_FOUND, _LOST, _INK = (0, 200, 90), (235, 40, 40), (255, 255, 255)


def with_boxes(frame: Sample) -> Pixels:
    """Detections are green. A marked sign that is missed or misread is red."""
    image = Image.fromarray(flattened(frame.pixels, frame.alpha))
    draw, scale = ImageDraw.Draw(image), max(1, max(image.size) / 900)
    font, record = ImageFont.load_default(round(13 * scale)), frame.record
    signs = [*record.get("annotations", ()), record | record.get("prediction", {})]
    lost = [
        (s["box"], s["outcome"], _LOST) for s in signs if s.get("outcome", "correct") != "correct"
    ]
    found = [
        (d["box"], f"{d['label']} {d['confidence']:.2f}", _FOUND) for d in record["detections"]
    ]
    for (x1, y1, x2, y2), text, colour in (*found, *lost):
        draw.rectangle((x1, y1, max(x1, x2), max(y1, y2)), outline=colour, width=round(2 * scale))
        text, height = " ".join(text.split()), round(17 * scale)
        left = max(0, min(x1, image.width - font.getlength(text) - 4))
        top = y1 - height if colour == _FOUND and y1 > height else min(y2, image.height - height)
        draw.rectangle((left, top, left + font.getlength(text) + 4, top + height), colour)
        draw.text((left + 2, top + scale), text, "black" if colour == _FOUND else _INK, font)
    return np.asarray(image)


def with_inset(frame: Pixels, window: Window, width: int = 480) -> Pixels:
    """The frame at about that size, and its window enlarged in the corner furthest from it."""
    scale, (rows, columns) = width / max(frame.shape[:2]), window
    picture = shrink(frame, [max(1, round(side * scale)) for side in frame.shape[1::-1]]).copy()
    crop = frame[window]
    zoom = 0.62 * min(picture.shape[:2]) / max(crop.shape[:2])
    inset = shrink(crop, [max(1, int(side * zoom)) for side in crop.shape[1::-1]])
    first, last = [
        (round(x * scale), round(y * scale))
        for x, y in ((columns.start, rows.start), (columns.stop, rows.stop))
    ]
    cv2.rectangle(picture, first, last, _INK, 1)
    top = 0 if rows.start + rows.stop > len(frame) else len(picture) - len(inset)
    left = 0 if columns.start + columns.stop > frame.shape[1] else picture.shape[1] - inset.shape[1]
    picture[top : top + len(inset), left : left + inset.shape[1]] = inset
    cv2.rectangle(picture, (left, top), (left + inset.shape[1] - 1, top + len(inset) - 1), _INK, 2)
    return picture
