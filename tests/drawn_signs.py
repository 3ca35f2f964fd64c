"""Signs drawn by code, whose meaning a test can change."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

RED, BLUE, OUTLINE = (200, 20, 30), (20, 70, 180), (30, 30, 482, 482)


def sized(image, side):
    return np.array(image.resize((side, side), Image.LANCZOS))


def disc(side, outline=OUTLINE):
    ImageDraw.Draw(mask := Image.new("L", (512, 512))).ellipse(outline, fill=255)
    return sized(mask, side) > 127


def limit(number, side=100):
    pen = ImageDraw.Draw(image := Image.new("RGB", (512, 512), (110, 140, 110)))
    pen.ellipse(OUTLINE, fill="white", outline=RED, width=50)
    pen.text((385, 256), str(number), "black", ImageFont.load_default(180), anchor="rm")
    return sized(image, side)


def arrow(degrees, side=100):
    pen = ImageDraw.Draw(image := Image.new("RGB", (512, 512), (110, 140, 110)))
    pen.ellipse(OUTLINE, fill=BLUE)
    pen.line([(256, 420), (256, 200)], "white", 56)
    pen.polygon([(256, 90), (170, 220), (342, 220)], "white")
    return sized(image.rotate(degrees, fillcolor=(110, 140, 110)), side)
