"""What a model's scores are, and turning each kind into log-probabilities."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from natadv_core.arrays import Floats, Mask, Pixels
from natadv_core.choices import Output
from natadv_core.errors import InputError

_LEAST_PROBABILITY = 1e-46  # under float32's smallest, so that zero ranks below all others
_SLACK = 5e-3  # for float16


def probe_images() -> list[Pixels]:
    """Fixed images that show how a model behaves, whatever the user's are. The first is noise."""
    noise = (np.arange(32 * 32 * 3) ** 2 % 251).astype(np.uint8).reshape(32, 32, 3)
    colours = [(0, 0, 0), (255, 255, 255), (255, 0, 0), (0, 255, 0), (0, 0, 255)]
    return [noise, *(np.full_like(noise, colour) for colour in colours)]


def from_0_to_1(scores: Floats) -> Mask:
    """Per row. Sums would tell nothing: a sigmoid's, or a rounded softmax's, are not 1."""
    return np.asarray((scores.min(axis=1) >= 0) & (scores.max(axis=1) <= 1 + _SLACK))


def output_kind(scores: Floats) -> Output:
    if from_0_to_1(scores).all():
        return "probabilities"
    if scores.max() <= 0 and np.allclose(np.exp(scores).sum(axis=1), 1, atol=_SLACK):
        return "log-probabilities"
    return "logits"


def probed_kind(run: Callable[[NDArray[Any]], Floats], probes: NDArray[Any]) -> Output:
    """From the probe images' tensor. Logits leave 0 to 1 on inputs out of range, if not before."""
    scores = run(
        np.concatenate([probes, 50 * probes[:1], -50 * probes[:1]])
        if probes.dtype.kind == "f"
        else probes
    )
    return output_kind(np.nan_to_num(scores))


def require_usable(scores: Floats, kind: Output | None, origin: object) -> None:
    if not np.isfinite(scores.max(axis=1)).all():
        raise InputError(
            f"{origin} gave NaN or infinite scores; check its range, mean and std, and its weights"
        )
    if kind == "probabilities" and scores.min() < -1e-4:
        raise InputError(f"{origin} gave negative probabilities; set its output to logits")


def require_repeatable(first: Floats, second: Floats, origin: object) -> None:
    """Both are scores of the same image."""
    if first.shape != second.shape or not np.allclose(
        first, second, rtol=1e-4, atol=1e-4, equal_nan=True
    ):
        raise InputError(
            f"{origin} gives other scores each time for the same image, so no verdict would "
            "hold; export it in evaluation mode, without dropout or other random steps"
        )


def log_probabilities(scores: Floats, kind: Output) -> Floats:
    if kind == "probabilities":
        scores = np.log(np.maximum(scores, _LEAST_PROBABILITY))
    shifted = scores - scores.max(axis=1, keepdims=True)
    shifted[shifted < -1e30] = np.log(_LEAST_PROBABILITY)  # a log of zero, or a masked class
    result: Floats = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return result


def is_saturated(scores: Floats) -> bool:
    """Whether every class but one had a probability of exactly 0, in a row of log-probabilities."""
    return bool(abs(np.sort(scores)[-2] - np.log(_LEAST_PROBABILITY)) < 0.5)
