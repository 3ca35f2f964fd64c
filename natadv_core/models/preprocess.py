"""Pixels to a model's input tensor: one path for clean and attacked images alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from natadv_core.arrays import Floats, Pixels
from natadv_core.choices import Layout, Resize
from natadv_core.errors import InputError
from natadv_core.models.spec import Spec
from natadv_core.runtime.session import Port

_CV2 = {
    "cv2-linear": cv2.INTER_LINEAR,
    "cv2-area": cv2.INTER_AREA,
    "cv2-cubic": cv2.INTER_CUBIC,
    "cv2-nearest": cv2.INTER_NEAREST,
    "cv2-lanczos": cv2.INTER_LANCZOS4,
}
_PIL = {
    "pil-bilinear": Image.Resampling.BILINEAR,
    "pil-bicubic": Image.Resampling.BICUBIC,
    "pil-nearest": Image.Resampling.NEAREST,
    "pil-lanczos": Image.Resampling.LANCZOS,
    "pil-box": Image.Resampling.BOX,
}
_DTYPES = {
    "tensor(float)": "float32",
    "tensor(float16)": "float16",
    "tensor(double)": "float64",
    "tensor(uint8)": "uint8",
    "tensor(int8)": "int8",
}
_INTEGERS = ("uint8", "int8")
_CLIP_LIMIT, _TILES = 2.0, 8


def resize(pixels: Pixels, size: tuple[int, int], method: Resize) -> Pixels:
    """`size` is height, then width."""
    if method in _CV2:
        return cv2.resize(pixels, size[::-1], interpolation=_CV2[method])
    return np.asarray(Image.fromarray(pixels).resize(size[::-1], _PIL[method]))


@dataclass(frozen=True)
class InputFormat:
    """What the graph says of its image input. Free axes are None."""

    layout: Layout
    dtype: str
    batch: int | None
    channels: int | None
    size: tuple[int | None, int | None]
    quantisation: tuple[float, int] | None = None
    """The scale and the zero point of an 8-bit input, if the graph has them."""

    @property
    def is_integer(self) -> bool:
        return self.dtype in _INTEGERS

    @classmethod
    def read(cls, inputs: Sequence[Port], layout: Layout | None) -> InputFormat:
        if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].type not in _DTYPES:
            found = ", ".join(f"{port.name}: {port.type} {list(port.shape)}" for port in inputs)
            raise InputError(
                f"it takes {found or 'no input'}; export it with one float or 8-bit input "
                "that holds a batch of images"
            )
        batch, first, second, third = inputs[0].shape
        if (layout := layout or shown_layout(inputs[0])) is None:
            raise InputError("its input does not show where the channels are; pass `layout=`")
        dtype = _DTYPES[inputs[0].type]
        if layout == "nchw":
            return cls("nchw", dtype, batch, first, (second, third))
        return cls("nhwc", dtype, batch, third, (first, second))


def shown_layout(port: Port) -> Layout | None:
    """By the lengths of the second and the last axis, or else by their names."""
    names = [axis.casefold() for axis in port.axes] or [""] * len(port.shape)
    clues = (
        [length in (1, 3) for length in port.shape],
        [length is None for length in port.shape],
        [name == "c" or "chan" in name for name in names],
        [name not in ("h", "w", "height", "width") for name in names],
    )
    for channels in clues if len(port.shape) == 4 else ():
        if channels[1] != channels[3]:
            return "nchw" if channels[1] else "nhwc"
    return None


class Preprocessor:
    """Two steps, so that a search can shrink each candidate and hold only small ones."""

    def __init__(self, spec: Spec, form: InputFormat) -> None:
        self._spec, self._form = spec, form
        count = 1 if spec.channels == "gray" else 3
        if form.channels not in (None, count):
            raise InputError(f"it takes {form.channels} channels, not {spec.channels}; mend that")
        means = (None, 0, 128) if form.dtype == "int8" else (None, 0)
        plain = spec.range == 255 and spec.mean in means and not spec.std
        self._takes_pixels = form.is_integer and plain
        if form.is_integer and not plain and form.quantisation is None:
            raise InputError(
                f"it takes {form.dtype}, so its spec needs range 255 and no mean or std"
            )
        if spec.equalize != "clahe" and (spec.clip_limit or spec.tiles):
            raise InputError("its clip limit and tiles are those of CLAHE; set `equalize=clahe`")
        self.size = _final_size(spec, form)
        shape = (count, 1, 1) if form.layout == "nchw" else (count,)
        self._mean = _per_channel(spec.mean, "mean", shape)
        self._std = _per_channel(spec.std, "std", shape)

    def shrink(self, pixels: Pixels) -> Pixels:
        """Resize and crop to the model's size, still as 8-bit RGB."""
        if self._spec.crop is None:
            return resize(pixels, self.size, self._spec.resize)
        size, window = self._framing(*pixels.shape[:2])
        return resize(pixels, size, self._spec.resize)[window]

    def _framing(self, height: int, width: int) -> tuple[tuple[int, int], tuple[slice, ...]]:
        """The size to resize to, and the rows and columns to keep of it."""
        size = self._spec.size if self._spec.crop and self._spec.size else self.size
        if isinstance(size, int):  # the short side, as in torchvision's Resize
            size = (size * height // min(height, width), size * width // min(height, width))
        starts = (round((have - want) / 2) for have, want in zip(size, self.size, strict=True))
        window = (slice(at, at + want) for at, want in zip(starts, self.size, strict=True))
        return _pair(size), tuple(window)

    def tensor(self, shrunk: Sequence[Pixels]) -> NDArray[Any]:
        batch = np.asarray(shrunk)
        if self._spec.channels == "gray":
            rows = cv2.cvtColor(batch.reshape(-1, *batch.shape[2:]), cv2.COLOR_RGB2GRAY)
            batch = rows.reshape(*batch.shape[:3], 1)
        if self._spec.equalize:
            batch = np.asarray([self._equalized(image) for image in batch])
        if self._spec.channels == "bgr":
            batch = batch[..., ::-1]
        if self._form.layout == "nchw":
            batch = batch.transpose(0, 3, 1, 2)
        if self._takes_pixels:  # int8 has them less 128, which is their top bit turned over
            pixels = np.ascontiguousarray(batch)
            return (pixels ^ 128).view(np.int8) if self._form.dtype == "int8" else pixels
        values = batch.astype(np.float32, order="C")
        if self._spec.range == 1:
            values /= 255
        if self._mean is not None:
            values -= self._mean
        if self._std is not None:
            values /= self._std
        if self._form.quantisation:
            (scale, zero), limits = self._form.quantisation, np.iinfo(self._form.dtype)
            values = ((values / scale).round() + zero).clip(limits.min, limits.max)
        return values.astype(self._form.dtype, copy=False)

    def _equalized(self, image: Pixels) -> Pixels:
        """Grey, or in a colour image the V of HSV, as scikit-image takes it."""
        spec, grey = self._spec, image.shape[2] == 1
        planes = image.copy() if grey else cv2.cvtColor(image, cv2.COLOR_RGB2HSV_FULL)
        if spec.equalize == "histogram":
            planes[..., -1] = cv2.equalizeHist(planes[..., -1])
        else:  # a new one each time, since threads cannot share it
            clahe = cv2.createCLAHE(spec.clip_limit or _CLIP_LIMIT, (spec.tiles or _TILES,) * 2)
            planes[..., -1] = clahe.apply(planes[..., -1])
        return planes if grey else cv2.cvtColor(planes, cv2.COLOR_HSV2RGB_FULL)


def _pair(value: int | tuple[int, ...]) -> tuple[int, int]:
    return (value, value) if isinstance(value, int) else (value[0], value[1])


def _final_size(spec: Spec, form: InputFormat) -> tuple[int, int]:
    stated = spec.crop or spec.size
    if spec.crop and (
        not spec.size or any(c > s for c, s in zip(_pair(spec.crop), _pair(spec.size), strict=True))
    ):
        raise InputError("its crop needs a size at least as large to be cut from; set `size=`")
    if stated is None:
        height, width = form.size
        if height is None or width is None:
            raise InputError("it accepts any height and width; pass the trained `size=`")
        return height, width
    if any(fixed not in (None, side) for fixed, side in zip(form.size, _pair(stated), strict=True)):
        raise InputError(f"it takes {form.size} pixels, not {_pair(stated)}; mend size or crop")
    return _pair(stated)


def _per_channel(
    value: float | tuple[float, ...] | None, key: str, shape: tuple[int, ...]
) -> Floats | None:
    if value is None:
        return None
    values = np.array(value, np.float32).ravel()
    if len(values) not in (1, shape[0]):
        raise InputError(f"its {key} has {len(values)} values; give one, or one per channel")
    return np.resize(values, shape)
