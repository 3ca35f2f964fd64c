"""Finding a detector's preprocessing, by how well its boxes meet those of annotated frames."""

import itertools
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from natadv_core.arrays import Floats, Pixels
from natadv_core.choices import CONFIDENCE, IOU
from natadv_core.data.annotation import Box, overlaps
from natadv_core.errors import InputError, RunError
from natadv_core.models.author_recipes import Fields
from natadv_core.models.detection.network import DetectorNetwork
from natadv_core.models.recipe_scores import SIGNIFICANT, BestRecipe, RecipeMap, RecipeScore
from natadv_core.models.spec import Spec, make_spec
from natadv_core.models.usual_recipes import USUAL_SCALINGS, runnable
from natadv_core.runtime.session import Session

type AnnotatedFrame = tuple[Pixels, list[Box]]

_SCREEN, _FINALISTS = 6, 4  # every recipe sees this many frames, and the best few see them all


def find_detector_spec(
    session: Session,
    frames: Sequence[AnnotatedFrame],
    known: Mapping[str, Any],
    stated: Spec | None,
    each: RecipeMap = map,
) -> BestRecipe:
    """Classes are not compared, so the model needs no names. `known` fixes keys of the spec.

    What is `stated` of the model stands, unless another recipe is significantly better.
    """
    largest = sorted(frames, key=lambda f: -max(box[3] - box[1] for box in f[1]) / len(f[0]))
    network = cache(partial(DetectorNetwork, session))

    @cache
    def matches(spec: Spec, frame: int) -> Floats:
        return _matches(network(spec), largest[frame])

    def rows(spec: Spec, count: int) -> Floats:
        return np.concatenate([matches(spec, n) for n in range(min(count, len(frames)))])

    def score(count: int, spec: Spec) -> RecipeScore:
        confidences, merits = rows(spec, count).T
        return RecipeScore(spec, confidences >= CONFIDENCE, -float(merits.sum()))

    def ranked(recipes: list[Spec], count: int) -> list[RecipeScore]:
        return sorted(each(partial(score, count), recipes), key=lambda own: own.loss)

    given = None
    with suppress(InputError, RunError):  # a recipe that cannot run is skipped
        given = stated and score(len(frames), stated)
    if given and given.unbeatable and _fits(given):
        return BestRecipe(given, [])
    screened = ranked(runnable(_recipes(session, known, stated), network), _SCREEN)
    finalists = [own.spec for own in screened[:_FINALISTS]]
    best, *others = ranked(finalists, len(frames))
    if "channels" not in known:  # RGB is the usual, so BGR has to do better on most signs
        bgr = score(len(frames), replace(best.spec, channels="bgr"))
        gains = np.sign(rows(bgr.spec, len(frames)) - rows(best.spec, len(frames)))[:, 1]
        wins = gains.sum() >= SIGNIFICANT * np.sqrt(abs(gains).sum() or 1) or not _fits(best)
        best, others = (bgr, [best, *others]) if wins else (best, [bgr, *others])
    if given and _fits(given) and best.lead(given) < SIGNIFICANT:
        return BestRecipe(given, [])
    if not _fits(best):
        raise InputError(
            f"no preprocessing fits: the best finds {best.correct} of {len(best.right)} signs. "
            "Give frames whose signs the model knows, or what you know of `mean=`, `std=`, "
            "`size=` and `fit=`"
        )
    return BestRecipe(best, [own for own in others if own.correct >= best.correct - 1])


def _fits(score: RecipeScore) -> bool:
    return score.correct >= max(1, len(score.right) / 4)


def _recipes(session: Session, known: Mapping[str, Any], stated: Spec | None) -> list[Spec]:
    free = any(None in port.shape[1:] for port in session.inputs if len(port.shape) == 4)
    size = stated.size if stated else None
    fits: list[Fields] = [{"fit": fit, "size": size} for fit in ("letterbox", "stretch", "pad")]
    fits += [{"fit": "short-side", "size": side} for side in (480, 800) if free]
    forms: list[Fields] = [{"boxes": stated and stated.boxes}]
    forms += [{"boxes": "yxyx"}] * (len(session.outputs) > 2)
    forms += [{"boxes": "cxcywh"}] * (session.outputs[0].shape[-1:] == (6,))
    scalings = USUAL_SCALINGS[:2] if known.keys() & {"mean", "std"} else USUAL_SCALINGS
    guesses = (
        {"channels": "rgb", "resize": "cv2-linear"} | scaling | fit | form
        for scaling, fit, form in itertools.product(scalings, fits, forms)
    )
    return [make_spec(guess | dict(known), "the flags") for guess in guesses]


def _matches(network: DetectorNetwork, frame: AnnotatedFrame) -> Floats:
    """For each sign: the highest confidence of a box on it, and the highest times its overlap."""
    pixels, boxes = frame
    rows = np.zeros((len(boxes), 2))
    with suppress(InputError):  # a wrong scaling may give NaN
        candidates = network(pixels)
        for row, box in zip(rows, boxes, strict=True):
            ious = overlaps(box, candidates.boxes)
            sure = candidates.confidences * (ious >= IOU)
            row[:] = sure.max(initial=0), (sure * ious).max(initial=0)
    return rows
