import contextlib

import numpy as np
import pytest
from PIL import Image

from natadv_core.errors import InputError
from natadv_core.imaging import codecs
from natadv_core.imaging.codecs import decode_image, decode_mask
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


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_exif_rotation_is_applied_once(kind):
    upright = np.uint8([[0, 50, 100], [150, 200, 250]]).repeat(16, 0).repeat(16, 1)
    flips = [upright, upright[:, ::-1], upright[::-1, ::-1], upright[::-1]]
    for orientation, stored in enumerate(flips + [flip.T for flip in flips], 1):
        exif = Image.Exif()
        exif[0x0112] = orientation
        pixels, _ = decode_image(encoded(Image.fromarray(stored), kind, exif=exif, quality=95))
        assert pixels[8::16, 8::16, 0] == pytest.approx(upright[8::16, 8::16].astype(int), abs=5)


def test_an_exif_tag_of_the_wrong_type_costs_nothing():
    exif = Image.Exif()
    exif[0x0112], exif[0x011A] = 6, 72.0
    odd = exif.tobytes().replace(b"\x01\x1a", b"\x01\x3b")  # a number as the artist's name
    assert decode_image(encoded(Image.new("RGB", (10, 4)), "JPEG", exif=odd))[0].shape == (10, 4, 3)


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


def test_a_palette_mask_is_read_by_colour_not_by_index():
    mask = Image.fromarray(np.eye(4, dtype=np.uint8))
    mask.putpalette([255, 255, 255, 0, 0, 0])
    assert np.array_equal(decode_mask(encoded(mask)), np.eye(4) == 0)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", codecs.FORMATS)
def test_a_cut_off_file_never_gives_other_pixels(kind):
    data = encoded(Image.open(STOP).resize((8, 8)), kind)
    for length in range(len(data)):
        with contextlib.suppress(InputError):
            assert np.array_equal(decode_image(data[:length])[0], decode_image(data)[0])


def test_whatever_a_decoder_raises_is_an_input_error():
    image = Image.new("RGB", (8, 8))
    offsets_as_text = encoded(image, "TIFF").replace(b"\x11\x01\x04", b"\x11\x01\x02")
    head, box, frame = encoded(image, "AVIF").partition(b"mdat")
    for data in (offsets_as_text, head + box + bytes(len(frame))):
        with pytest.raises(InputError, match="damaged"):
            decode_image(data)


@pytest.mark.parametrize("size", [b"9000 9000", b"90000 90000", b"1000001 1"])
def test_a_huge_image_is_refused_on_its_header_alone(size):
    with pytest.raises(InputError, match="crop it"):
        decode_image(b"P6 " + size + b" 255 ")


def test_the_widest_image_can_be_written():
    row = np.zeros((1, codecs.MAX_SIDE + 1, 3), np.uint8)
    assert decode_image(codecs.encode_png(row[:, 1:]))[0].shape == (1, codecs.MAX_SIDE, 3)
    with pytest.raises(InputError, match="a side"):
        codecs.encode_png(row)
