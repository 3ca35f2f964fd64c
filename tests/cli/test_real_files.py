"""Files and folders as people really have them."""

import io
import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from natadv_core.errors import InputError
from natadv_core.io import png, records
from tests.checking import check, paint_signs
from tests.support import SPEED, STOP, colour_model, encoded, lines, load, natadv, pictures, swatch


def test_every_format_is_read_and_masked_as_the_clean_png_is():
    Path("in").mkdir()
    sign, exif = Image.open(SPEED), Image.Exif()
    exif[0x0112] = 6
    sign.rotate(90).save("in/phone.JPG", exif=exif, quality=95)
    sign.convert("CMYK").save("in/cmyk.jpg", quality=95)
    sign.convert("L").save("in/grey.png")
    sign.quantize().save("in/palette.png")
    cv2.imwrite("in/deep.png", np.array(sign)[..., ::-1] * np.uint16(257))
    for suffix in ("webp", "ppm", "bmp", "tiff"):
        sign.save(f"in/plain.{suffix}")
    (clean,), masked = pictures(natadv("mask", SPEED)), natadv("mask", "in")
    assert [r["prediction"]["index"] for r in lines(natadv("classify", stdin=masked.stdout))] == [
        1
    ] * 9
    assert all((s.mask == clean.mask).mean() > 0.98 for s in pictures(masked))


def test_a_cluttered_folder_with_awkward_names_loses_nothing():
    Path("my signs/14").mkdir(parents=True)
    for name in ("止まれ 1.PNG", "a b.png", "стоп.png"):
        shutil.copy(STOP, f"my signs/14/{name}")
    Image.open(STOP).save("my signs/14/a b.JPEG")
    for name in (".DS_Store", "14/Thumbs.db", "README", "14/._a b.png", "14/desktop.ini"):
        Path("my signs", name).write_bytes(b"\0\1")
    natadv("damage", "my signs", "--alpha", 0.2, "-o", "out")
    read = lines(natadv("classify", "out"))
    assert sorted(r["id"][3:] for r in read) == ["a b-2.png", "a b.png", "стоп.png", "止まれ 1.png"]
    assert all(r["prediction"]["correct"] for r in read)


def test_a_baseline_with_sorted_keys_gives_the_same_rules():
    paint_signs()
    report = check("-m", "net.onnx")
    Path("plain.json").write_text(json.dumps(report))
    Path("sorted.json").write_text(json.dumps(report, sort_keys=True, indent=2))
    plain, tidied = (
        check("-m", "net.onnx", "--baseline", f"{n}.json") for n in ("plain", "sorted")
    )
    assert tidied["rules"] == plain["rules"]
    assert all("worse on 0 signs and better on 0" in r["message"] for r in tidied["rules"][:-1])


def test_a_model_that_flips_between_two_grey_levels_is_judged_on_the_saved_image():
    weights, bias = 1e4 * np.array([[1, 0, 0]] * 3) / 3, (-1e4 * 100.3 / 255, 0, -1e4)
    model, image = colour_model(weights=weights, bias=bias), swatch("grey.png", (100, 100, 100))
    for severity, status in ((0.015, "held"), (0.03, "fooled")):  # 0.38 and 0.77 of a level
        options = ("--kind", "brightness", "--severity", severity, "-m", model, "--no-judge")
        done = natadv("weather", image, *options, "--label", "green")
        (read,) = lines(natadv("classify", "-m", model, stdin=done.stdout))
        assert read["attack"]["status"] == status
        assert read["prediction"]["correct"] == (status == "held")


@pytest.mark.parametrize("seed", range(4))
def test_a_mangled_stream_gives_whole_images_or_an_input_error(seed):
    rng, small = np.random.default_rng(seed), load(STOP).pixels[::32, ::32].copy()
    whole = records.to_png(
        records.from_image(encoded(Image.fromarray(small))).remembering_original()
    )
    for _ in range(500):
        data = bytearray(whole * 3)
        for start in rng.integers(8, len(data), rng.integers(1, 4)):
            data[start : start + rng.integers(9)] = rng.bytes(rng.integers(9))
        stream, found = io.BytesIO(data), []
        try:
            found.extend(map(records.from_image, png.split_run(stream, stream.read(8))))
        except InputError:
            pass
        else:
            assert len(found) == 3
        assert all(np.array_equal(sample.pixels, small) for sample in found)
