"""What a user erased, or never meant to share, stays out of what natadv writes."""

import base64
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from natadv_core.imaging.codecs import decode_image
from tests.support import COMMAND, SPEED, STOP, lines, load, natadv, pictures

SECRET = (255, 0, 255)


@pytest.fixture
def erased():
    """A cut-out whose transparent part is magenta."""
    sign = pictures(natadv("mask", SPEED))[0]
    pixels = np.where(sign.mask[..., None], sign.pixels, np.uint8(SECRET))
    Path("signs/1").mkdir(parents=True)
    Image.fromarray(np.dstack([pixels, sign.alpha])).resize((64, 64), 0).save("signs/1/a.png")
    return "signs/1/a.png"


def shows_secret(data):
    pixels, alpha = decode_image(data)
    secret = abs(pixels.astype(int) - SECRET).max(axis=2) < 12
    return (secret if alpha is None else secret & (alpha > 0)).any()


def test_thumbnails_hide_what_was_erased(erased):
    natadv("check", "signs", "--attacks", "wear,fog", "--budget", "60", "--html", "out.html")
    page = Path("out.html").read_text()
    assert 'alt="under' in page
    assert not any(
        shows_secret(base64.b64decode(data)) for data in re.findall('base64,([^"]+)', page)
    )


def test_other_pictures_hide_it_too(erased):
    natadv("damage", erased, "-o", "worn.png")
    natadv("compare", "worn.png", "--sheet", "sheet.png")
    natadv("explain", "worn.png", "-o", "why.png")
    natadv("damage", erased, "--sweep", "-o", "sweep.png")
    Image.new("L", (64, 64), 255).save("whole.png")
    natadv("mask", erased, "--mask", "whole.png", "-o", "masked.png")
    assert not [path.name for path in Path().glob("*.png") if shows_secret(path.read_bytes())]
    assert not shows_secret(load("worn.png").original)


@pytest.mark.parametrize("name", ["original.png", "original.jpg"])
def test_an_embedded_original_loses_its_metadata(name):
    (exif := Image.Exif())[315] = "a photographer"
    Image.open(STOP).convert("RGB").save(name, exif=exif)
    record = json.dumps({"image": str(STOP), "original": name}).encode()
    assert b"a photographer" in Path(name).read_bytes()
    assert b"a photographer" not in natadv("shadow", stdin=record).stdout


def test_no_absolute_path_is_stored():
    columns = {
        "video": "/home/me/a.mp4",
        "raw": r"C:\Users\me\b.raw",
        "share": r"\\nas\me\c",
        "note": "30 km/h",
    }
    Path("a.csv").write_text(
        f"path,label,{','.join(columns)}\n{STOP},14,{','.join(columns.values())}"
    )
    expected = {"video": "a.mp4", "raw": "b.raw", "share": "c", "note": "30 km/h"}
    assert pictures(natadv("shadow", "a.csv"))[0].record.items() >= expected.items()
    assert lines(natadv("shadow", "a.csv", "--json"))[0].items() >= expected.items()
    Path("b.csv").write_text(f"path,label,track\n{STOP},14,/home/me/a.mp4")
    assert b"/home/me" not in natadv("check", "b.csv", "--attacks", "blur", "--budget", 2).stdout


@pytest.mark.parametrize("inputs", ["in", "in/*", "in/**/*.*"])
@pytest.mark.parametrize("out", ["in/worn", "in"])
def test_a_second_run_leaves_its_own_results_alone(inputs, out):
    Path("in/14").mkdir(parents=True)
    Image.open(STOP).convert("RGB").save("in/14/a.jpg")
    written = []
    for _ in range(2):
        natadv("shadow", *sorted(Path().glob(inputs)), "-o", out, "--force")
        written.append({path: path.read_bytes() for path in Path("in").rglob("*.png")})
    assert written[0] == written[1]
    assert len(written[0]) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="it limits the address space")
@pytest.mark.parametrize("megabytes", [700, 1000, 1400])
def test_running_out_of_memory_is_one_line(megabytes):
    import resource

    Image.open(STOP).convert("RGB").resize((8000, 8000), 0).save("large.jpg")
    done = subprocess.run(
        [*COMMAND, "recolor", "large.jpg", "-o", "out.png"],
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20,) * 2),
    )
    (line,) = done.stderr.decode().splitlines()
    assert (done.returncode, "out of memory" in line) == (3, True)
