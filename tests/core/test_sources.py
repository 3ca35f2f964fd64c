import os
from pathlib import Path

import pytest

from natadv_core.attacks.selection import Selection
from natadv_core.data.sample import Sample
from natadv_core.errors import InputError
from natadv_core.io import records
from natadv_core.io.sources import Listing, read_sources
from tests.support import load, swatch


def read(*paths, **options):
    sources = Selection(**options)(read_sources(list(map(str, paths))))
    samples = (source.load() for source in sources)
    return [(sample.id, sample.label) for sample in samples]


def test_sub_folders_are_labels_and_clutter_is_skipped():
    for name in ("10/b.PNG", "2/day one/止.jpg", "loose.png", ".cache/c.png", "2/._d.png"):
        swatch(f"signs/{name}")
    for name in ("README.md", "Thumbs.db", ".DS_Store"):
        Path("signs/2", name).write_text("x")
    Path("signs/2/loop").symlink_to("..")
    assert read("signs") == [("10/b.PNG", "10"), ("2/day one/止.jpg", "2"), ("loose.png", None)]
    assert {label for _, label in read("signs", label="Stop")} == {"Stop"}
    assert Listing(["signs"]).count == 3


def test_an_unreadable_sub_folder_costs_no_other(monkeypatch):
    def scandir(folder, real=os.scandir):  # root, who runs many CI jobs, can read anything
        return real(folder if Path(folder).name != "1" else "gone")

    swatch("signs/1/a.png"), swatch("signs/2/b.png")
    Path("signs/knot").symlink_to("knot")
    monkeypatch.setattr(os, "scandir", scandir)
    locked, readable = read_sources(["signs"])
    assert (locked.name, readable.load().id) == ("signs/1", "2/b.png")
    with pytest.raises(InputError, match="cannot read"):
        locked.load()


def test_ids_are_relative():
    a, b = swatch("x/a.png"), swatch("y/a.png")
    assert read(a) == [("x/a.png", None)]
    assert read(a.absolute()) == [("a.png", None)]
    assert read(a.absolute(), b.absolute()) == [("x/a.png", None), ("y/a.png", None)]


def test_a_result_keeps_its_label_wherever_it_lies():
    result = Sample(load(swatch("a.png")).pixels, {"id": "Test/a.png", "label": "14"})
    for folder in ("Test", "17"):
        Path("out", folder).mkdir(parents=True)
        Path("out", folder, "a.png").write_bytes(records.to_png(result))
    assert read("out") == [("17/a.png", "14"), ("Test/a.png", "14")]


@pytest.mark.parametrize(
    "text",
    [
        "path,label\nimg/a.png,14\n",
        "\ufeffPath , Label \r\n img\\a.png , 14\r\n,\r\n\r\n",
        "My signs\n\nlabel\tpath\n14\timg/a.png",
        'sep=;\n"path"; "label"\r"img/a.png"; "14"\r',
        "Filename;Width;Height;Roi.X1;Roi.Y1;Roi.X2;Roi.Y2;ClassId\nimg/a.png;16;16;1;1;9;9;14\n",
        "Width,Height,Roi.X1,Roi.Y1,Roi.X2,Roi.Y2,ClassId,Path\n16,16,1,1,9,9,14,img/a.png\n",
    ],
)
def test_manifests_as_people_save_them(text):
    swatch("set/img/a.png")
    Path("set/list.csv").write_bytes(text.encode())
    assert read("set/list.csv") == [("img/a.png", "14")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"photo,class\na,1\n", "no path column"),
        (b"path,label\n", "no images"),
        (b"path,label\n,1\n", "no path"),
        (b"path,label\ngone.png,1\n", "cannot read gone.png"),
        (b"path,label,label\na.png,1,2\n", "two label columns"),
        (b"path,label\na.png,Stop, all way\n", "more cells"),
        ("path,label\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_bad_manifests_name_the_cause(content, cause):
    Path("list.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read("list.csv")


def test_a_file_may_hold_a_run_of_pngs_or_json_lines():
    image = swatch("a.png").read_bytes()
    Path("run.png").write_bytes(image * 2)
    Path("list.jsonl").write_bytes(b'\xef\xbb\xbf{"image": "a.png", "label": 14}\r\n\r\n')
    assert read("run.png", "list.jsonl") == [("run.png", None), ("run-2", None), ("a.png", "14")]
