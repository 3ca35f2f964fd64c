"""One sign at rising strengths of the same perturbation, side by side."""

from dataclasses import replace

import numpy as np

from natadv_core.attacks.attack import AttackResult
from natadv_core.attacks.random_draw import Draw, random_draw
from natadv_core.data.sample import Sample
from natadv_core.imaging.codecs import flattened
from natadv_core.imaging.resize import shrink
from natadv_core.legibility.measure import Legibility

_LARGEST = 512


def sweep(result: AttackResult | Draw, frames: int) -> Sample:
    """A strip, whose record lists each frame's alpha. It is no sign, so it has no mask."""
    instance, parameters = result.instance, result.parameters
    if parameters is None:  # the search tried nothing
        parameters = random_draw(replace(instance, legibility=Legibility(None))).parameters
    scale = _LARGEST / max(instance.sign.mask.shape)
    renderer = instance.renderer if scale >= 1 else instance.renderer.scaled(scale)
    shares = np.linspace(0, 1, frames).tolist()
    rows = np.array([instance.space.weaken(parameters, share) for share in shares])
    whole = instance.sign.pixels.shape == instance.sample.pixels.shape
    alpha = (instance.sample if whole else instance.sample.cropped()).alpha
    alpha = None if alpha is None else shrink(alpha, renderer.sign.mask.shape[::-1])
    images = [flattened(image, alpha) for image in renderer.render(rows)]
    record = {key: value for key, value in instance.sample.record.items() if key != "box"}
    strip = Sample(renderer.sign.pixels, record).repainted(np.hstack(images))
    alphas = [round(instance.space.strength(row), 4) for row in rows]
    variant = {} if instance.variant is None else {"variant": instance.variant}
    return strip.with_fields(variant | {"sweep": {"alphas": alphas, "seed": instance.seed}})
