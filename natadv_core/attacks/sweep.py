"""One sign at rising strengths of the same perturbation, side by side."""

import numpy as np

from natadv_core.arrays import Floats
from natadv_core.attacks.stage import Subject
from natadv_core.perturbations.scene import shrink
from natadv_core.sample import Sample
from natadv_core.streams.images import flattened

_LARGEST = 512


def sweep(subject: Subject, parameters: Floats, frames: int) -> Sample:
    """A strip, whose record lists each frame's alpha. It is no sign, so it has no mask."""
    scale = _LARGEST / max(subject.scene.mask.shape)
    stage = subject.stage if scale >= 1 else subject.stage.scaled(scale)
    shares = np.linspace(0, 1, frames).tolist()
    rows = np.array([subject.moves.weaken(parameters, share) for share in shares])
    alpha = subject.sample.alpha
    alpha = None if alpha is None else shrink(alpha, stage.scene.mask.shape[::-1])
    images = [flattened(image, alpha) for image in stage.render(rows)]
    strip = Sample(stage.scene.pixels, subject.sample.record).repainted(np.hstack(images))
    alphas = [round(subject.moves.strength(row), 4) for row in rows]
    variant = {} if subject.variant is None else {"variant": subject.variant}
    return strip.with_fields(variant | {"sweep": {"alphas": alphas, "seed": subject.seed}})
