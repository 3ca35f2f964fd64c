"""Random sign faces in the world's usual shapes and colours. They need not mean anything."""

import cv2
import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats, Pixels

SIDE = 160
_WHITE, _BLACK, _RED = (235, 235, 232), (22, 22, 25), (195, 28, 35)
_BLUE, _YELLOW, _GREEN = (20, 70, 175), (240, 185, 25), (15, 110, 70)
_ORANGE, _LIME, _BROWN = (240, 115, 25), (200, 230, 60), (100, 55, 35)
_PAINTS = (_WHITE, _BLACK, _RED, _BLUE, _YELLOW, _GREEN, _ORANGE, _LIME, _BROWN)

# Border, field, symbol, and the border's width as a share of the radius.
_PROHIBITION, _MANDATE = (_RED, _WHITE, _BLACK, 0.24), (_WHITE, _BLUE, _WHITE, 0.04)
_WARNING, _NOTICE = (_BLACK, _YELLOW, _BLACK, 0.04), (_BLACK, _WHITE, _BLACK, 0.04)
_STOP, _SCHOOL = (_WHITE, _RED, _WHITE, 0.06), (_BLACK, _LIME, _BLACK, 0.04)
_LIVERIES = {
    "circle": (_PROHIBITION, _MANDATE, (_RED, _BLUE, _RED, 0.2), _STOP, _NOTICE, _PROHIBITION),
    "triangle": ((_RED, _WHITE, _BLACK, 0.3), (_RED, _YELLOW, _BLACK, 0.25)),
    "inverted_triangle": ((_RED, _WHITE, _WHITE, 0.3), (_RED, _WHITE, _BLACK, 0.45)),
    "diamond": (_WARNING, _WARNING, _SCHOOL, (_WHITE, _YELLOW, _YELLOW, 0.4)),
    "octagon": (_STOP,),
    "pentagon": (_SCHOOL, _WARNING),
    "rectangle": (_NOTICE, _NOTICE, _MANDATE, _MANDATE, _WARNING, (_WHITE, _GREEN, _WHITE, 0.04)),
}
_BOLD: tuple[list[tuple[float, float]], ...] = (
    [(-1, -1), (0, -1), (1, 0), (0, 1), (-1, 1), (0, 0)],
    [(-1, -0.25), (1, -0.25), (1, 0.25), (-1, 0.25)],
    [(-1, -0.25), (0.2, -0.25), (0.1, -0.7), (1, 0), (0.1, 0.7), (0.2, 0.25), (-1, 0.25)],
)
_SHAPES = tuple(_LIVERIES)
_SHARES = (0.24, 0.11, 0.08, 0.17, 0.1, 0.06, 0.24)


def outline(shape: str) -> Floats:
    """Corners (x, y) of a shape that fills the square from -1 to 1."""
    if shape in ("circle", "octagon"):
        count = 64 if shape == "circle" else 8
        turns = (np.arange(count) + 0.5) * 2 * np.pi / count
        points = np.stack([np.cos(turns), np.sin(turns)], axis=1)
        return np.asarray(points / points.max())
    corners = {
        "triangle": [(0, -1), (1, 1), (-1, 1)],
        "inverted_triangle": [(-1, -1), (1, -1), (0, 1)],
        "diamond": [(0, -1), (1, 0), (0, 1), (-1, 0)],
        "pentagon": [(0, -1), (1, 0), (1, 1), (-1, 1), (-1, 0)],
        "rectangle": [(-1, -1), (1, -1), (1, 1), (-1, 1)],
    }
    return np.array(corners[shape], float)


def rounded(points: Floats, share: float) -> Floats:
    """Round each corner over `share` of its two sides, and fill the square again."""
    t = np.linspace(0, 1, 5)[None, :, None]
    before, after = (points + share * (np.roll(points, step, 0) - points) for step in (1, -1))
    arcs = (1 - t) ** 2 * before[:, None] + 2 * t * (1 - t) * points[:, None]
    curve = (arcs + t**2 * after[:, None]).reshape(-1, 2)
    return np.asarray((curve - curve.min(0)) / np.ptp(curve, axis=0) * 2 - 1)


def fill(canvas: Pixels, points: Floats, colour: tuple[float, ...]) -> None:
    """Fill a polygon given in -1 to 1 across the canvas, to a sixteenth of a pixel."""
    size = np.array(canvas.shape[1::-1])
    fixed = (((points + 1) / 2 * size - 0.5) * 16).round().astype(np.int32)
    cv2.fillPoly(canvas, [fixed], colour, cv2.LINE_AA, shift=4)


def random_face(rng: Generator, shape: str | None = None) -> Pixels:
    """RGBA, (SIDE, SIDE, 4)."""
    shape = shape or _SHAPES[rng.choice(len(_SHAPES), p=_SHARES)]
    *paints, band = _LIVERIES[shape][rng.integers(len(_LIVERIES[shape]))]
    if rng.random() < 0.15:
        paints = [_PAINTS[index] for index in rng.permutation(len(_PAINTS))[:3]]
    border, field, ink = (_aged(np.array(paint), rng) for paint in paints)
    points = rounded(outline(shape), rng.uniform(0, 0.04 if shape == "octagon" else 0.13))
    centre = outline(shape).mean(axis=0)
    rim = rng.choice([0, 0.025, 0.045, 0.07]) * (1.5 if "triangle" in shape else 1)
    rim_paint = field if band < 0.1 and rng.random() < 0.6 else _aged(np.array(_WHITE), rng)
    face = np.empty((SIDE, SIDE, 3), np.uint8)
    face[:] = border if rim == 0 else rim_paint if rng.random() < 0.85 else (95, 97, 100)
    fill(face, centre + (points - centre) * (1 - rim), border)
    fill(face, centre + (points - centre) * (1 - rim - band * rng.uniform(0.6, 1.3)), field)
    reach = {"rectangle": 0.72, "triangle": 0.3, "inverted_triangle": 0.25}.get(shape, 0.5)
    wordy = shape in ("rectangle", "octagon")
    if shape == "rectangle" and field[2] > field[0] + 30 and rng.random() < 0.6:
        # A blue board that a white triangle nearly fills, as at a crossing, is still one sign.
        fill(face, outline("triangle") * rng.uniform(0.68, 0.86, 2), ink)
        centre, reach, ink, wordy = np.array((0, 0.3)), 0.38, _aged(np.array(_BLACK), rng), False
    _symbol(face, centre, reach, ink, rng, wordy)
    if shape == "circle" and rng.random() < 0.1:  # a path shared side by side
        fill(face, outline("rectangle") * (0.03, 0.97), ink)
    if shape == "circle" and rng.random() < 0.3:
        for lean in (1, -1)[: rng.integers(1, 3)]:
            bar = np.array([(-0.7, -0.55), (-0.55, -0.7), (0.7, 0.55), (0.55, 0.7)])
            fill(face, bar * (lean, 1), border)
    alpha = np.zeros((SIDE, SIDE), np.uint8)
    fill(alpha, points, (255,))
    return np.dstack([face, alpha])


def _aged(paint: Floats, rng: Generator) -> tuple[float, ...]:
    faded = paint + (np.array((215, 205, 195)) - paint) * rng.random() ** 5
    return tuple((faded + rng.normal(0, 10, 3)).clip(0, 255).tolist())


def _symbol(
    face: Pixels, centre: Floats, reach: float, ink: tuple[float, ...], rng: Generator, wordy: bool
) -> None:
    """Lines of text, or strokes, or a smaller sign shape with strokes on it."""
    if rng.random() < (0.55 if wordy else 0.25):
        _text(face, centre, reach * 1.15, ink, rng)
        return
    if reach > 0.4 and rng.random() < 0.2:  # a chevron, a bar or a broad arrow
        bold = np.array(_BOLD[rng.integers(len(_BOLD))])[:, :: rng.choice([-1, 1])]
        fill(face, centre + bold * rng.choice([-1, 1]) * reach * rng.uniform(1, 1.35), ink)
        return
    if reach > 0.4 and rng.random() < 0.4:
        inner = outline(_SHAPES[rng.integers(len(_SHAPES))]) * reach * rng.uniform(0.5, 1.2)
        fill(face, centre + inner, ink if rng.random() < 0.6 else _RED)
        ink, reach = _BLACK if sum(ink) > 380 else _WHITE, reach / 2
    for _ in range(rng.integers(1, 4)):
        points = centre + rng.uniform(-reach, reach, (rng.integers(2, 5), 2))
        stroke = ((points + 1) * SIDE / 2).astype(np.int32)
        cv2.polylines(face, [stroke], False, ink, int(rng.uniform(8, 36) * reach), cv2.LINE_AA)
        fill(face, points[0] + rng.uniform(-0.6, 0.6, (3, 2)) * reach, ink)


def _text(
    face: Pixels, centre: Floats, reach: float, ink: tuple[float, ...], rng: Generator
) -> None:
    lines = int(rng.choice([1, 1, 2, 3, 4]))
    block = np.zeros((lines * 34, 96), np.uint8)
    for line in range(lines):
        word = "".join(rng.choice(list("ABDEGHIKLMNOPRSTUWY0123456789"), rng.integers(2, 6)))
        scale = 90 / cv2.getTextSize(word, cv2.FONT_HERSHEY_DUPLEX, 1, 2)[0][0]
        row = np.zeros((int(34 * scale), 96), np.uint8)
        cv2.putText(row, word, (3, int(28 * scale)), cv2.FONT_HERSHEY_DUPLEX, scale, (255,), 3)
        block[line * 34 : line * 34 + 34] = cv2.resize(row, (96, 34))
    width, height = int(reach * SIDE), int(reach * SIDE * (0.6 if lines == 1 else 1))
    left, top = ((centre + 1) * SIDE / 2 - (width / 2, height / 2)).astype(int)
    face[top : top + height, left : left + width][cv2.resize(block, (width, height)) > 100] = ink
