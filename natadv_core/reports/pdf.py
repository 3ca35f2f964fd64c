"""Signs as a PDF at true size."""

import io
import itertools
import math

import cv2
import numpy as np
from PIL import Image
from reportlab import rl_config
from reportlab.lib import pagesizes
from reportlab.lib.units import mm
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from natadv_core.arrays import Floats, Pixels
from natadv_core.choices import Paper
from natadv_core.data.sample import Sample
from natadv_core.data.sign_image import SignImage
from natadv_core.errors import InputError
from natadv_core.imaging.codecs import flattened

_PAPERS = {"a4": pagesizes.A4, "a3": pagesizes.A3, "letter": pagesizes.LETTER}
_MARGIN, _FOOT, _RULER = 10 * mm, 14 * mm, 100 * mm
_NARROWEST, _TALLEST = 150 * mm, 5000 * mm  # the caption needs the first; PDF allows the second
_LEAST_PIXELS = 1024  # smaller signs are enlarged, since many viewers would show their pixels


class Printout:
    """`width` is each sign's, in millimetres."""

    def __init__(self, width: float, paper: Paper) -> None:
        rl_config.useA85 = 0  # ASCII85, in pure Python, would take most of the time
        self._width, self._paper, self._buffer = width * mm, paper, io.BytesIO()
        self._canvas = Canvas(self._buffer, invariant=True)
        self._canvas.setTitle("natadv print")
        self._canvas.setViewerPreference("PrintScaling", "None")
        self.signs = 0

    def add(self, sample: Sample, sign: SignImage) -> None:
        """The original first, if the sample has one."""
        if (height := self._width * sign.size[0] / sign.size[1]) > _TALLEST:
            raise InputError("at that width the sign is over 5 m tall; lower `width=`")
        versions = {"as given": sample.pixels}
        if (clean := sample.original_pixels()) is not None:
            versions = {"clean": clean, "perturbed": sample.pixels}
        name = sample.id.encode("ascii", "backslashreplace").decode()[-48:]  # for the base font
        for version, pixels in versions.items():
            self._pages(
                _cut_out(flattened(pixels, sample.alpha), sign), height, f"{name}, {version}"
            )
        self.signs += 1

    def finish(self) -> bytes:
        self._canvas.save()
        return self._buffer.getvalue()

    def _pages(self, picture: ImageReader, height: float, title: str) -> None:
        canvas, width = self._canvas, self._width
        fitted = (max(width, _NARROWEST) + 2 * _MARGIN, height + 2 * _MARGIN + _FOOT)
        page = _PAPERS.get(self._paper, fitted)
        across, down = page[0] - 2 * _MARGIN, page[1] - 2 * _MARGIN - _FOOT
        rows, columns = (math.ceil(share - 1e-6) for share in (height / down, width / across))
        for row, column in itertools.product(range(rows), range(columns)):
            canvas.setPageSize(page)
            canvas.translate(_MARGIN, _MARGIN + _FOOT)
            place = f", row {row + 1} of {rows}, column {column + 1} of {columns}"
            self._caption(title + place * (rows * columns > 1))
            window = canvas.beginPath()
            window.rect(0, 0, across, down)
            canvas.setStrokeGray(0.7)
            canvas.clipPath(window, stroke=int(rows * columns > 1))
            canvas.drawImage(picture, -column * across, (row + 1) * down - height, width, height)
            canvas.showPage()

    def _caption(self, title: str) -> None:
        canvas, level = self._canvas, 2 * mm - _FOOT
        canvas.setFont("Helvetica", 9)
        canvas.drawString(0, level + 5 * mm, f"{title}; {self._width / mm:g} mm wide")
        canvas.setLineWidth(0.6)
        ticks = [(x, level - mm, x, level + mm) for x in np.linspace(0, _RULER, 11).tolist()]
        canvas.lines([(0, level, _RULER, level), *ticks])
        canvas.drawString(_RULER + 3 * mm, level - mm, "100 mm if printed at 100%")


def _cut_out(pixels: Pixels, sign: SignImage) -> ImageReader:
    """The sign's box, white outside the sign."""
    face = pixels[sign.box]
    cover: Floats = sign.mask[sign.box].astype(np.float32)
    if (zoom := math.ceil(_LEAST_PIXELS / max(sign.size))) > 1:
        face = cv2.resize(face, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        cover = cv2.resize(cv2.GaussianBlur(cover, (0, 0), 1), None, fx=zoom, fy=zoom)
    return ImageReader(Image.fromarray(np.where(cover[..., None] > 0.5, face, np.uint8(255))))
