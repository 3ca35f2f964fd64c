"""Weather over the whole image, at the five severities of ImageNet-C (Hendrycks and Dietterich).

Its sizes are set for 224 px. Here they scale with the image's longer side.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.choices import WeatherKind
from natadv_core.perturbations.boxed import Boxed, Brush
from natadv_core.perturbations.scene import Scene, blurred, shrink
from natadv_core.perturbations.views import streak
from natadv_core.sample import Record

_SIDE, _PATTERNS = 224, 8
_BRIGHTNESS = (0.1, 0.2, 0.3, 0.4, 0.5)
_SIGMAS = (1, 2, 3, 4, 6)
_FOG = ((1.5, 2), (2, 2), (2.5, 1.7), (2.5, 1.5), (3, 1.4))  # density, and how fast detail decays
_SNOW = (  # the flakes' mean, size and threshold; their streaks' radius and sigma; the share kept
    (0.1, 3, 0.5, 10, 4, 0.8),
    (0.2, 2, 0.5, 12, 4, 0.7),
    (0.55, 4, 0.9, 12, 8, 0.7),
    (0.55, 4.5, 0.85, 12, 8, 0.65),
    (0.55, 2.5, 0.85, 12, 12, 0.55),
)


@dataclass(frozen=True)
class Weather(Boxed):
    """The strength is the severity. A point is a pattern, and where the image lies in it."""

    kind: WeatherKind
    measure = "severity"

    @property
    def name(self) -> str:
        return self.kind

    @property
    def size(self) -> int:  # type: ignore[override]
        return 3 if self.kind in ("fog", "snow") else 0

    def brush(self, scene: Scene) -> Brush:
        effects: dict[str, Callable[[Pixels, int, Floats], Pixels]] = {
            "brightness": _brighten,
            "blur": _blur,
            "fog": _fog,
            "snow": _snow,
        }
        apply = effects[self.kind]

        def paint(severity: float, point: Floats) -> Pixels:
            level = math.ceil(severity) - 1
            image = apply(scene.face, level, point)
            if (share := severity - level) < 1:
                milder = apply(scene.face, level - 1, point) if level else scene.face
                return cv2.addWeighted(image, share, milder, 1 - share, 0)
            return image

        return paint

    def describe(self, point: Floats) -> Record:
        return {"pattern": point.round(4).tolist()} if len(point) else {}


def _brighten(pixels: Pixels, level: int, point: Floats) -> Pixels:
    """Add to the value in HSV, which keeps hue and saturation."""
    colour = pixels + np.float32(1e-3)
    value = np.maximum.reduce(cv2.split(colour))[..., None]
    colour *= np.minimum(value + 255 * _BRIGHTNESS[level], 255) / value
    return cv2.convertScaleAbs(colour)


def _blur(pixels: Pixels, level: int, point: Floats) -> Pixels:
    return blurred(pixels, _SIGMAS[level] * max(pixels.shape[:2]) / _SIDE)


def _fog(pixels: Pixels, level: int, point: Floats) -> Pixels:
    density, brightest = _FOG[level][0], int(pixels.max()) / 255
    cloud = _window(_clouds(_pattern(point), level), point, pixels)
    kept = brightest / (brightest + density)
    return cv2.addWeighted(pixels, kept, cv2.merge([cloud] * 3), kept * density, 0)


def _snow(pixels: Pixels, level: int, point: Floats) -> Pixels:
    glare = cv2.convertScaleAbs(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), alpha=1.5, beta=127.5)
    kept = _SNOW[level][-1]
    whitened = cv2.addWeighted(pixels, kept, cv2.max(pixels, cv2.merge([glare] * 3)), 1 - kept, 0)
    flakes = _window(_flakes(_pattern(point), level), point, pixels)
    return cv2.add(whitened, cv2.merge([cv2.add(flakes, cv2.flip(flakes, -1))] * 3))


def _pattern(point: Floats) -> int:
    return min(int(point[0] * _PATTERNS), _PATTERNS - 1)


def _window(layer: Pixels, point: Floats, pixels: Pixels) -> Pixels:
    """The part of a layer, twice the reference side, that lies over the image."""
    height, width = (max(1, _SIDE * side // max(pixels.shape[:2])) for side in pixels.shape[:2])
    left, top = (point[1:] * _SIDE).astype(int).tolist()
    return shrink(layer[top : top + height, left : left + width], pixels.shape[1::-1])


@cache
def _clouds(pattern: int, level: int) -> Pixels:
    """Wrapping noise with the spectrum of diamond-square: each octave is decay squared weaker."""
    noise = np.fft.rfft2(np.random.default_rng(pattern).standard_normal((_SIDE, _SIDE)))
    frequency = _SIDE * np.hypot(np.fft.fftfreq(_SIDE)[:, None], np.fft.rfftfreq(_SIDE))
    field = np.fft.irfft2(noise * frequency.clip(1) ** (-1 - 2 * math.log2(_FOG[level][1])))
    return np.tile(((field - field.min()) * (255 / np.ptp(field))).astype(np.uint8), (2, 2))


@cache
def _flakes(pattern: int, level: int) -> Pixels:
    mean, zoom, threshold, radius, sigma, _ = _SNOW[level]
    rng, cells = np.random.default_rng(pattern), round(2 * _SIDE / zoom)
    fall = np.exp(1j * np.radians(rng.uniform(-135, -45)))
    field = cv2.resize(rng.normal(mean, 0.3, (cells, cells)).astype(np.float32), (2 * _SIDE,) * 2)
    times = np.arange(2 * radius + 1)
    kernel = streak(fall, times, np.exp(times**2 / (-2 * sigma**2)))
    flakes = np.minimum(field * (field >= threshold), 1)
    return cv2.convertScaleAbs(cv2.filter2D(flakes, -1, kernel), alpha=255)
