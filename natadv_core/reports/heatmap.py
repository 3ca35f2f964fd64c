"""A picture of where a leaf hurts."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from natadv_core.arrays import Floats, Pixels
from natadv_core.attacks.oracle import Oracle
from natadv_core.data.sign_image import SignImage
from natadv_core.imaging.codecs import flattened
from natadv_core.perturbations.leaves.perturbation import X, Y

_SIDE, _LEGEND = 480, 74
_REACH = 0.045  # of the sign's side: how far from a leaf's centre its score is shown
_MISREAD = (0, 229, 255)


def leaf_heatmap(oracle: Oracle) -> Pixels:
    """Over the grey photo, the largest share of the clean margin lost to a leaf centred nearby."""
    sample = oracle.instance.sample.cropped()
    photo = SignImage(flattened(sample.pixels, sample.alpha), oracle.instance.sign.mask)
    sign = photo.scaled(_SIDE / max(photo.mask.shape))
    harm = _harm(oracle, sign)
    grey = cv2.normalize(
        cv2.cvtColor(sign.pixels, cv2.COLOR_RGB2GRAY), np.empty(0), 40, 230, cv2.NORM_MINMAX
    )
    picture = np.dstack([grey] * 3)
    tried = np.isfinite(harm)
    picture[tried] = 0.22 * picture[tried] + 0.78 * _colours(harm.clip(0))[tried]
    canvas = np.full((len(picture) + _LEGEND, _SIDE, 3), 255, np.uint8)
    left = (_SIDE - picture.shape[1]) // 2
    canvas[: len(picture), left : left + picture.shape[1]] = picture
    canvas[len(picture) :] = _legend(oracle)
    return canvas


def _harm(oracle: Oracle, sign: SignImage) -> Floats:
    """-inf where no leaf was tried, and 2 where one was misread."""
    harm: Floats = np.full(sign.mask.shape, -np.inf, np.float32)
    (rows, columns), (height, width) = sign.box, sign.size
    for trial in oracle.trials or ():
        if trial.parameters is not None:
            y = min(int(rows.start + trial.parameters[Y] * height), len(harm) - 1)
            x = min(int(columns.start + trial.parameters[X] * width), harm.shape[1] - 1)
            lost = 2 if trial.fools else 1 - trial.margin / max(oracle.clean.margin, 1e-9)
            harm[y, x] = max(harm[y, x], lost, 0)
    reach = [2 * int(_REACH * side) + 1 for side in (width, height)]
    return _smoothed(
        cv2.dilate(harm, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, reach)), reach[0] / 4
    )


def _smoothed(harm: Floats, sigma: float) -> Floats:
    tried, misread, total = (
        cv2.GaussianBlur(part.astype(np.float32), (0, 0), sigma)
        for part in (harm >= 0, harm > 1, harm.clip(0, 1))
    )
    lost = np.where(misread > 0.5 * tried, 2, (total / tried.clip(1e-6)).clip(0, 1))
    return np.asarray(np.where(tried > 0.4, lost, -np.inf))


def _colours(harm: Floats) -> Pixels:
    ramp = cv2.applyColorMap((harm.clip(0, 1) * 235).astype(np.uint8), cv2.COLORMAP_INFERNO)
    return np.where(harm[..., None] > 1, np.array(_MISREAD, np.uint8), ramp[..., ::-1])


def _legend(oracle: Oracle) -> Pixels:
    legend = np.full((_LEGEND, _SIDE, 3), 255, np.uint8)
    legend[30:46, 12:372] = _colours(np.linspace(0, 1, 360)[None])
    legend[30:46, 392:468] = _MISREAD
    image = Image.fromarray(legend)
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(14)
    title = f"Margin lost to the worst leaf centred here ({len(oracle.trials or ()):,} tried)"
    draw.text((12, 8), "Misread without any leaf" if oracle.already_wrong else title, "black", font)
    for x, text, anchor in ((12, "0%", "la"), (372, "100%", "ra"), (430, "misread", "ma")):
        draw.text((x, 50), text, "black", font, anchor)
    return np.asarray(image)
