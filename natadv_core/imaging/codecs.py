"""The one image decoder and the one image encoder."""

import functools
import io
import re
from typing import IO

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from natadv_core.arrays import Mask, Pixels
from natadv_core.errors import InputError, require_fetched

MAX_PIXELS = 80_000_000
MAX_SIDE = 1_000_000  # the most that libpng writes
_MOST_LABELS = 32
FORMATS = ("PNG", "JPEG", "PPM", "BMP", "GIF", "TIFF", "WEBP", "AVIF")
_TOO_LARGE = f"the image has over {MAX_PIXELS:,} pixels or {MAX_SIDE:,} a side; crop it to the sign"
_START = 64
_FOREIGN = {
    rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)": "it is HEIC, which natadv does not read; convert it "
    "to JPEG, with heif-convert or on a Mac with `sips -s format jpeg`",
    rb"....ftyp(?!avi[fs])|RIFF....AVI |\x1aE\xdf\xa3": "it is a video; save its frames with "
    "`ffmpeg -i FILE frames/%05d.png`",
    rb"PK\x03\x04.{26}(\[Content_Types|xl/|docProps|_rels|mimetype)": "it is a workbook or a "
    "document; save the table as CSV",
    rb"PK\x03\x04|\x1f\x8b|7z\xbc|Rar!": "it is an archive; unpack it, and name the folder",
    rb"PAR1|ARROW1|\x93NUMPY|\x80[\x02-\x05]|\x89HDF": "it is Parquet, Arrow, NumPy, pickle or "
    "HDF5 data; save its images as files, in a folder for each class",
}
"""What to do with a file that is no image, by its first bytes."""
# By EXIF orientation. Pillow's exif_transpose rewrites the other tags, and fails on odd ones.
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def decode_image(data: bytes) -> tuple[Pixels, Pixels | None]:
    """Upright RGB pixels, and the alpha channel if any of the image is transparent."""
    try:
        image = Image.open(io.BytesIO(data), formats=FORMATS)
        if image.width * image.height > MAX_PIXELS or max(image.size) > MAX_SIDE:
            raise InputError(_TOO_LARGE)
        image.load()  # a TIFF turns itself here, and drops its tag
        turn = _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
        return split_channels(image if turn is None else image.transpose(turn))
    except InputError, MemoryError:
        raise
    except UnidentifiedImageError as error:
        raise _no_image(data[:_START]) from error
    except Image.DecompressionBombError as error:
        raise InputError(_TOO_LARGE) from error
    except Exception as error:  # Pillow's decoders raise errors of many types
        raise InputError(f"the image is damaged or cut off ({error}); save it again") from error


def image_size(file: IO[bytes]) -> tuple[int, int]:
    """The upright width and height, without decoding the pixels."""
    try:
        image = Image.open(file, formats=FORMATS)
        exif = image.getexif() if "exif" in image.info else {}
    except Exception as error:  # Pillow's decoders raise errors of many types
        file.seek(0)
        raise _no_image(file.read(_START)) from error
    return image.size[::-1] if exif.get(ExifTags.Base.Orientation) in (5, 6, 7, 8) else image.size


def _no_image(start: bytes) -> InputError:
    require_fetched(start)
    cures = (cure for pattern, cure in _FOREIGN.items() if re.match(pattern, start, re.DOTALL))
    return InputError(next(cures, f"not an image that natadv reads; use {', '.join(FORMATS)}"))


def split_channels(image: Image.Image) -> tuple[Pixels, Pixels | None]:
    if image.mode == "F":
        raise InputError("the image has floating-point pixels; save it with 8 or 16 bits")
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey to white. Labels stay labels.
        grey = np.asarray(image).clip(0, 65535)
        image = Image.fromarray((grey if grey.max() <= 255 else grey >> 8).astype(np.uint8))
    if not image.has_transparency_data:
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB")), None
    rgba = np.asarray(image.convert("RGBA"))
    alpha = cv2.extractChannel(rgba, 3)
    return cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), alpha if alpha.min() < 255 else None


def decode_mask(data: bytes) -> Mask:
    """An image's opaque part if it has transparency, else as `mask_of`."""
    pixels, alpha = decode_image(data)
    return to_mask(alpha) if alpha is not None and is_cutout(alpha) else mask_of(pixels)


def mask_of(pixels: Pixels) -> Mask:
    """The bright part of an RGB picture, or in a label map the label of the main object.

    A label map has a few flat values. Pascal VOC's has 0, a class number, and 255 for a border.
    """
    brightness = functools.reduce(np.maximum, cv2.split(pixels))
    if len(Image.fromarray(pixels).getcolors(_MOST_LABELS) or ()) > 2:
        depth = cv2.distanceTransform(np.pad(brightness, 1), cv2.DIST_L1, 3)[1:-1, 1:-1]
        label = pixels[np.unravel_index(depth.argmax(), depth.shape)]
        if label.min() < max(brightness.max(), 128):  # else it is white, with a soft edge
            return np.asarray(cv2.inRange(pixels, label, label) > 0)
    return to_mask(brightness)


def is_cutout(alpha: Pixels) -> bool:
    """Alpha that never gets near transparent, as in many screenshots, cuts nothing out."""
    return bool(alpha.min() < 128)


def to_mask(channel: Pixels) -> Mask:
    """Above half of the highest value, so that 0/1 masks work as well as 0/255 ones."""
    mask: Mask = channel > channel.max() // 2
    return mask


def flattened(pixels: Pixels, alpha: Pixels | None) -> Pixels:
    """Over white, as a viewer shows it. A picture made for people must not show what was erased."""
    if alpha is None:
        return pixels
    cover = alpha[..., None] / np.float32(255)
    return np.asarray((pixels * cover + 255 * (1 - cover)).round(), np.uint8)


def encode_png(pixels: Pixels, alpha: Pixels | None = None) -> bytes:
    if max(pixels.shape) > MAX_SIDE:
        raise InputError(_TOO_LARGE)
    if alpha is None:
        return cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1].tobytes()
    bgra = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGRA)
    bgra[..., 3] = alpha
    return cv2.imencode(".png", bgra)[1].tobytes()


def encode_gif(frames: list[Pixels]) -> bytes:
    """A loop that rests on its first and last frame. One palette keeps the backdrop still."""
    palette, buffer = Image.fromarray(np.hstack(frames)).quantize(), io.BytesIO()
    first, *rest = (
        Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE)
        for frame in frames
    )
    durations = [800, *[max(30, 3000 // len(frames))] * (len(rest) - 1), 1500]
    first.save(buffer, "GIF", append_images=rest, save_all=True, duration=durations, loop=0)
    return buffer.getvalue()


def encode_mask(mask: Mask) -> bytes:
    return cv2.imencode(".png", mask.astype(np.uint8), [cv2.IMWRITE_PNG_BILEVEL, 1])[1].tobytes()
