"""Draw examples/road.jpg: a country road with a stop sign, as a car's camera sees it."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from render_signs import signs

from natadv_core.imaging.noise import fractal

WIDTH, HEIGHT, HORIZON, VANISHING = 1280, 720, 400, 560
BOX = (900, 190, 1020, 310)


def texture(rng, cells, roughness):
    return fractal(rng, WIDTH, (cells, cells), roughness)[:HEIGHT]


def landscape(rng):
    y, x = np.indices((HEIGHT, WIDTH))
    sky = (104, 152, 214) + (y / HORIZON).clip(0, 1)[..., None] * (104, 70, 24)
    clouds = 0.45 * fractal(rng, WIDTH, (3, 10), 0.6)[:HEIGHT]
    scene = sky + (246 - sky) * clouds.clip(0, 1)[..., None]
    # Trees line the road, so they grow toward both sides of the frame.
    aside = abs(x - VANISHING)
    far, near = (36, 0.08, (104, 128, 112)), (16 + 0.5 * aside, 0.25, (58, 82, 44))
    for height, contrast, colour in (far, near):
        crowns = height * (1 + 0.2 * texture(rng, 10, 0.75))
        leaves = np.exp(contrast * texture(rng, 40, 0.85))[..., None] * colour
        scene = np.where((y > HORIZON - crowns)[..., None], leaves, scene)
    depth = (y - HORIZON).clip(1)
    across = (x - VANISHING) / depth  # in heights of the camera
    ground = np.exp(0.1 * texture(rng, 60, 0.9))[..., None] * (98, 122, 58)
    asphalt = np.exp(0.025 * texture(rng, 8, 1))[..., None] * (100, 101, 105)
    dashes = (abs(across + 0.75) < 0.035) & (1500 / depth % 4 < 2)
    asphalt[dashes | (abs(abs(across + 0.75) - 1.75) < 0.035)] = 225
    ground = np.where((abs(across + 0.75) < 1.9)[..., None], asphalt, ground)
    return np.where((depth > 1 + 0.08 * aside)[..., None], ground, scene)


if __name__ == "__main__":
    rng, (x1, y1, x2, y2) = np.random.default_rng(3), BOX
    scene = cv2.GaussianBlur(landscape(rng), (0, 0), 1.1)
    middle = (x1 + x2) // 2
    scene[y2 - 5 : 620, middle - 5 : middle + 5] = (
        80 + 90 * np.sin(np.linspace(0.5, 3, 10))[:, None]
    )
    face = cv2.resize(signs()["14/stop"], (x2 - x1, y2 - y1), interpolation=cv2.INTER_AREA)
    scene[y1:y2, x1:x2] = scene[y1:y2, x1:x2] * (1 - face[..., 3:] / 255) + 0.92 * face[..., :3]
    photo = cv2.GaussianBlur(scene, (0, 0), 0.5) + rng.normal(0, 1.2, (HEIGHT, WIDTH, 1))
    Image.fromarray(np.uint8(photo.clip(0, 255))).save(
        Path(__file__).with_name("road.jpg"), quality=88
    )
