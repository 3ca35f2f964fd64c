"""Draw the pictures in examples/signs: German signs on poles, in front of trees and sky."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from natadv_core.arrays import Floats, Pixels
from natadv_core.imaging.codecs import encode_png
from natadv_core.imaging.noise import fractal
from natadv_models.segmenter.faces import fill, outline, rounded

FACE, PHOTO = 1024, 256
WHITE, BLACK, RED = (238, 238, 234, 255), (24, 24, 26, 255), (196, 30, 38, 255)
BLUE, YELLOW = (18, 78, 168, 255), (244, 188, 24, 255)
ARROW = np.array([(0, -0.78), (0.38, -0.2), (0.13, -0.26), (0.13, 0.76)])
ARROW = np.concatenate([ARROW, ARROW[::-1] * (-1, 1)])


def plate(shape: str, *rings: tuple[float, tuple[int, ...]]) -> Pixels:
    """RGBA. Each ring is a share of the plate's size, and its colour."""
    face = np.zeros((FACE, FACE, 4), np.uint8)
    centre = outline(shape).mean(axis=0)
    points = rounded(outline(shape), 0.02 if shape == "octagon" else 0.06)
    for share, colour in rings:
        fill(face, centre + (points - centre) * share, colour)
    return face


def lettered(face: Pixels, text: str, size: tuple[int, int], colour: tuple[int, ...]) -> Pixels:
    ink = Image.new("L", (2400, 800))
    font = ImageFont.load_default(500)
    for place, letter in enumerate(text):
        x = 50 + font.getlength(text[:place]) + 30 * place
        ImageDraw.Draw(ink).text((x, 50), letter, 255, font, stroke_width=12)
    image = Image.fromarray(face)
    corner = ((FACE - size[0]) // 2, (FACE - size[1]) // 2)
    image.paste(colour, corner, ink.crop(ink.getbbox()).resize(size))
    return np.asarray(image)


def marked(face: Pixels, colour: tuple[int, ...], *shapes: Floats) -> Pixels:
    for shape in shapes:
        fill(face, shape, colour)
    return face


def signs() -> dict[str, Pixels]:
    """By path under examples/signs, where the folder is the GTSRB class."""
    ring, box = ((1, WHITE), (0.97, RED), (0.73, WHITE)), outline("rectangle")
    band = ((1, WHITE), (0.96, RED), (0.66, WHITE))
    stop = plate("octagon", (1, WHITE), (0.94, RED))
    caution = box * (0.06, 0.3) + (0, 0.08), outline("circle") * (0.08, 0.09) + (0, 0.56)
    down_right = ARROW @ np.array([(-1, 1), (-1, -1)]) / 2**0.5
    return {
        "1/speed-30": lettered(plate("circle", *ring), "30", (520, 430), BLACK),
        "2/speed-50": lettered(plate("circle", *ring), "50", (520, 430), BLACK),
        "12/priority": plate("diamond", (1, BLACK), (0.98, WHITE), (0.6, BLACK), (0.58, YELLOW)),
        "13/yield": plate("inverted_triangle", *band),
        "14/stop": lettered(stop, "STOP", (820, 350), WHITE),
        "17/no-entry": marked(plate("circle", *ring[:2]), WHITE, box * (0.78, 0.17)),
        "18/caution": marked(plate("triangle", *band), BLACK, *caution),
        "38/keep-right": marked(plate("circle", (1, WHITE), (0.96, BLUE)), WHITE, down_right),
    }


def backdrop(rng: Generator, side: int) -> Floats:
    depth = np.linspace(0, 1, side)[:, None, None]
    sky = (118, 160, 216) + depth * (96, 64, 22)
    sky = sky + (246 - sky) * (0.4 * fractal(rng, side, (2, 4), 0.55)).clip(0, 1)[..., None]
    leaves = np.exp(0.4 * fractal(rng, side, (16, 16), 0.9))[..., None] * (62, 84, 42)
    canopy = fractal(rng, side, (4, 4), 0.8)[..., None] + 4 * depth > 2
    scene = cv2.GaussianBlur(np.where(canopy, leaves, sky), (0, 0), side / 170)
    pole = side // 30
    scene[side // 2 :, side // 2 - pole : side // 2 + pole] = (
        70 + 90 * np.sin(np.linspace(0.5, 3, 2 * pole))[:, None]
    )
    return scene


def photograph(face: Pixels, rng: Generator, *, squat: bool) -> Pixels:
    side = 3 * PHOTO
    square = outline("rectangle")
    corners = (
        (square * (0.84, 0.76 if squat else 0.84) + rng.normal(0, 0.018, (4, 2)) + 1) * side / 2
    )
    pose = cv2.getPerspectiveTransform(np.float32((square + 1) * FACE / 2), np.float32(corners))
    sign = cv2.warpPerspective(face, pose, (side, side))
    light = 0.92 + 0.025 * fractal(rng, side, (2, 2), 0.4)[..., None]
    scene = backdrop(rng, side) * (1 - sign[..., 3:] / 255) + sign[..., :3] * light
    photo = cv2.GaussianBlur(
        cv2.resize(scene, (PHOTO, PHOTO), interpolation=cv2.INTER_AREA), (0, 0), 0.5
    )
    return np.uint8((photo + rng.normal(0, 1.2, (PHOTO, PHOTO, 1))).clip(0, 255))


if __name__ == "__main__":
    for seed, (name, face) in enumerate(signs().items()):
        path = Path(__file__).parent / "signs" / f"{name}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        squat = name.endswith(("yield", "caution"))
        path.write_bytes(encode_png(photograph(face, np.random.default_rng(seed), squat=squat)))
