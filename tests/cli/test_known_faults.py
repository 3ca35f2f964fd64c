"""Faults that users of other attack and FID tools have reported, where no other test has them."""

import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.checking import check, paint_signs
from tests.support import SPEC, STOP, colour_model, lines, load, natadv, swatch


def test_each_bilinear_resize_is_its_own_librarys():
    noise = np.random.default_rng(0).integers(0, 256, (256, 256, 3), np.uint8)
    Image.fromarray(noise).save("noise.png")
    shrunk = {
        "cv2-linear": cv2.resize(noise, (8, 8)),
        "pil-bilinear": np.array(Image.fromarray(noise).resize((8, 8), Image.Resampling.BILINEAR)),
    }
    for resize, pixels in shrunk.items():
        odds = np.exp(pixels.mean(axis=(0, 1)) / 25.5)
        (read,) = lines(natadv("classify", "noise.png", "-m", colour_model(), "--resize", resize))
        assert read["prediction"]["confidence"] == pytest.approx(odds.max() / odds.sum(), abs=1e-5)


def test_the_padding_of_a_fixed_batch_is_no_query():
    paint_signs(4)
    search = ("shadow", "signs", "--budget", 37, "--json", "-m")
    free, fixed = (
        [r["attack"]["queries"] for r in lines(natadv(*search, colour_model(shape=(n, 3, 8, 8))))]
        for n in ("n", 16)
    )
    assert fixed == free
    assert max(fixed) == 37


def test_signs_misread_when_clean_count_as_neither_fooled_nor_held():
    paint_signs()
    shutil.copytree("signs/red", "signs/blue/misfiled")
    attacked = lines(natadv("shadow", "signs", "-m", "net.onnx", "--budget", 8, "--json"))
    wrong = [r["id"] for r in attacked if r["attack"]["status"] == "already_wrong"]
    assert wrong == [f"blue/misfiled/{number}.png" for number in (0, 3, 6, 9)]
    (model,) = check("-m", "net.onnx")["models"]
    assert (model["clean"]["correct"], model["clean"]["total"]) == (12, 16)
    assert all(t["worst"]["correct"] <= 12 < t["worst"]["total"] for t in model["tests"])


def test_a_model_that_is_always_wrong_never_passes():
    paint_signs()
    rotated = colour_model(spec=SPEC | {"labels": ["green", "blue", "red"]})
    report = check("-m", rotated, "--min-worst-accuracy", 0, code=2)
    assert (report["verdict"], report["models"][0]["clean"]["correct"]) == ("error", 0)


def test_a_near_tie_shows_in_the_margin():
    model = colour_model(weights=np.zeros((3, 3)), bias=(1e-4, 0, -9))
    (record,) = lines(natadv("weather", swatch("a.png"), "-m", model, "--budget", 5, "--json"))
    assert (record["attack"]["status"], record["attack"]["margin"]) == ("held", 1e-4)


def test_a_turned_photo_takes_an_upright_mask_and_is_written_without_its_tag():
    exif, upright = Image.Exif(), Image.open(STOP).resize((40, 100))
    exif[0x0112] = 6
    upright.rotate(90, expand=True).save("phone.jpg", exif=exif)
    natadv("mask", "phone.jpg", "--mask", swatch("m.png", "white", (40, 100)), "-o", "out.png")
    assert load("out.png").mask.shape == (100, 40)
    assert not Image.open("out.png").getexif()


def test_fid_warns_of_tiny_sets_and_gives_no_interval():
    swatch("set/a.png"), swatch("set/b.png", "blue")
    done = natadv("fid", "set", "set", "--extractor", colour_model())
    assert (lines(done)[0]["fid"], lines(done)[0]["interval"]) == (pytest.approx(0, abs=1e-6), None)
    assert "too small" in done.stderr
