"""Finding a detector's preprocessing, by how well its boxes meet those of annotated frames."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from natadv_core.arrays import Pixels
from natadv_core.choices import CONFIDENCE, IOU
from natadv_core.data.annotation import Box, overlaps
from natadv_core.errors import InputError
from natadv_core.models.detection.network import DetectorNetwork
from natadv_core.models.spec import Spec
from natadv_core.models.spec_search import IMAGENET, BestRecipe, RecipeScore, usable_recipes
from natadv_core.runtime.session import Session

_SCREEN, _FINALISTS = 6, 4  # every recipe sees this many frames, and the best few see them all
_SCALINGS: tuple[dict[str, Any], ...] = (
    {"range": 1},
    {"range": 255},
    {"range": 1} | IMAGENET,
    {"range": 1, "mean": 0.5, "std": 0.5},
)


def find_detector_spec(
    session: Session,
    frames: Sequence[tuple[Pixels, list[Box]]],
    known: Mapping[str, Any],
    spread: Callable[[Callable[[Spec], RecipeScore], Iterable[Spec]], Iterable[RecipeScore]] = map,
) -> BestRecipe:
    """Classes are not compared, so the model needs no names. `known` fixes keys of the spec."""

    def ranked(
        recipes: list[Spec], chosen: Sequence[tuple[Pixels, list[Box]]]
    ) -> list[RecipeScore]:
        return sorted(
            spread(lambda spec: _score(session, spec, chosen), recipes), key=lambda s: s.loss
        )

    largest = sorted(frames, key=lambda f: -max(box[3] - box[1] for box in f[1]) / len(f[0]))
    screened = ranked(_recipes(session, known), largest[:_SCREEN])
    finalists = [score.spec for score in screened[:_FINALISTS]]
    if "channels" not in known:
        finalists.append(msgspec.structs.replace(finalists[0], channels="bgr"))
    (best, *others), total = ranked(finalists, frames), sum(len(boxes) for _, boxes in frames)
    if best.correct < max(1, total / 4):
        raise InputError(
            f"no preprocessing fits: the best finds {best.correct} of {total} signs. Give frames "
            "whose signs the model knows, or what you know of `mean=`, `std=`, `size=` and `fit=`"
        )
    return BestRecipe(best, [score for score in others if score.correct >= best.correct - 1], total)


def _recipes(session: Session, known: Mapping[str, Any]) -> list[Spec]:
    free = any(None in port.shape[1:] for port in session.inputs if len(port.shape) == 4)
    fits: list[dict[str, Any]] = [{"fit": fit} for fit in ("letterbox", "stretch", "pad")]
    fits += [{"fit": "short-side", "size": side} for side in (480, 800) if free]
    orders = ({}, {"boxes": "yxyx"})[: 1 + (len(session.outputs) > 2)]
    scalings = ({"range": 1}, {"range": 255}) if known.keys() & {"mean", "std"} else _SCALINGS
    guesses = (
        {"channels": "rgb", "resize": "cv2-linear"} | a | b | c
        for a, b, c in itertools.product(scalings, fits, orders)
    )
    return usable_recipes(guesses, known, lambda spec: DetectorNetwork(session, spec))


def _score(session: Session, spec: Spec, frames: Sequence[tuple[Pixels, list[Box]]]) -> RecipeScore:
    """The loss is low where each sign has a sure box that fits it closely."""
    network, found, merit = DetectorNetwork(session, spec), 0, 0.0
    for pixels, boxes in frames:
        with suppress(InputError):  # a wrong scaling may give NaN
            candidates = network(pixels)
            for box in boxes:
                ious = overlaps(box, candidates.boxes)
                found += bool(((ious >= IOU) & (candidates.confidences >= CONFIDENCE)).any())
                merit += float(np.max(ious * candidates.confidences * (ious >= IOU), initial=0))
    return RecipeScore(spec, found, -merit)
