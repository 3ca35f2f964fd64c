"""Whole frames, and detectors."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from natadv_core import api
from natadv_core.io.class_map import read_class_map
from natadv_core.metrics.ssim import ssim
from natadv_core.reports.occlusion import occlusion
from tests.frames import BOX, data_set, frame, red_detector
from tests.support import lines, load, natadv, pictures

FORMATS = ("yolo", "coco", "voc", "gtsdb", "csv")


def totals(*arguments, code=0):
    (summary,) = lines(natadv("detect", *arguments, "--summary", code=code))
    return summary["correct"], summary["signs"]


@pytest.mark.parametrize("kind", ["columns", "rows", "end-to-end"])
def test_each_kind_of_output_gives_the_box_in_the_frames_pixels(kind):
    (found,) = api.detect(api.load(red_detector(kind=kind)), frame("a.png"))
    assert (found["box"], found["label"]) == (list(BOX), "stop")


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_wears_the_sign_alone_and_alike(kind):
    (worn,) = pictures(natadv("damage", data_set(kind), "--alpha", 1.5))
    clean = frame("clean.png")
    rows, columns = np.nonzero((worn.pixels != clean).any(axis=2))
    assert len(rows) > 500
    assert worn.record["box"] == list(BOX)
    assert BOX[0] - 3 <= columns.min() < columns.max() < BOX[2] + 3
    assert BOX[1] - 3 <= rows.min() < rows.max() < BOX[3] + 3
    assert (worn.pixels == api.perturb(clean, "wear", 1.5, box=BOX).image).all()


@pytest.mark.parametrize("kind", FORMATS)
def test_a_training_set_is_written_in_the_format_that_it_came_in(kind):
    path = data_set(kind)
    natadv("damage", path, "--per-frame", "--alpha", 0.3, "-o", "out")
    (written,) = Path("out").rglob(f"*{path.suffix}")
    (record,) = lines(natadv("detect", written, "-m", red_detector()))
    assert [(own["box"], own["label"]) for own in record["annotations"]] == [(list(BOX), "stop")]


def test_a_classifier_reads_the_box_and_refuses_a_frame_without_one():
    scene = Image.new("RGB", (1280, 720), (110, 120, 130))
    scene.paste(Image.fromarray(frame("a.png")), (500, 260))
    scene.save("scene.png")
    assert "frame" in natadv("damage", "scene.png", code=2).stderr
    (record,) = lines(natadv("classify", data_set("yolo")))
    assert record["prediction"]["index"] == 14
    assert record["prediction"]["correct"]


def test_a_sign_lost_in_a_search_is_lost_in_the_written_frame():
    path, model = data_set("yolo"), red_detector()
    assert totals(path, "-m", model) == (1, 1)
    natadv("damage", path, "-m", model, "--alpha", 1.5, "-o", "out")
    (worn,) = map(load, Path("out").rglob("*.png"))
    assert worn.record["attack"]["status"] == "fooled"
    assert worn.record["prediction"]["outcome"] == "missed"
    assert totals("out", "-m", model) == (0, 1)


@pytest.mark.parametrize("seed", range(3))
def test_a_search_crosses_the_wear_that_leaves_a_detector_as_sure_as_ever(seed):
    clean, shapes = frame("a.png"), set()
    sign = np.s_[BOX[1] : BOX[3], BOX[0] : BOX[2]]

    def detector(frames):
        shapes.add(frames.shape[1:])
        damage = 1 - ssim(clean[sign], frames[0][sign])
        return [[[*BOX, 0.9 + 0.02 * damage, 0]] * (damage < 0.5)]

    assert api.attack(detector, clean, "wear", 1.5, box=BOX, label=0, seed=seed).fooled
    assert shapes == {clean.shape}


def test_a_second_stage_names_the_box():
    frame("a.png")
    (record,) = lines(natadv("detect", "a.png", "-m", red_detector(), "--then", "gtsrb"))
    assert [found["index"] for found in record["detections"]] == [14]


def test_a_class_that_the_model_lacks_is_named_and_a_map_joins_it():
    path, model = data_set("voc", "halt"), red_detector()
    assert "--class-map" in natadv("detect", path, "-m", model, code=2).stderr
    Path("map.yaml").write_text("halt: stop\n")
    assert totals(path, "-m", model, "--class-map", "map.yaml") == (1, 1)


def test_a_bad_box_and_a_missing_image_lose_no_other_result():
    path = data_set("csv")
    more = "images/a.png,stop,900,900,950,950\nimages/gone.png,stop,1,1,30,30\n"
    path.write_text(path.read_text() + more)
    done = natadv("damage", path, "--json", code=2)
    assert len(lines(done)) == 1
    assert "outside" in done.stderr
    assert "gone.png" in done.stderr


def test_check_fails_a_detector_that_misses_worn_signs():
    flags = ("--attacks", "wear,fog", "--min-worst-accuracy", 0.9, "--html", "r.html")
    flags += ("--failures", "failures")
    model = red_detector()
    (report,) = lines(natadv("check", data_set("yolo"), "-m", model, *flags, code=1))
    assert report["verdict"] == "fail"
    assert {own["outcome"] for own in report["failures"]} == {"missed"}
    assert totals("failures", "-m", model)[0] == 0


def test_one_wear_lies_on_the_same_spot_through_an_approach():
    boxes = [(40, 40, 88, 88), (100, 50, 196, 146)]
    for number, box in enumerate(boxes):
        frame(f"{number}.png", box)
    rows = [f"{n}.png,stop,one,{','.join(map(str, box))}" for n, box in enumerate(boxes)]
    Path("track.csv").write_text("\n".join(["path,label,track,x1,y1,x2,y2", *rows]))
    changes = []
    for worn, box in zip(
        pictures(natadv("damage", "track.csv", "--alpha", 1.5)), boxes, strict=True
    ):
        pair = (worn.pixels, frame("clean.png", box))
        after, before = (np.float32(Image.fromarray(p).crop(box).resize((24, 24))) for p in pair)
        changes.append((after - before).ravel())
    assert np.corrcoef(changes)[0, 1] > 0.9


@pytest.mark.parametrize("name", ["data.yaml", "coco.json", "gt.txt"])
def test_a_real_detector_finds_the_same_signs_in_each_format(data, name):
    model = data / "detectors/gtsdb43_yolov5n.onnx"
    assert totals(data / "scenes/gtsdb" / name, "-m", model) == (93, 95)


def test_a_heat_map_uses_real_frames_since_a_tiles_score_depends_on_its_place(monkeypatch):
    sample = api.as_sample(frame("a.png"), box=BOX)
    scorer = api.load(red_detector()).within(sample, whole_frame=False)
    monkeypatch.setattr(scorer, "estimate", None)
    heat = occlusion(scorer, sample.pixels[sample.window], 0).heat["occlusion"]
    assert heat[4:12, 4:12].mean() > heat[0].mean()


@pytest.mark.parametrize(
    "text", ["halt,stop", "to,from\nstop,halt", "from;to;note\r\nhalt;stop;x", 'halt, "stop",\n\n']
)
def test_a_class_map_as_a_spreadsheet_saves_it(text):
    Path("map.csv").write_text(text, encoding="utf-8-sig")
    assert read_class_map(Path("map.csv")) == {"halt": "stop"}


def test_a_class_map_without_pairs_is_refused():
    Path("map.csv").write_text("from,to\n")
    with pytest.raises(api.NatadvError, match="maps no class"):
        read_class_map(Path("map.csv"))
