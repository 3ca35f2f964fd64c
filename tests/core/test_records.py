import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from natadv_core.data.sample import Sample
from natadv_core.errors import InputError
from natadv_core.imaging.codecs import decode_image, encode_png
from natadv_core.io import png, records
from natadv_core.io.sources import read_sources
from tests.support import ROOT, encoded, load

CODECS = {
    "png": lambda sample: records.from_image(records.to_png(sample)),
    "json": lambda sample: records.from_record(records.loads(records.to_json(sample)), Path()),
}


def random_sample(seed, **fields):
    rng = np.random.default_rng(seed)
    size = rng.integers(2, 12, 2)
    pixels, before = rng.integers(0, 255, (2, *size, 3), np.uint8)
    record = {"id": "道/é x.png", "label": "14", "attack": {"seed": seed}, "mine": [1, None]}
    alpha = rng.integers(0, 255, size, np.uint8)
    return Sample(pixels, record | fields, alpha, rng.random(size) < 0.7, encode_png(before))


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("seed", range(5))
def test_a_round_trip_loses_nothing(codec, seed):
    sample = random_sample(seed)
    again = CODECS[codec](sample)
    assert (again.record, again.original) == (sample.record, sample.original)
    for part in ("pixels", "alpha", "mask"):
        assert np.array_equal(getattr(again, part), getattr(sample, part))


def test_pillow_opens_a_png_with_a_bulky_record():
    sample = random_sample(0, history="x" * 3_000_000)
    assert (
        json.loads(Image.open(io.BytesIO(records.to_png(sample))).text["natadv"])["label"] == "14"
    )
    assert CODECS["png"](sample).record == sample.record


def test_a_png_holds_no_absolute_path():
    assert b"/home" not in records.to_png(
        random_sample(0, id="/home/me/a.png", source="/home/b.png")
    )


def test_an_edited_png_loses_the_fields_about_its_pixels():
    image = Image.open(io.BytesIO(records.to_png(random_sample(1))))
    info = PngImagePlugin.PngInfo()
    info.add_text("natadv", image.text["natadv"])
    for kind, content, *_ in image.private_chunks:
        info.add(kind, content)
    edited = records.from_image(encoded(image.resize((20, 20)), pnginfo=info))
    assert edited.record.keys() == {"id", "label", "mine"}
    assert (edited.mask, edited.original) == (None, None)


def test_a_record_whose_image_was_swapped_loses_them_too():
    record = records.loads(records.to_json(random_sample(1)))
    Path("other.png").write_bytes(encode_png(random_sample(2).pixels))
    swapped = records.from_record(record | {"image": "other.png"}, Path())
    assert "attack" not in swapped.record
    assert swapped.mask is None


def test_a_newer_format_is_refused():
    record = records.loads(records.to_json(random_sample(0))) | {"natadv": {"format": 99}}
    with pytest.raises(InputError, match="upgrade"):
        records.from_record(record, Path())


def test_nan_in_a_record_becomes_null():
    assert records.dumps(records.loads(b'{"a": NaN, "b": 1e999}')) == b'{"a":null,"b":null}\n'


@pytest.mark.parametrize("encode", [records.to_png, records.to_json])
@pytest.mark.parametrize("seed", range(3))
def test_a_stream_cut_anywhere_inside_an_image_is_an_error(encode, seed):
    first, second = random_sample(seed), encode(random_sample(seed + 3)).rstrip(b"\n")
    for length in range(1, len(second)):
        Path("run").write_bytes(encode(first) + second[:length])
        whole, cut = read_sources(["run"])
        assert whole.load().digest == first.digest
        with pytest.raises(InputError, match=r"cut off|not a whole"):
            cut.load()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (rb'{"image": "data:,\u00e9"}', "not base64"),
        (rb'{"image": "a\u0000.png"}', "cannot be a file's name"),
        (rb'{"image": "\ud800.png"}', "cannot be a file's name"),
        (b'{"a":' + b"[" * 100 + b"]" * 100 + b"}", "100 levels"),
    ],
)
def test_records_that_python_chokes_on(line, cause):
    with pytest.raises(InputError, match=cause):
        records.from_record(records.loads(line), Path())


@pytest.mark.parametrize("encode", [records.to_png, records.to_json])
def test_a_record_over_the_limit_ends_the_stream(encode, monkeypatch):
    monkeypatch.setattr(png, "MAX_BYTES", 5000)
    Path("run").write_bytes(encode(random_sample(0, history="x" * 20_000)))
    (source,) = read_sources(["run"])
    with pytest.raises(InputError, match="1 GiB"):
        source.load()


def test_any_flipped_byte_is_an_error():
    data = records.to_png(random_sample(0))
    for index in range(len(data)):
        with pytest.raises(InputError):
            records.from_image(data[:index] + bytes([data[index] ^ 0x55]) + data[index + 1 :])


def test_files_in_format_1_open_whole():
    stored = ROOT / "tests" / "stored"
    line = records.loads((stored / "record-1.jsonl").read_bytes())
    for sample in (load(stored / "record-1.png"), records.from_record(line, Path())):
        assert (sample.label, sample.record["attack"]["alpha"]) == ("14", 0.8)
        assert sample.mask.shape == (24, 24)
        assert decode_image(sample.original)[0].shape == (24, 24, 3)
