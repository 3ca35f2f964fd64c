import numpy as np
import pytest
from PIL import Image

from natadv_core.errors import InputError
from natadv_core.streams import images
from natadv_core.streams.images import decode_image, decode_mask
from tests.support import STOP, encoded


@pytest.mark.parametrize(
    ("kind", "options"),
    [("PNG", {}), ("PPM", {}), ("BMP", {}), ("TIFF", {}), ("WEBP", {"lossless": True})],
)
def test_lossless_formats_give_the_same_pixels(kind, options):
    image = Image.open(STOP)
    pixels, alpha = decode_image(encoded(image, kind, **options))
    assert np.array_equal(pixels, np.asarray(image))
    assert alpha is None


def test_exif_rotation_is_applied():
    exif = Image.Exif()
    exif[0x0112] = 6
    image = Image.new("RGB", (100, 40))
    image.paste("white", (0, 0, 50, 40))
    pixels, _ = decode_image(encoded(image, "JPEG", exif=exif))
    assert pixels.shape == (100, 40, 3)
    assert pixels[10, 20, 0] > 250 > 5 > pixels[90, 20, 0]


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "PPM"])
def test_sixteen_bit_grey_is_scaled(kind):
    pixels, _ = decode_image(encoded(Image.fromarray(np.full((4, 4), 32768, np.uint16)), kind))
    assert (pixels == 128).all()


def test_palette_and_cmyk_become_rgb():
    red = Image.new("RGB", (8, 8), (255, 0, 0))
    for data in (encoded(red.convert("P")), encoded(red.convert("CMYK"), "TIFF")):
        assert decode_image(data)[0][0, 0].tolist() == [255, 0, 0]


def test_colour_under_transparency_is_kept_and_opaque_alpha_is_dropped():
    pixels, alpha = decode_image(encoded(Image.new("RGBA", (2, 2), (9, 8, 7, 0))))
    assert (pixels[0, 0].tolist(), alpha.max()) == ([9, 8, 7], 0)
    assert decode_image(encoded(Image.new("RGBA", (2, 2), (9, 8, 7, 255))))[1] is None


@pytest.mark.parametrize("white", [np.uint8(1), np.uint8(255), np.uint16(1), np.uint16(65535)])
def test_masks_may_use_any_value_for_the_sign(white):
    mask = np.eye(4, dtype=bool)
    assert np.array_equal(decode_mask(encoded(Image.fromarray(mask * white))), mask)


def test_a_cut_off_jpeg_is_an_error():
    with pytest.raises(InputError, match="cut off"):
        decode_image(encoded(Image.open(STOP), "JPEG")[:3000])


def test_too_many_pixels_are_refused(monkeypatch):
    monkeypatch.setattr(images, "MAX_PIXELS", 99)
    with pytest.raises(InputError, match="crop it"):
        decode_image(encoded(Image.new("RGB", (10, 10))))
