"""BestRecipe a model's preprocessing, by trying the usual recipes on labelled images."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
from msgspec.structs import replace

from natadv_core.arrays import Floats, Pixels
from natadv_core.choices import Resize
from natadv_core.errors import InputError
from natadv_core.models.graph import Graph
from natadv_core.models.labels import Classes
from natadv_core.models.outputs import (
    log_probabilities,
    output_kind,
    probe_images,
    probed_kind,
)
from natadv_core.models.preprocess import InputFormat, Preprocessor
from natadv_core.models.spec import Spec, make_spec

_SCREEN = 128  # images on which every recipe is tried; only the promising ones see the rest
_FINALISTS = 4
IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
_SCALINGS: tuple[dict[str, Any], ...] = (
    {"range": 1},
    {"range": 255},
    {"range": 1, "mean": 0.5, "std": 0.5},
    {"range": 1, "mean": 0.5},
    {"range": 1} | IMAGENET,
    {"range": 1, "mean": (0.3337, 0.3064, 0.3171), "std": (0.2672, 0.2564, 0.2629)},  # GTSRB
    {"range": 1, "mean": (0.4815, 0.4578, 0.4082), "std": (0.2686, 0.2613, 0.2758)},  # CLIP
    {"range": 255, "mean": (103.939, 116.779, 123.68)},  # Caffe
    {"range": 255, "mean": 128},
)
_FREE_SIZES = (32, 48, 64, 96, 128, 224)


@dataclass(frozen=True)
class RecipeScore:
    """How well a model reads the images under one recipe."""

    spec: Spec
    correct: int
    loss: float
    """Mean cross-entropy. It settles ties: the trained recipe tends to be the surest."""

    @property
    def oddness(self) -> tuple[int, bool]:
        """Of its scaling and framing. Loss cannot judge that: larger inputs inflate confidence."""
        scaling = {key: getattr(self.spec, key) for key in ("range", "mean", "std")}
        given = {key: value for key, value in scaling.items() if value is not None}
        return _SCALINGS.index(given) if given in _SCALINGS else 0, self.spec.crop is not None


@dataclass(frozen=True)
class BestRecipe:
    """What the search for a spec found."""

    best: RecipeScore
    rivals: list[RecipeScore]
    """Other recipes that these images cannot tell from the best."""
    total: int


def find_spec(
    graph: Graph,
    images: Sequence[Pixels],
    labels: Sequence[str],
    known: Mapping[str, Any],
    stated: Spec | None,
    spread: Callable[[Callable[[Spec], RecipeScore], Iterable[Spec]], Iterable[RecipeScore]] = map,
) -> BestRecipe:
    """`known` fixes keys of the spec. `spread` is a map, which may be a parallel one.

    What the model has `stated` of itself stands, unless another recipe is clearly better.
    """
    recipes = _recipes(graph.form, known)
    labelled = _LabelledImages(graph, images, labels, recipes[0])
    few = np.random.default_rng(0).permutation(len(images))[:_SCREEN].tolist()
    screened = _ranked(spread(lambda spec: labelled.trial(spec, few), recipes))
    near = [t.spec for t in screened if t.correct >= screened[0].correct - 0.1 * len(few)]
    methods = [known["resize"]] if "resize" in known else get_args(Resize)
    finalists = [replace(spec, resize=way) for spec in near[:_FINALISTS] for way in methods]
    best, *others = _ranked(
        spread(lambda spec: labelled.trial(spec, range(len(images))), finalists)
    )
    slack = max(1, 0.005 * len(images))
    if (
        stated
        and (own := labelled.trial(stated, range(len(images)))).correct >= best.correct - slack
    ):
        best, others = own, [trial for trial in (best, *others) if trial.spec != own.spec]
    _require_fit(best, len(images), labelled.truths)
    if best.spec.output == "probabilities" and "output" not in known:  # on these images, at least
        prepare = Preprocessor(best.spec, graph.form)
        kind = probed_kind(graph.scores, prepare.tensor([*map(prepare.shrink, probe_images())]))
        best = RecipeScore(replace(best.spec, output=kind), best.correct, best.loss)
    return BestRecipe(best, [t for t in others if t.correct >= best.correct - slack], len(images))


def _ranked(trials: Iterable[RecipeScore]) -> list[RecipeScore]:
    return sorted(trials, key=lambda trial: (-trial.correct, trial.oddness, trial.loss))


def _recipes(form: InputFormat, known: Mapping[str, Any]) -> list[Spec]:
    """Every usual choice of channels, scaling and framing that the graph can take."""
    framings: list[dict[str, Any]] = [{}]
    if not known.keys() & {"size", "crop"}:
        height, width = form.size
        if height is None or width is None:
            framings = [{"size": side} for side in _FREE_SIZES]
        elif height == width:
            framings.append({"size": math.ceil(height / 0.875), "crop": height})
    scalings = [{"range": 1}, {"range": 255}] if known.keys() & {"mean", "std"} else _SCALINGS
    guesses = (
        {"channels": channels, "resize": "cv2-area"} | scaling | framing
        for channels, scaling, framing in itertools.product(
            ("rgb", "bgr", "gray"), scalings, framings
        )
    )
    return usable_recipes(guesses, known, lambda spec: Preprocessor(spec, form))


def usable_recipes(
    guesses: Iterable[dict[str, Any]], known: Mapping[str, Any], build: Callable[[Spec], object]
) -> list[Spec]:
    """The distinct specs that `build` accepts. If there are none, its first error is raised."""
    recipes, problem = [], None
    for spec in dict.fromkeys(make_spec(guess | dict(known), "the flags") for guess in guesses):
        try:
            build(spec)
            recipes.append(spec)
        except InputError as error:
            problem = problem or error
    if problem and not recipes:
        raise problem
    return recipes


class _LabelledImages:
    def __init__(
        self, graph: Graph, images: Sequence[Pixels], labels: Sequence[str], spec: Spec
    ) -> None:
        self._graph, self._images = graph, images
        classes = Classes(self._scores(spec, [0]).shape[1], spec.labels)
        self.truths = np.array([classes.index(label) for label in labels])

    def _scores(self, spec: Spec, chosen: Sequence[int]) -> Floats:
        prepare = Preprocessor(spec, self._graph.form)
        parts = (chosen[start : start + 32] for start in range(0, len(chosen), 32))
        tensors = (prepare.tensor([prepare.shrink(self._images[i]) for i in p]) for p in parts)
        return np.concatenate([self._graph.scores(tensor) for tensor in tensors])

    def trial(self, spec: Spec, chosen: Sequence[int]) -> RecipeScore:
        scores, truths = self._scores(spec, chosen), self.truths[chosen]
        if not np.isfinite(scores.max(axis=1)).all():
            return RecipeScore(spec, 0, math.inf)
        kind = spec.output or output_kind(scores)
        of_truth = log_probabilities(scores, kind)[np.arange(len(truths)), truths]
        correct = int((scores.argmax(axis=1) == truths).sum())
        return RecipeScore(replace(spec, output=kind), correct, float(-of_truth.mean()))


def _require_fit(best: RecipeScore, total: int, truths: Floats) -> None:
    """A recipe has to get halfway from always guessing the commonest class to perfect."""
    commonest = int(np.bincount(truths).max())
    if commonest == total:
        raise InputError("all the images have one class, which proves nothing; add other classes")
    if best.correct < (commonest + total) / 2:
        raise InputError(
            f"no preprocessing fits: the best reads {best.correct} of {total} images. Check the "
            "labels and their order, or give what you know (`mean=`, `std=`, `size=`, `crop=`)"
        )
