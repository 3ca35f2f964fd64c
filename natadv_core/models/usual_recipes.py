"""The recipes for preprocessing that training code has, and how usual each is."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from natadv_core.errors import InputError, RunError, is_out_of_memory
from natadv_core.models.author_recipes import IMAGENET, Fields
from natadv_core.models.graph import Graph
from natadv_core.models.spec import Spec, make_spec

USUAL_SCALINGS: tuple[Fields, ...] = (
    {"range": 1},
    {"range": 255},
    {"range": 1, "mean": 0.5, "std": 0.5},
    {"range": 1} | IMAGENET,
)
_SCALINGS = (
    *USUAL_SCALINGS,
    {"range": 1, "mean": 0.5},
    {"range": 1, "mean": (0.3337, 0.3064, 0.3171), "std": (0.2672, 0.2564, 0.2629)},  # GTSRB
    {"range": 1, "mean": (0.4815, 0.4578, 0.4082), "std": (0.2686, 0.2613, 0.2758)},  # CLIP
    {"range": 255, "mean": (103.939, 116.779, 123.68)},  # Caffe
    {"range": 255, "mean": 128},
)
_EQUALISINGS: tuple[Fields, ...] = (
    {"equalize": "histogram"},
    {"equalize": "clahe"},
    {"equalize": "clahe", "tiles": 4},
    {"equalize": "clahe", "clip_limit": 40},  # OpenCV's default
)
_RESIZES_BY_RARITY = (
    ("cv2-linear", "pil-bilinear"),  # the defaults of OpenCV and torchvision
    ("pil-bicubic", "pil-nearest", "cv2-area"),  # those of Pillow and Keras, and OpenCV's advice
    ("cv2-cubic", "cv2-nearest"),
    ("pil-lanczos", "cv2-lanczos", "pil-box"),
)
USUAL_RESIZES = (*_RESIZES_BY_RARITY[0], *_RESIZES_BY_RARITY[1])


def rarity(spec: Spec) -> int:
    """0 for the recipes that most training code has."""
    rare = [scaling_rank(spec) >= len(USUAL_SCALINGS), spec.crop, spec.equalize]
    resize = next(n for n, ways in enumerate(_RESIZES_BY_RARITY) if spec.resize in ways)
    return 2 * sum(map(bool, rare)) + resize


def scaling_rank(spec: Spec) -> int:
    """0 for the most usual scaling, and for one that the user gave."""
    scaling = {key: getattr(spec, key) for key in ("range", "mean", "std")}
    given = {key: value for key, value in scaling.items() if value is not None}
    return _SCALINGS.index(given) if given in _SCALINGS else 0


def classifier_recipes(graph: Graph, known: Mapping[str, Any], stated: Spec | None) -> list[Spec]:
    """Every usual choice of channels, scaling, framing and equalising. `known` overrides them."""
    framings = [{}] if known.keys() & {"size", "crop"} else _framings(graph, stated)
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
    return [make_spec(guess | dict(known), "the flags") for guess in guesses]


def _framings(graph: Graph, stated: Spec | None) -> list[Fields]:
    height, width = graph.form.size
    if height and width:
        return [{}, {"size": math.ceil(height / 0.875), "crop": height}][: 1 + (height == width)]
    if stated and stated.size:
        return [{"size": stated.size, "crop": stated.crop}, {"size": stated.crop or stated.size}]
    return [{"size": side} for side in graph.running_sides()] or [{}]


def runnable(specs: Iterable[Spec], run: Callable[[Spec], object]) -> list[Spec]:
    """The distinct specs on which `run` does not fail. If there are none, the first failure."""
    recipes, problem = [], None
    for spec in dict.fromkeys(specs):
        try:
            run(spec)
            recipes.append(spec)
        except (InputError, RunError) as error:
            if is_out_of_memory(error):
                raise
            problem = problem or error
    if problem and not recipes:
        raise problem
    return recipes
