"""What is printed on a sticker: words, emblems and pictures, in a few inks."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from natadv_core.arrays import Floats, Pixels
from natadv_core.imaging.noise import fractal
from natadv_core.imaging.resize import extent, shrink
from natadv_core.perturbations.covers.graffiti import marker
from natadv_core.perturbations.covers.tags import tag_paths
from natadv_core.perturbations.drawing import Colour, Stencil, circle, mix

_WHITE, _BLACK = (240, 239, 233), (26, 25, 28)
_RED, _YELLOW, _BLUE = (184, 42, 40), (228, 196, 66), (44, 78, 146)
_GREEN, _ORANGE, _PINK, _SKY = (54, 124, 78), (220, 124, 48), (214, 118, 150), (128, 178, 208)
_SCHEMES: dict[tuple[Colour, Colour, Colour], int] = {  # ground, ink, second ink; and the odds
    (_WHITE, _BLACK, _BLACK): 9,
    (_WHITE, _BLACK, _RED): 6,
    (_WHITE, _BLUE, _RED): 2,
    (_WHITE, _BLUE, _SKY): 2,
    (_WHITE, _BLACK, _GREEN): 1,
    (_WHITE, _BLACK, _ORANGE): 1,
    (_BLACK, _WHITE, _WHITE): 4,
    (_BLACK, _WHITE, _RED): 2,
    (_BLACK, _YELLOW, _WHITE): 1,
    (_YELLOW, _BLACK, _RED): 2,
    (_RED, _WHITE, _BLACK): 2,
    (_ORANGE, _BLACK, _WHITE): 1,
    (_BLUE, _WHITE, _YELLOW): 1,
    (_GREEN, _WHITE, _BLACK): 1,
    (_PINK, _BLACK, _WHITE): 1,
    (_SKY, _BLACK, _WHITE): 1,
}
_WORDS = (
    "RADIO SKATE CREW VINYL NORD CLUB SOUND CITY RIDE LOCAL BEAT INK SURF TOUR LIVE MOTO WILD "
    "PIZZA STUDIO UNITED RECORDS GARAGE COFFEE SOUTH BIKE FEST 1987 2009 24H No7 Hello Urban Taxi"
)
_INITIALS = "FC DJ OK GO 24 77 FM LP"
_FONT_SIZE = 150


class Artwork:
    """One sticker's print. Places are (x, y) from the middle, in the print's widths and heights."""

    def __init__(self, rng: Generator, side: int, size: tuple[float, float]) -> None:
        """`size` is the print's width and height, in a unit square."""
        self._rng, self._side, self._size = rng, side, size
        odds = np.array(list(_SCHEMES.values()))
        self._ground, self._ink, self._accent = rng.choice(list(_SCHEMES), p=odds / odds.sum())
        self.pixels: Floats = np.full((side, side, 3), self._ground, np.float32)

    def compose(self, round_: bool) -> Floats:
        wide = self._size[0] > 1.7 * self._size[1]
        if round_:
            layouts = [self._badge, self._badge, self._picture]
        elif wide:
            layouts = [self._slogan, self._slogan, self._logo, self._notice]
        else:
            layouts = [self._slogan, self._notice, self._poster, self._picture, self._picture]
            layouts += [self._label, self._coded]
        layouts[self._rng.integers(len(layouts))]()
        return self.pixels

    def _slogan(self) -> None:
        split = self._rng.uniform(-0.05, 0.25)
        if banded := self._rng.random() < 0.5:
            self._band(split, 0.7, self._accent)
        self._text(0, split / 2 - 0.23, 0.86, split + 0.32, self._ink)
        ink = self._ground if banded else self._accent
        self._text(0, split / 2 + 0.23, 0.8, 0.3 - 0.7 * split, ink, words=1 + (split > 0.05))

    def _logo(self) -> None:
        radius = 0.42 * self._size[1]
        self._emblem(-0.46 + radius / self._size[0], 0, radius)
        width = 0.86 - 2 * radius / self._size[0]
        self._text(0.45 - width / 2, -0.12, width, 0.42, self._ink)
        self._text(0.45 - width / 2, 0.28, width, 0.14, self._ink, words=3)

    def _notice(self) -> None:
        self._text(0, -0.28, 0.84, 0.26, self._accent)
        for y in (-0.04, 0.08, 0.2):
            self._text(0, y, self._rng.uniform(0.55, 0.85), 0.07, self._ink, words=4)
        self._text(0, 0.37, 0.7, 0.13, self._ink, words=2)

    def _poster(self) -> None:
        self._emblem(0, -0.13, 0.32 * min(self._size))
        self._text(0, 0.34, 0.84, 0.18, self._ink)

    def _badge(self) -> None:
        ring = 0.5 + 0.5j + self._rng.uniform(0.4, 0.46) * min(self._size) * circle()
        self._print(Stencil(self._side).stroke([*ring, ring[0]], 0.03).cover(), self._accent)
        self._emblem(0, -0.1, 0.24 * min(self._size))
        self._text(0, 0.24, 0.5, 0.14, self._ink)

    def _picture(self) -> None:
        """From afar, a photo or a cartoon is a figure with outlines and patches of ink."""
        x, y = np.meshgrid(*[np.linspace(-0.5, 0.5, self._side, dtype=np.float32)] * 2)
        figure = 1 - np.hypot(x / self._size[0], y / self._size[1] + 0.08) / 0.36
        shapes, details = (fractal(self._rng, self._side, (n, n), 0.4) for n in (5, 8))
        if self._rng.random() < 0.6:  # faces and crests are symmetric
            shapes, details = (0.7 * (field + field[:, ::-1]) for field in (shapes, details))
        figure, sharp = figure + 0.17 * shapes, self._side / 6
        inside = (figure * 2 * sharp).clip(0, 1)
        self._print(inside * ((shapes + 0.2) * sharp).clip(0, 1), self._accent)
        self._print(inside * ((details - 0.2) * sharp).clip(0, 1), self._ink)
        self._print((0.05 - abs(figure)) * 2 * sharp, self._ink)
        self._band(0.2, 0.42, self._ground)
        self._text(0, 0.31, 0.66, 0.16, self._ink)

    def _label(self) -> None:
        """A blank label, with a tag written on it."""
        self.pixels[:] = _WHITE
        self._band(-0.7, -0.27, self._accent)
        self._text(0, -0.38, 0.5, 0.13, _WHITE)
        scale = 0.85 * min(self._size[0], 1.3 * self._size[1])
        paths = [(path - 0.5 - 0.4j) * scale + 0.5 + 0.5j for path in tag_paths(self._rng)]
        self._print(marker(paths, self._rng, self._side), _BLACK)

    def _coded(self) -> None:
        """A square of random cells, as in a QR code."""
        cells = np.asarray(255 * self._rng.integers(2, size=(21, 21)), np.uint8)
        rings = np.maximum(*abs(np.indices((7, 7)) - 3))
        cells[:7, :7] = cells[:7, -7:] = cells[-7:, :7] = 255 * (rings != 2)
        width, height = 0.55 * min(self._size) / np.array(self._size)
        self._stamp(cells.repeat(12, 0).repeat(12, 1), 0, 0.13, width, height, self._ink)
        self._text(0, -0.32, 0.8, 0.18, self._accent)

    def _emblem(self, x: float, y: float, radius: float) -> None:
        centre, stencil = self._point(x, y), Stencil(self._side)
        turns = np.linspace(0, 2 * np.pi, 48)
        heart = np.sin(turns) ** 3 - 1j * np.cos(np.outer(turns, (1, 2, 3))) @ (0.8, -0.3, -0.12)
        star = -1j * circle(10) * np.tile([1, 0.42], 5)
        bolt = np.array([0.4 - 1j, -0.6 + 0.15j, -0.05 + 0.15j, -0.4 + 1j, 0.6 - 0.2j, 0.05 - 0.2j])
        shield = np.array([-0.8 - 0.8j, -1j, 0.8 - 0.8j, 0.75 + 0.3j, 1j, -0.75 + 0.3j])
        ground = (circle(), shield, -1j * circle(6))[self._rng.integers(3)]
        stencil.fill(centre + radius * ground)
        if (choice := self._rng.integers(6)) < 3:
            stencil.fill(centre + 0.7 * radius * (heart, star, bolt)[choice], 0)
        self._print(stencil.cover(), self._accent)
        if choice >= 3:
            width, height = radius * np.array([1.15, 0.95]) / self._size
            self._text(x, y, width, height, self._ground, words=0)

    def _band(self, top: float, bottom: float, ink: Colour | Floats) -> None:
        first, last = (round(self._point(0, y).imag * self._side) for y in (top, bottom))
        self.pixels[max(0, first) : last] = ink

    def _text(
        self, x: float, y: float, width: float, height: float, ink: Colour | Floats, words: int = 1
    ) -> None:
        """Words that fill a box, so the type is condensed or wide. 0 words give initials."""
        text = " ".join(self._rng.choice((_WORDS if words else _INITIALS).split(), words or 1))
        weight = int(self._rng.choice([3, 6, 9] if words < 3 else [2, 3]))
        line = np.hstack([_glyph(letter, weight) for letter in text])
        self._stamp(line[extent(line)], x, y, width, height, ink)

    def _stamp(
        self, shape: Pixels, x: float, y: float, width: float, height: float, ink: Colour | Floats
    ) -> None:
        start, end = (self._side * self._point(x + k * width, y + k * height) for k in (-0.5, 0.5))
        box = self.pixels[round(start.imag) : round(end.imag), round(start.real) : round(end.real)]
        box[:] = mix(box, ink, shrink(shape, box.shape[1::-1]) / np.float32(255))

    def _print(self, cover: Floats, ink: Colour | Floats) -> None:
        self.pixels = mix(self.pixels, ink, cover)

    def _point(self, x: float, y: float) -> complex:
        return complex(0.5 + x * self._size[0], 0.5 + y * self._size[1])


@cache
def _glyph(letter: str, weight: int) -> Pixels:
    """A letter of Pillow's own font, made bolder by `weight` pixels on each side."""
    font = ImageFont.load_default(_FONT_SIZE)
    image = Image.new("L", (round(font.getlength(letter)) + 2 * weight, round(1.3 * _FONT_SIZE)))
    ImageDraw.Draw(image).text((weight, 0), letter, 255, font)
    return cv2.dilate(np.asarray(image), np.ones((2 * weight - 1, 2 * weight + 1), np.uint8))
