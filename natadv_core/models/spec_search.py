"""Finding a model's preprocessing and class order, by trying the usual ones on labelled images.

Among a hundred recipes, some wrong one reads an image or two more than the true one by chance. So
the most usual recipe is taken, unless another is significantly better.
"""

import itertools
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias, get_args

import numpy as np
from msgspec.structs import replace

from natadv_core.arrays import Floats, Mask, Pixels
from natadv_core.choices import Output, Resize
from natadv_core.errors import InputError, RunError, is_out_of_memory
from natadv_core.models.class_orders import Order, orders_to_try
from natadv_core.models.graph import Graph
from natadv_core.models.outputs import (
    log_probabilities,
    output_kind,
    probe_images,
    probed_kind,
)
from natadv_core.models.preprocess import Preprocessor
from natadv_core.models.recipes import IMAGENET
from natadv_core.models.spec import Spec, make_spec

__all__ = ["IMAGENET", "SEARCHED", "BestRecipe", "RecipeScore", "find_spec", "usable_recipes"]

SEARCHED = (
    *("channels", "range", "mean", "std", "resize", "size", "crop", "fit", "boxes"),
    *("equalize", "clip_limit", "tiles"),
)
_SCREENS = (32, 128)  # images; after each, the recipes that are far behind drop out
_FINALISTS = 4
_SIGNIFICANT, _FAR = 1.96, 3  # standard deviations
_NAMED_RIVALS = 3
_USUAL_SCALINGS: tuple[dict[str, Any], ...] = (
    {"range": 1},
    {"range": 255},
    {"range": 1, "mean": 0.5, "std": 0.5},
    {"range": 1} | IMAGENET,
)
_SCALINGS = (
    *_USUAL_SCALINGS,
    {"range": 1, "mean": 0.5},
    {"range": 1, "mean": (0.3337, 0.3064, 0.3171), "std": (0.2672, 0.2564, 0.2629)},  # GTSRB
    {"range": 1, "mean": (0.4815, 0.4578, 0.4082), "std": (0.2686, 0.2613, 0.2758)},  # CLIP
    {"range": 255, "mean": (103.939, 116.779, 123.68)},  # Caffe
    {"range": 255, "mean": 128},
)
_EQUALISINGS: tuple[dict[str, Any], ...] = (
    {"equalize": "histogram"},
    {"equalize": "clahe"},
    {"equalize": "clahe", "tiles": 4},
    {"equalize": "clahe", "clip_limit": 40},  # OpenCV's default
)
# The defaults of OpenCV and torchvision; then those of Pillow and Keras, and OpenCV's advice.
_RESIZE_RARITY = {"cv2-linear": 0, "pil-bilinear": 0}
_RESIZE_RARITY |= {"pil-bicubic": 1, "pil-nearest": 1, "cv2-area": 1}


@dataclass(frozen=True)
class RecipeScore:
    """How well a model reads the images under one recipe."""

    spec: Spec
    correct: int
    loss: float
    """Mean cross-entropy. It settles ties: the trained recipe tends to be the surest."""
    right: Mask = field(default_factory=lambda: np.zeros(0, bool), compare=False)
    """For each image, whether it was read correctly."""

    def lead(self, other: "RecipeScore") -> float:
        """McNemar's z: only the images that just one of the two reads correctly count."""
        differing = int((self.right != other.right).sum())
        return (self.correct - other.correct) / math.sqrt(differing or 1)


@dataclass(frozen=True)
class BestRecipe:
    """What the search for a spec found."""

    best: RecipeScore
    rivals: list[RecipeScore]
    """Other recipes that these images cannot tell from the best."""
    total: int

    def differences(self) -> list[str]:
        """Each rival in words. One in channels or scaling matters more than another resize."""
        spec = self.best.spec
        rivals = sorted(self.rivals, key=lambda t: (t.spec.resize != spec.resize, -t.correct))
        return [f"{rival.correct} with {changes(spec, rival.spec)}" for rival in rivals]

    def doubt(self) -> str | None:
        """For the spec to keep."""
        if not (rivals := self.differences()):
            return None
        rest = len(rivals) - _NAMED_RIVALS
        return (
            f"it reads {self.best.correct} of {self.total} images, too few to rule out "
            + "; ".join(rivals[:_NAMED_RIVALS] + [f"and {rest} more"] * (rest > 0))
        )


Spread: TypeAlias = Callable[[Callable[[Spec], Any], Iterable[Spec]], Iterable[Any]]
"""A map, which may be a parallel one."""


def changes(spec: Spec, other: Spec) -> str:
    changed = ((k, getattr(other, k)) for k in SEARCHED if getattr(other, k) != getattr(spec, k))
    return ", ".join(f"no {key}" if to is None else f"{key} {to}" for key, to in changed)


def find_spec(
    graph: Graph,
    images: Sequence[Pixels],
    labels: Sequence[str],
    known: Mapping[str, Any],
    stated: Spec | None,
    spread: Spread = map,
    classes: Collection[str] = (),
) -> BestRecipe:
    """`known` fixes keys of the spec, but its labels are only the first order to be tried.

    What is `stated` of the model counts as the most usual recipe of all. `classes` are all the
    labels in the data, of which the images may be a part.
    """
    trials = _Trials(graph, images, spread)
    recipes = trials.runnable([*filter(None, [stated]), *_recipes(graph, known, stated)])
    orders = orders_to_try(trials.count, known.get("labels"), labels, {*classes, *labels})
    order = _best_order(trials, recipes, orders)
    _require_classes(order.truths)
    for count in _SCREENS:
        scores = trials.scores(recipes, order, count)
        top = max(scores, key=lambda score: score.correct)
        recipes = [own.spec for own in scores if top.lead(own) < _FAR or own.spec == stated]
    tops = sorted(scores, key=lambda score: -score.correct)[: _FINALISTS // 2]
    finalists = [*_plausible(scores, stated)[:_FINALISTS], *tops]
    methods = [known["resize"]] if "resize" in known else get_args(Resize)
    recipes = [replace(own.spec, resize=way) for own in finalists for way in methods]
    recipes += [own.spec for own in scores if len(images) <= count or own.spec == stated]
    best, *others = _plausible(trials.scores(recipes, order, len(images)), stated)
    _require_fit(best, len(images), order.truths)
    found = replace(best.spec, labels=order.names, output=trials.output(best.spec))
    rivals = [] if best.spec == stated else _rivals(best, others)
    return BestRecipe(RecipeScore(found, best.correct, best.loss), rivals, len(images))


def _plausible(scores: list[RecipeScore], stated: Spec | None) -> list[RecipeScore]:
    """Those that are not significantly behind the top score, the likeliest first."""

    def rank(own: RecipeScore) -> tuple[bool, int, int, int, float]:
        # Loss cannot choose between scalings, since larger inputs inflate confidence.
        return own.spec != stated, _rarity(own.spec), -own.correct, _scaling(own.spec), own.loss

    ranked = sorted(scores, key=rank)
    top = max(ranked, key=lambda score: score.correct)
    return [own for own in ranked if top.lead(own) < _SIGNIFICANT]


def _scaling(spec: Spec) -> int:
    scaling = {key: getattr(spec, key) for key in ("range", "mean", "std")}
    given = {key: value for key, value in scaling.items() if value is not None}
    return _SCALINGS.index(given) if given in _SCALINGS else 0


def _rarity(spec: Spec) -> int:
    """0 for the recipes that most training code has."""
    rare = [_scaling(spec) >= len(_USUAL_SCALINGS), spec.crop, spec.equalize]
    return 2 * sum(map(bool, rare)) + _RESIZE_RARITY.get(spec.resize, 2)


def _rivals(best: RecipeScore, others: list[RecipeScore]) -> list[RecipeScore]:
    """Each other recipe at its best resize. Another resize alone counts if it reads more."""
    rivals = dict[Spec, RecipeScore]()
    for own in sorted(others, key=lambda t: (-t.correct, t.spec.resize != best.spec.resize)):
        if best.lead(own) < _SIGNIFICANT:
            rivals.setdefault(replace(own.spec, resize=best.spec.resize), own)
    return [own for spec, own in rivals.items() if spec != best.spec or own.correct > best.correct]


def _best_order(trials: "_Trials", recipes: list[Spec], orders: list[Order]) -> Order:
    """The first, unless another is significantly better, each under its best recipe."""
    tops = [
        max(trials.scores(recipes, order, _SCREENS[0]), key=lambda score: score.correct)
        for order in orders
    ]
    best = max(tops, key=lambda score: score.correct)
    return next(o for o, own in zip(orders, tops, strict=True) if best.lead(own) < _SIGNIFICANT)


def _recipes(graph: Graph, known: Mapping[str, Any], stated: Spec | None) -> list[Spec]:
    """Every usual choice of channels, scaling and framing that the graph's input allows."""
    framings: list[dict[str, Any]] = [{}]
    if not known.keys() & {"size", "crop"}:
        height, width = graph.form.size
        if None in (height, width) and stated and stated.size:
            framings = [{"size": stated.size, "crop": stated.crop}]
            framings.append({"size": stated.crop or stated.size})
        elif height is None or width is None:
            framings = [{"size": side} for side in graph.running_sides()] or framings
        elif height == width:
            framings.append({"size": math.ceil(height / 0.875), "crop": height})
    scalings = _SCALINGS[:2] if known.keys() & {"mean", "std"} else _SCALINGS
    plain = itertools.product(("rgb", "bgr", "gray"), scalings, framings, [dict[str, Any]()])
    equalised = itertools.product(
        ("gray", "rgb"),
        [own for own in scalings if not isinstance(own.get("mean"), tuple)][:4],
        [own for own in framings if not own.get("crop")],
        _EQUALISINGS,
    )
    guesses = (
        {"channels": channels, "resize": "pil-bilinear"} | scaling | framing | equalising
        for channels, scaling, framing, equalising in itertools.chain(plain, equalised)
    )
    return usable_recipes(guesses, known, lambda spec: Preprocessor(spec, graph.form))


def usable_recipes(
    guesses: Iterable[dict[str, Any]], known: Mapping[str, Any], build: Callable[[Spec], object]
) -> list[Spec]:
    """The distinct specs that `build` accepts. If there are none, its first error is raised."""
    return _accepted((make_spec(guess | dict(known), "the flags") for guess in guesses), build)


def _accepted(specs: Iterable[Spec], build: Callable[[Spec], object]) -> list[Spec]:
    recipes, problem = [], None
    for spec in dict.fromkeys(specs):
        try:
            build(spec)
            recipes.append(spec)
        except (InputError, RunError) as error:
            if is_out_of_memory(error):
                raise
            problem = problem or error
    if problem and not recipes:
        raise problem
    return recipes


class _Trials:
    """The model's scores under each recipe. No image is scored twice under the same one."""

    def __init__(self, graph: Graph, images: Sequence[Pixels], spread: Spread) -> None:
        self._graph, self._images, self._spread = graph, images, spread
        self._shuffled = np.random.default_rng(0).permutation(len(images))
        self._scores = dict[Spec, Floats]()

    def runnable(self, recipes: Iterable[Spec]) -> list[Spec]:
        return _accepted(recipes, partial(self._first, 1))

    @property
    def count(self) -> int:
        """Of the model's classes."""
        return int(next(iter(self._scores.values())).shape[1])

    def scores(self, recipes: Iterable[Spec], order: Order, count: int) -> list[RecipeScore]:
        """On the same `count` images, drawn at random."""
        truths, distinct = order.truths[self._shuffled[:count]], list(dict.fromkeys(recipes))
        outputs = self._spread(partial(self._first, len(truths)), distinct)
        return [_judged(*pair, truths) for pair in zip(distinct, outputs, strict=True)]

    def output(self, spec: Spec) -> Output:
        """The kind of the scores. Those that lie from 0 to 1 may do so on these images alone."""
        kind = spec.output or output_kind(self._scores[spec])
        if spec.output or kind != "probabilities":
            return kind
        prepare = Preprocessor(spec, self._graph.form)
        probes = prepare.tensor([*map(prepare.shrink, probe_images())])
        return probed_kind(self._graph.scores, probes)

    def _first(self, count: int, spec: Spec) -> Floats:
        prepare = Preprocessor(spec, self._graph.form)
        parts = [self._scores[spec]] if spec in self._scores else []
        for start in range(sum(map(len, parts)), count, 32):
            chosen = self._shuffled[start : min(start + 32, count)]
            tensor = prepare.tensor([prepare.shrink(self._images[i]) for i in chosen])
            parts.append(self._graph.scores(tensor))
        self._scores[spec] = np.concatenate(parts)
        return self._scores[spec][:count]


def _judged(spec: Spec, scores: Floats, truths: Floats) -> RecipeScore:
    if not np.isfinite(scores.max(axis=1)).all():
        return RecipeScore(spec, 0, math.inf, np.zeros(len(truths), bool))
    kind, right = spec.output or output_kind(scores), scores.argmax(axis=1) == truths
    of_truth = log_probabilities(scores, kind)[np.arange(len(truths)), truths]
    return RecipeScore(spec, int(right.sum()), float(-of_truth.mean()), right)


def _require_classes(truths: Floats) -> None:
    if len(set(truths.tolist())) == 1:
        raise InputError("all the images have one class, which proves nothing; add other classes")


def _require_fit(best: RecipeScore, total: int, truths: Floats) -> None:
    """A recipe has to get halfway from always guessing the commonest class to perfect."""
    if best.correct < (int(np.bincount(truths).max()) + total) / 2:
        raise InputError(
            f"no preprocessing fits: the best reads {best.correct} of {total} images. Give what "
            "you know: the classes in order (`labels=`), `mean=`, `std=`, `size=` or `crop=`"
        )
