"""One HTML file that needs no network and runs no script."""

import base64
from typing import Any

import cv2
from jinja2 import Environment, PackageLoader, StrictUndefined

from natadv_core.arrays import Pixels
from natadv_core.check.gallery import Gallery
from natadv_core.check.report import Report
from natadv_core.data.annotation import Window
from natadv_core.imaging.codecs import encode_png
from natadv_core.imaging.resize import shrink
from natadv_core.perturbations.registry import REGISTRY
from natadv_core.reports import charts, tables
from natadv_core.reports.advice import Advice, Commands
from natadv_core.reports.boxes import with_inset
from natadv_core.text import printable

_THUMBNAIL = 192


def to_html(report: Report, gallery: Gallery, advice: list[Advice], commands: Commands) -> bytes:
    environment = Environment(
        loader=PackageLoader("natadv_core.reports", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_shown,
    )
    environment.filters |= {"picture": _data_uri, "heat": _heat, "framed": _framed}
    page = environment.get_template("page.html").render(
        report=report,
        gallery=gallery,
        advice=advice,
        commands=commands,
        tables=tables,
        charts=charts,
        registry=REGISTRY,
    )
    return page.encode()


def _shown(value: Any) -> Any:
    return printable(value) if type(value) is str else value  # not the template's own markup


def _data_uri(pixels: Pixels, compact: bool = False) -> str:
    """A compact one is a small JPEG, for pages with very many pictures."""
    if (scale := _THUMBNAIL / (1 + compact) / max(pixels.shape[:2])) < 1:
        pixels = shrink(pixels, [max(1, round(side * scale)) for side in pixels.shape[1::-1]])
    data = cv2.imencode(".jpg", pixels[..., ::-1])[1].tobytes() if compact else encode_png(pixels)
    return f"data:image/{'jpeg' if compact else 'png'};base64,{base64.b64encode(data).decode()}"


def _framed(frame: Pixels, window: Window, compact: bool) -> str:
    picture = with_inset(frame, window, 240 if compact else 480)[..., ::-1]
    return (
        "data:image/jpeg;base64,"
        + base64.b64encode(cv2.imencode(".jpg", picture)[1].tobytes()).decode()
    )


def _heat(accuracy: float) -> str:
    """A cell's style: white where every sign holds, and deep red where none does."""
    shade = (round(low + (255 - low) * accuracy**1.2) for low in (178, 34, 30))
    return "background:rgb({},{},{});".format(*shade) + "color:#fff" * (accuracy < 0.4)
