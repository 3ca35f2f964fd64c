"""Data sets as Keras, Ultralytics, Hugging Face, Roboflow and Kaggle lay them out."""

import json
from pathlib import Path

import pytest

from natadv_core.attacks.selection import Selection
from natadv_core.data.sample import Sample
from natadv_core.errors import InputError
from natadv_core.io import records
from natadv_core.io.class_map import read_class_map
from natadv_core.io.sources import Listing
from tests.exports import write
from tests.frames import BOX, data_set, frame
from tests.support import load, swatch

CORNERS = ",".join(map(str, BOX))


def samples(path, splits="held-out"):
    return [source.load() for source in Selection()(Listing([str(path)], splits=splits))]


def read(path, splits="held-out"):
    return [(sample.id, sample.label) for sample in samples(path, splits)]


def remarks(path):
    return " ".join(Listing([str(path)], splits="held-out").remarks)


def images(*names):
    for name in names:
        swatch(f"set/{name}")


@pytest.mark.parametrize(
    "text",
    [
        "file_name,category\na.png,stop\nb.png,yield",
        "Image Path;Class Name\na.png;stop\nb.png;yield",
        ",photo,target\n0,a.png,stop\n1,b.png,yield",
        "image_id,label\na,stop\nb,yield",
        "path,label\nC:\\data\\set\\a.png,stop\nC:\\data\\set\\b.png,yield",
        "filename, stop, yield, Unlabeled\na.png, 1, 0, 0\nb.png, 0, 1, 0",
        "a.png,stop\nb.png,yield",
        "stop\ta.png\nyield\tb.png",
        "a.png stop\nb.png yield",
        "a.png;16;16;1;1;15;15;stop;\nb.png;16;16;1;1;15;15;yield;",
    ],
)
def test_a_table_gives_the_labels_whether_it_or_its_folder_is_named(text):
    images("a.png", "b.png")
    for path in (write("set/labels.csv", text), "set"):
        assert read(path) == [("a.png", "stop"), ("b.png", "yield")]


def test_a_row_with_two_classes_is_ambiguous_and_costs_no_other():
    images("a.png", "b.png")
    table = write("set/_classes.csv", "filename,stop,yield\na.png,1,1\nb.png,0,1")
    both, one = Listing([str(table)])
    with pytest.raises(InputError, match=r"ambiguous.*'stop', 'yield'"):
        both.load()
    assert one.load().label == "yield"


@pytest.mark.parametrize(
    ("header", "said"),
    [
        ("path,Schild,by", "gives no labels"),
        ("path,sign_kind,by", "to use sign_kind, name that column label"),
        ("path,label,superclass", "to use superclass"),
        ("path,label,bbox", "to use bbox"),
    ],
)
def test_a_column_that_may_be_a_label_or_a_box_is_named(header, said):
    images("a.png")
    assert said in remarks(write("set/list.csv", f"{header}\na.png,x,y"))


def test_a_table_that_a_folder_cannot_use_is_named():
    images("a.png")
    write("set/labels.csv", "path,label\na.png,stop, all way")
    assert "labels.csv is not used: line 2 has more cells" in remarks("set")


def test_a_model_meets_the_held_out_splits_and_training_the_other():
    images("train/stop/a.png", "valid/stop/b.png", "test/yield/c.png")
    assert read("set") == [("test/yield/c.png", "yield"), ("valid/stop/b.png", "stop")]
    assert "left out 1 image of train" in remarks("set")
    assert read("set", "train") == [("train/stop/a.png", "stop")]
    assert len(read("set", "usual")) == 3


def test_a_class_may_be_called_train():
    images("train/a.png", "tram/b.png")
    assert read("set") == [("train/a.png", "train"), ("tram/b.png", "tram")]


def test_kaggles_gtsrb():
    images("Meta/0.png", "Train/14/a.png", "Test/0.png", "Test/1.png")
    header = "Width,Height,Roi.X1,Roi.Y1,Roi.X2,Roi.Y2,ClassId,Path\n"
    write("set/Test.csv", f"{header}16,16,1,1,15,15,16,Test/0.png\n16,16,1,1,15,15,1,Test/1.png")
    write("set/Train.csv", f"{header}16,16,1,1,15,15,14,Train/14/a.png")
    write("set/Meta.csv", "Path,ClassId,ShapeId\nMeta/0.png,0,1")
    assert read("set") == [("Test/0.png", "16"), ("Test/1.png", "1")]


def test_gtsrbs_own_folders_with_a_table_in_each():
    header = "Filename;Width;Height;Roi.X1;Roi.Y1;Roi.X2;Roi.Y2;ClassId\n"
    for name in ("00001", "00014"):
        images(f"Images/{name}/a.ppm")
        write(f"set/Images/{name}/GT-{name}.csv", f"{header}a.ppm;16;16;1;1;15;15;{int(name)}")
    assert [int(label) for _, label in read("set")] == [1, 14]


def test_a_kaggle_competition_has_labels_only_for_training():
    images("train_images/a.jpg", "train_images/b.jpg", "test_images/a.jpg")
    write("set/train.csv", "image_id,label\na.jpg,3\nb.jpg,4")
    write("set/sample_submission.csv", "image_id,label\na.jpg,0")
    for path in ("set", "set/train.csv"):
        assert read(path) == [("train_images/a.jpg", "3"), ("train_images/b.jpg", "4")]


def test_hugging_faces_image_folder():
    for split in ("train", "test"):
        images(f"{split}/a.png")
        write(f"set/{split}/metadata.jsonl", {"file_name": "a.png", "label": split})
    assert read("set") == [("test/a.png", "test")]


def _in_each_format():
    x, y, right, bottom = BOX
    box = [x, y, right - x, bottom - y]
    centred = dict(zip(("x", "y", "width", "height"), [x + 32, y + 32, 64, 64], strict=True))
    objects = [{"bbox": [box, box], "category": [7, 7]}, {"bbox": [], "category": []}]
    coco = {
        "images": [{"id": 0, "file_name": "a.png"}, {"id": 1, "file_name": "b.png"}],
        "annotations": [{"image_id": 0, "category_id": 1, "bbox": box}] * 2,
        "categories": [{"id": 0, "name": "signs"}, {"id": 1, "name": "7"}],
    }
    yield "_annotations.coco.json", coco
    yield (
        "_annotations.csv",
        "filename,width,height,class,xmin,ymin,xmax,ymax\n"
        + f"a.png,256,192,7,{CORNERS}\n" * 2
        + "b.png,256,192,,,,,",
    )
    yield "_annotations.csv", f"a.png,{CORNERS},7\n" * 2 + "b.png,,,,,"
    yield "_annotations.txt", f"b.png\na.png {CORNERS},7 {CORNERS},7\n"
    yield (
        "_annotations.createml.json",
        [
            {"image": "a.png", "annotations": [{"label": "7", "coordinates": centred}] * 2},
            {"image": "b.png", "annotations": []},
        ],
    )
    rows = [{"file_name": f"{n}.png", "objects": own} for n, own in zip("ab", objects, strict=True)]
    yield "metadata.jsonl", "\n".join(map(json.dumps, rows))


@pytest.mark.parametrize(("name", "content"), list(_in_each_format()), ids=lambda v: str(v)[:20])
def test_roboflows_and_hugging_faces_boxes(name, content):
    for split in ("train", "valid"):
        frame(f"set/{split}/a.png"), frame(f"set/{split}/b.png")
        write(f"set/{split}/{name}", content)
    assert [(s.id, s.label, s.box) for s in samples("set")] == [("valid/a.png", "7", BOX)] * 2
    assert len(samples(f"set/train/{name}")) == 2


def test_one_split_of_a_yolo_export_has_its_names_above_it():
    data_set("yolo").rename("data.yaml")
    assert [(sample.label, sample.box) for sample in samples("set")] == [("stop", BOX)]


def test_folders_with_a_table_of_frames_are_approaches_though_they_have_xml_too():
    for name in ("dusk", "noon"):
        data_set("voc"), frame("set/images/b.png")
        rows = f"0,images/b.png,{CORNERS},stop\n1,images/a.png,{CORNERS},stop"
        write("set/track.csv", f"frame,file,x1,y1,x2,y2,label\n{rows}")
        Path("tracks").mkdir(exist_ok=True), Path("set").rename(f"tracks/{name}")
    approaches = [
        source.load().approach for source in Selection(unit="approach")(Listing(["tracks"]))
    ]
    assert [[own.id for own in frames] for frames in approaches] == [
        [f"{name}/images/b.png", f"{name}/images/a.png"] for name in ("dusk", "noon")
    ]


def test_results_keep_their_label_under_any_folder_and_beside_any_table():
    result = records.to_png(Sample(load(swatch("a.png")).pixels, {"id": "14/a.png", "label": "14"}))
    for kind in ("wear", "leaves"):
        swatch(f"set/{kind}/14/a.png").write_bytes(result)
    write("set/answers.csv", "file,class\nwear/14/a.png,1\nleaves/14/a.png,1")
    assert read("set") == [("leaves/14/a.png", "14"), ("wear/14/a.png", "14")]


def test_numbers_as_spreadsheets_and_numpy_write_them():
    frame("set/a.png")
    boxes = write("set/boxes.csv", "path;x1;y1;x2;y2\na.png;96,5;6.4e1;160;128\na.png;1;1;1,234;9")
    good, ambiguous = Selection()(Listing([str(boxes)]))
    assert good.load().box == (96.5, 64, 160, 128)
    with pytest.raises(InputError, match="1,234"):
        ambiguous.load()
    hot = write("set/hot.csv", "path,stop,yield\na.png,1.0e+00,0.0\na.png,0,TRUE\na.png,#REF!,0")
    *good, broken = Listing([str(hot)])
    assert [source.load().label for source in good] == ["stop", "yield"]
    with pytest.raises(InputError, match="'#REF!' under 'stop'"):
        broken.load()


def test_a_class_map_may_have_a_title():
    path = write("map.csv", "sep=;\nOur signs\nfrom;to\nSign;stop sign\nPole")
    assert read_class_map(path) == {"Sign": "stop sign", "Pole": None}
