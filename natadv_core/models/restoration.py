"""A generator in the clean direction (the wear paper's section V-H)."""

import cv2
import numpy as np

from natadv_core.arrays import Pixels
from natadv_core.data.sign_image import Patch, SignImage
from natadv_core.imaging.resize import shrink
from natadv_core.models.stargan import StarGanSign
from natadv_core.models.wear_generator import WearGenerator


def restore(generator: WearGenerator, sign: SignImage) -> Pixels:
    """The photo with the sign's wear taken off. Pixels outside the mask stay as they are."""
    if generator.arch == "layers":
        return sign.with_patch(_transformed(generator, sign))
    mapping = generator.part("mapping")
    noise = np.zeros((1, mapping.inputs[0].shape[1] or 0), np.float32)
    (clean,) = mapping.run({"noise": noise}, ["clean_style"])
    return sign.with_patch(StarGanSign(generator, sign).patch(sign, clean[0], 1))


def _transformed(generator: WearGenerator, sign: SignImage) -> Patch:
    """The restorer gives each channel's change as weights on red, green, blue and 1."""
    transform, planes = generator.read("restorer", sign), cv2.split(sign.face)
    channels = []
    for plane, (*weights, constant) in zip(planes, np.split(transform, 3), strict=True):
        change = shrink(127.5 * (constant - sum(weights)), sign.size[::-1])  # from -1..1 to 0..255
        for weight, source in zip(weights, planes, strict=True):
            change += shrink(weight, sign.size[::-1]) * source
        channels.append(cv2.add(plane, change, dtype=cv2.CV_8U))
    return Patch(sign.box[0].start, sign.box[1].start, cv2.merge(channels))
