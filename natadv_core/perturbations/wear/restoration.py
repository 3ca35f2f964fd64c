"""A generator in the clean direction (the wear paper's section V-H)."""

import cv2
import numpy as np

from natadv_core.arrays import Pixels
from natadv_core.perturbations.scene import Patch, Scene, shrink
from natadv_core.perturbations.wear.generator import WearGenerator
from natadv_core.perturbations.wear.repainting import Canvas, Repainter


def restore(generator: WearGenerator, scene: Scene) -> Pixels:
    """The photo with the sign's wear taken off. Pixels outside the mask stay as they are."""
    if generator.arch == "layers":
        return scene.with_patch(_transformed(generator, scene))
    mapping = generator.part("mapping")
    noise = np.zeros((1, mapping.inputs[0].shape[1] or 0), np.float32)
    (clean,) = mapping.run({"noise": noise}, ["clean_style"])
    (patch,) = Repainter(Canvas(generator, scene), scene).paint(np.insert(clean, 0, 1, axis=1))
    return scene.with_patch(patch)


def _transformed(generator: WearGenerator, scene: Scene) -> Patch:
    """The restorer gives each channel's change as weights on red, green, blue and 1."""
    transform, planes = generator.read("restorer", scene), cv2.split(scene.face)
    channels = []
    for plane, (*weights, constant) in zip(planes, np.split(transform, 3), strict=True):
        change = shrink(127.5 * (constant - sum(weights)), scene.size[::-1])  # from -1..1 to 0..255
        for weight, source in zip(weights, planes, strict=True):
            change += shrink(weight, scene.size[::-1]) * source
        channels.append(cv2.add(plane, change, dtype=cv2.CV_8U))
    return Patch(scene.box[0].start, scene.box[1].start, cv2.merge(channels))
