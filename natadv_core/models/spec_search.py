"""Finding a model's preprocessing and class order, by trying the usual ones on labelled images.

Among a hundred recipes, some wrong one reads an image or two more than the true one by chance. So
the most usual recipe is taken, unless another is significantly better.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, get_args

import numpy as np
from msgspec.structs import replace

from natadv_core.arrays import Floats, Pixels
from natadv_core.choices import Output, Resize
from natadv_core.errors import InputError, RunError
from natadv_core.models.class_orders import Order, orders_to_try
from natadv_core.models.graph import Graph
from natadv_core.models.outputs import log_probabilities, output_kind, probe_images, probed_kind
from natadv_core.models.preprocess import Preprocessor
from natadv_core.models.recipe_scores import SIGNIFICANT, BestRecipe, RecipeMap, RecipeScore
from natadv_core.models.spec import Spec
from natadv_core.models.usual_recipes import (
    USUAL_RESIZES,
    classifier_recipes,
    rarity,
    runnable,
    scaling_rank,
)

_SCREENS = (32, 128)  # images; after each, the recipes that are far behind drop out
_FAR = 3  # standard deviations
_FINALISTS = 4


def find_spec(
    graph: Graph,
    images: Sequence[Pixels],
    labels: Sequence[str],
    known: Mapping[str, Any],
    stated: Spec | None,
    each: RecipeMap = map,
    classes: Collection[str] = (),
) -> BestRecipe:
    """`known` fixes keys of the spec, but its labels are only the first order to be tried.

    What is `stated` of the model counts as the most usual recipe of all. `classes` are all the
    labels in the data, of which the images may be a part.
    """
    trials = _Trials(graph, images, each)

    def best_of(candidates: list[Spec], resizes: Sequence[Resize]) -> BestRecipe:
        recipes = trials.runnable(candidates)
        orders = orders_to_try(trials.count, known.get("labels"), labels, {*classes, *labels})
        order = _best_order(trials, recipes, orders)
        _require_classes(order.truths)
        best, *others = _plausible(_final_scores(trials, recipes, order, resizes, stated), stated)
        _require_fit(best, order.truths)
        found = replace(best.spec, labels=order.names, output=trials.output(best.spec))
        rivals = [] if best.spec == stated else _rivals(best, others)
        return BestRecipe(RecipeScore(found, best.right, best.loss), rivals)

    with suppress(InputError, RunError):  # the whole search meets the same fault, and names it
        if stated and (alone := best_of([stated], [])).best.unbeatable:
            return alone
    resizes = [known["resize"]] if "resize" in known else get_args(Resize)
    return best_of([*filter(None, [stated]), *classifier_recipes(graph, known, stated)], resizes)


def _final_scores(
    trials: _Trials,
    recipes: list[Spec],
    order: Order,
    resizes: Sequence[Resize],
    stated: Spec | None,
) -> list[RecipeScore]:
    """On all images: the few recipes that did best on some of them, each with every resize."""
    for count in _SCREENS:
        scores = trials.scores(recipes, order, count)
        top = max(scores, key=lambda score: score.correct)
        recipes = [own.spec for own in scores if top.lead(own) < _FAR or own.spec == stated]
    tops = sorted(scores, key=lambda score: -score.correct)[: _FINALISTS // 2]
    finalists = [*_plausible(scores, stated)[:_FINALISTS], *tops]
    total = len(order.truths)
    recipes = [replace(own.spec, resize=way) for own in finalists for way in resizes]
    recipes += [own.spec for own in scores if total <= count or own.spec == stated]
    return trials.scores(recipes, order, total)


def _plausible(scores: list[RecipeScore], stated: Spec | None) -> list[RecipeScore]:
    """Those that are not significantly behind the top score, the likeliest first."""

    def rank(own: RecipeScore) -> tuple[bool, int, int, int, float]:
        # Loss cannot choose between scalings, since larger inputs inflate confidence.
        return own.spec != stated, rarity(own.spec), -own.correct, scaling_rank(own.spec), own.loss

    # Resizes differ so little, and are so many, that a rare one often leads a little by chance.
    ranked = sorted(scores, key=rank)
    top = max(ranked, key=lambda score: score.correct)
    usual = [own for own in ranked if own.spec.resize in USUAL_RESIZES]
    usual_top = max(usual or ranked, key=lambda score: score.correct)
    return [own for own in ranked if top.lead(own) < _FAR and usual_top.lead(own) < SIGNIFICANT]


def _rivals(best: RecipeScore, others: list[RecipeScore]) -> list[RecipeScore]:
    """Each other recipe at its best resize, unless it is rarer and reads fewer images.

    Another resize alone counts only if it reads more.
    """
    rivals = dict[Spec, RecipeScore]()
    for own in sorted(others, key=lambda t: (-t.correct, t.spec.resize != best.spec.resize)):
        recipe = replace(own.spec, resize=best.spec.resize)
        unlikely = rarity(recipe) > rarity(best.spec) and own.correct < best.correct
        if best.lead(own) < SIGNIFICANT and not unlikely:
            rivals.setdefault(recipe, own)
    return [own for spec, own in rivals.items() if spec != best.spec or own.correct > best.correct]


def _best_order(trials: _Trials, recipes: list[Spec], orders: list[Order]) -> Order:
    """The first, unless another is significantly better, each under its best recipe."""
    tops = [
        max(trials.scores(recipes, order, _SCREENS[0]), key=lambda score: score.correct)
        for order in orders
    ]
    best = max(tops, key=lambda score: score.correct)
    return next(o for o, own in zip(orders, tops, strict=True) if best.lead(own) < SIGNIFICANT)


class _Trials:
    """The model's scores under each recipe. No image is scored twice under the same one."""

    def __init__(self, graph: Graph, images: Sequence[Pixels], each: RecipeMap) -> None:
        self._graph, self._images, self._each = graph, images, each
        self._shuffled = np.random.default_rng(0).permutation(len(images))
        self._scores = dict[Spec, Floats]()

    def runnable(self, recipes: Iterable[Spec]) -> list[Spec]:
        return runnable(recipes, partial(self._first, 1))

    @property
    def count(self) -> int:
        """Of the model's classes."""
        return int(next(iter(self._scores.values())).shape[1])

    def scores(self, recipes: Iterable[Spec], order: Order, count: int) -> list[RecipeScore]:
        """On the same `count` images, drawn at random."""
        truths, distinct = order.truths[self._shuffled[:count]], list(dict.fromkeys(recipes))
        outputs = self._each(partial(self._first, len(truths)), distinct)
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
            chosen = self._shuffled[start : min(start + 32, count)].tolist()
            tensor = prepare.tensor([prepare.shrink(self._images[i]) for i in chosen])
            parts.append(self._graph.scores(tensor))
        self._scores[spec] = np.concatenate(parts)
        return self._scores[spec][:count]


def _judged(spec: Spec, scores: Floats, truths: Floats) -> RecipeScore:
    if not np.isfinite(scores.max(axis=1)).all():
        return RecipeScore(spec, np.zeros(len(truths), bool), math.inf)
    kind, right = spec.output or output_kind(scores), scores.argmax(axis=1) == truths
    of_truth = log_probabilities(scores, kind)[np.arange(len(truths)), truths]
    return RecipeScore(spec, right, float(-of_truth.mean()))


def _require_classes(truths: Floats) -> None:
    if len(set(truths.tolist())) == 1:
        raise InputError("all the images have one class, which proves nothing; add other classes")


def _require_fit(best: RecipeScore, truths: Floats) -> None:
    """A recipe has to get halfway from always guessing the commonest class to perfect."""
    total = len(truths)
    if best.correct < (int(np.bincount(truths).max()) + total) / 2:
        raise InputError(
            f"no preprocessing fits: the best reads {best.correct} of {total} images. Give what "
            "you know: the classes in order (`labels=`), `mean=`, `std=`, `size=` or `crop=`"
        )
