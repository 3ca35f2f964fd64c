"""The one image decoder and the one image encoder."""

import io

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from natadv_core.arrays import Mask, Pixels
from natadv_core.errors import InputError

MAX_PIXELS = 80_000_000
FORMATS = ("PNG", "JPEG", "PPM", "BMP", "GIF", "TIFF", "WEBP", "AVIF")
_TOO_LARGE = f"the image has more than {MAX_PIXELS:,} pixels; crop it to the sign"


def decode_image(data: bytes) -> tuple[Pixels, Pixels | None]:
    """Upright RGB pixels, and the alpha channel if any of the image is transparent."""
    try:
        image = Image.open(io.BytesIO(data), formats=FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise InputError(_TOO_LARGE)
        ImageOps.exif_transpose(image, in_place=True)
        return split_channels(image)
    except UnidentifiedImageError as error:
        raise InputError(f"not an image; natadv reads {', '.join(FORMATS)}") from error
    except Image.DecompressionBombError as error:
        raise InputError(_TOO_LARGE) from error
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"the image is damaged or cut off ({error}); save it again") from error


def split_channels(image: Image.Image) -> tuple[Pixels, Pixels | None]:
    if image.mode == "F":
        raise InputError("the image has floating-point pixels; save it with 8 or 16 bits")
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey to white. A 0/1 mask stays one.
        grey = np.asarray(image).clip(0, 65535)
        image = Image.fromarray((grey if grey.max() <= 1 else grey >> 8).astype(np.uint8))
    if not image.has_transparency_data:
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB")), None
    rgba = np.asarray(image.convert("RGBA"))
    alpha = cv2.extractChannel(rgba, 3)
    return cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), alpha if alpha.min() < 255 else None


def decode_mask(data: bytes) -> Mask:
    """An image's opaque part if it has transparency, else its bright part."""
    pixels, alpha = decode_image(data)
    return to_mask(alpha if alpha is not None and is_cutout(alpha) else pixels.max(axis=2))


def is_cutout(alpha: Pixels) -> bool:
    """Alpha that never gets near transparent, as in many screenshots, cuts nothing out."""
    return bool(alpha.min() < 128)


def to_mask(channel: Pixels) -> Mask:
    """Above half of the highest value, so that 0/1 masks work as well as 0/255 ones."""
    mask: Mask = channel > channel.max() // 2
    return mask


def encode_png(pixels: Pixels, alpha: Pixels | None = None) -> bytes:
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
