"""Perturbing all the signs of a frame at once, as for a detector's training set."""

from dataclasses import replace

from natadv_core.attacks.random_draw import random_draw
from natadv_core.attacks.runner import Runner
from natadv_core.attacks.selection import sign_in
from natadv_core.data.sample import Record, Sample
from natadv_core.errors import InputError
from natadv_core.perturbations.registry import REGISTRY


def all_signs(runner: Runner, frame: Sample, variant: int | None) -> Sample:
    """The frame's record lists its `annotations`. Each sign among them gets its `attack`.

    A search for one sign sees the earlier ones as they have become.
    """
    if not isinstance(objects := frame.record.get("annotations"), list):
        raise InputError("it has no annotations; give a data set, or a detector as the model")
    if REGISTRY[runner.perturbation.name].whole_image:
        return random_draw(replace(runner.instance(frame), variant=variant), runner.least).result()
    pixels, annotations = frame.pixels, []
    for own in objects:
        if "left_out" not in own:
            instance = runner.instance(sign_in(Sample(pixels), own).forgetting_original())
            result = runner.run(replace(instance, variant=variant)).result()
            pixels, own = result.pixels, own | {"attack": result.record["attack"]}
        annotations.append(own)
    numbered: Record = {} if variant is None else {"variant": variant}
    changed = frame.remembering_original().repainted(pixels)
    return changed.with_fields(numbered | {"annotations": annotations})
