"""An explanation of one reading, and of a clean and an attacked image side by side."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
from PIL import Image

from natadv_core.arrays import Floats, Pixels
from natadv_core.data.sample import Sample
from natadv_core.imaging.codecs import flattened
from natadv_core.imaging.resize import shrink
from natadv_core.models.scorer import Scorer
from natadv_core.reports.contact_sheet import Caption, write
from natadv_core.reports.occlusion import Maps, occlusion

_TILE, _GAP, _TEXT = 224, 6, 22


type Explainer = Callable[[Pixels, int], Maps]
"""From an image and a class."""


def explained(sample: Sample, classifier: Scorer, explain: Explainer | None = None) -> Sample:
    """A row per image, the original's first. A map is for the class that its image is read as."""
    whole, classifier = sample, classifier.within(sample, whole_frame=False)
    sample = sample.cropped()
    images = {"image": sample.pixels}
    if (clean := sample.original_pixels()) is not None:
        images = {"clean": clean, "attacked": sample.pixels}
    rows, facts, first = [], {}, None
    for title, pixels in images.items():
        prediction = classifier.classify(replace(sample, pixels=pixels), 1).record["prediction"]
        prediction["label"] = prediction["label"] or "missed"
        read = classifier.missed if prediction["index"] is None else prediction["index"]
        maps, first = (
            (explain or partial(occlusion, classifier))(pixels, read or 0),
            first or prediction["label"],
        )
        shown = maps.crop(flattened(pixels, sample.alpha))
        rows.append(_row(shown, maps, Caption.of(prediction, first), title))
        peaks = {method: _peak(heat) for method, heat in maps.heat.items()}
        facts[title] = {k: v for k, v in prediction.items() if k != "top"} | {"peaks": peaks}
    sheet = np.vstack(rows)
    record = {key: v for key, v in whole.repainted(sheet).record.items() if key != "box"}
    return Sample(sheet, record | {"explanation": facts})


def _peak(heat: Floats) -> list[float] | None:
    """x and y, as shares of the map."""
    place = np.array(np.unravel_index(heat.argmax(), heat.shape))
    return ((place + 0.5) / heat.shape)[::-1].round(3).tolist() if heat.max() > 0 else None


def _row(shown: Pixels, maps: Maps, reading: Caption | None, title: str) -> Pixels:
    photo = shrink(shown, (_TILE, _TILE))
    tiles = {"": photo} | {method: _overlay(photo, heat) for method, heat in maps.heat.items()}
    row = Image.new("RGB", (len(tiles) * (_TILE + _GAP) + _GAP, _TILE + _GAP + _TEXT), "white")
    for column, (method, tile) in enumerate(tiles.items()):
        left = _GAP + column * (_TILE + _GAP)
        row.paste(Image.fromarray(tile), (left, _GAP))
        place = (left, _GAP + _TILE + 3)
        write(row, place, f"{method}, {title}" if method else reading or title, _TILE)
    return np.asarray(row)


def _overlay(photo: Pixels, heat: Floats) -> Pixels:
    """Each map has its own scale. The photo is grey and dim, so that colour is the map's alone."""
    heat = cv2.resize(heat.astype(np.float32), (_TILE, _TILE), interpolation=cv2.INTER_CUBIC).clip(
        0
    )
    share = (heat / max(float(np.quantile(heat, 0.998)), 1e-12)).clip(0, 1)
    colours = cv2.applyColorMap(cv2.convertScaleAbs(share, alpha=255), cv2.COLORMAP_INFERNO)
    grey = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)[..., None]
    cover = 0.85 * np.sqrt(share[..., None])
    under = grey * (150 / max(int(grey.max()), 1))
    return np.asarray(under * (1 - cover) + colours[..., ::-1] * cover, np.uint8)
