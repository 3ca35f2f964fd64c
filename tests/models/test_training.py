import shutil
from pathlib import Path

import numpy as np
import pytest

from natadv_core.runtime import Runtime, Session, bundled
from natadv_core.sample import Sample
from tests.support import ROOT, SIGNS, STOP, lines, natadv, refusal

torch = pytest.importorskip("torch")


def test_train_export_classify():
    for label in ("14", "38"):
        shutil.copytree(SIGNS / label, f"signs/{label}")
    epochs = lines(natadv("train", "classifier", "signs", "-o", "run", "--epochs", "25"))
    assert epochs[-1]["loss"] < epochs[0]["loss"] / 2
    assert "--force" in refusal("train", "classifier", "signs", "-o", "run")
    assert natadv("export", "run", "-o", "net.onnx").stdout == b""
    assert str(ROOT).encode() not in Path("net.onnx").read_bytes()
    read = lines(natadv("classify", "signs", "-m", "net.onnx"))
    assert [record["prediction"]["label"] for record in read] == ["14", "38"]


def test_a_foreign_file_is_no_checkpoint():
    assert "no natadv checkpoint" in refusal("export", STOP, "-o", "net.onnx")


def test_validation_holds_out_whole_tracks():
    from natadv_models.classifier.training import TrainingSet

    ids = [(c, f"{c}/{t:05}_{f:05}.ppm") for c in "01" for t in range(5) for f in range(3)]
    samples = [Sample(np.zeros((8, 8, 3), np.uint8), {"id": i, "label": c}) for c, i in ids]
    held = TrainingSet.gather(samples, None).held_out(0.2, seed=0).view(10, 3)
    assert sorted(held.sum(dim=1).tolist()) == [0] * 8 + [3] * 2


def test_the_segmenter_trains_and_exports(monkeypatch):
    from natadv_models.checkpoints import Checkpoint
    from natadv_models.export import export_checkpoint
    from natadv_models.segmenter import training

    monkeypatch.setattr(training, "STEPS_PER_EPOCH", 6)
    box = {"label": "14", "Roi.X1": "8", "Roi.Y1": "8", "Roi.X2": "71", "Roi.Y2": "71"}
    photos = [Sample(np.full((80, 80, 3), 99, np.uint8), box)]
    first, *_, last = training.train_segmenter(photos, Path("run"), epochs=3, seed=0, device="cpu")
    assert last["loss"] < first["loss"]
    Path("mask.onnx").write_bytes(export_checkpoint(Checkpoint.load(Path("run"))))
    assert Session(Path("mask.onnx"), Runtime()).outputs[0].shape[1:] == (1, 96, 96)


def test_the_segmentation_loss_ignores_unsure_pixels():
    from natadv_models.segmenter.training import UNSURE, segmentation_loss

    targets = torch.tensor([[[[1.0, 0.0, UNSURE]]]])
    losses = [segmentation_loss(torch.tensor([[[[30.0, -30.0, x]]]]), targets) for x in (-9, 9)]
    assert [loss.item() for loss in losses] == pytest.approx([0, 0], abs=1e-6)


def test_bundled_weights_stay_small():
    sizes = {path.stem: path.stat().st_size for path in bundled("gtsrb").parent.iterdir()}
    assert sizes["gtsrb"] < 3e6
    assert sum(sizes.values()) < 10e6
