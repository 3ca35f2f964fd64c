from pathlib import Path

import numpy as np
import pytest

from natadv_core.data.sample import Sample
from natadv_core.runtime.session import Runtime, Session
from natadv_core.runtime.weights import bundled
from tests.support import STOP, load, natadv, pictures, refusal

torch = pytest.importorskip("torch")


def test_a_foreign_file_is_no_checkpoint():
    assert "no natadv checkpoint" in refusal("export", STOP, "-o", "net.onnx")


def test_the_segmenter_trains_and_exports(monkeypatch):
    from natadv_models.export.sources import export_checkpoint
    from natadv_models.segmenter import training
    from natadv_models.training.checkpoints import Checkpoint
    from natadv_models.training.loop import RunConfig

    monkeypatch.setattr(training, "STEPS_PER_EPOCH", 6)
    box = {"label": "14", "Roi.X1": "8", "Roi.Y1": "8", "Roi.X2": "71", "Roi.Y2": "71"}
    photos = [Sample(np.full((80, 80, 3), 99, np.uint8), box)]
    first, *_, last = training.train_segmenter(photos, RunConfig(Path("run"), 3, device="cpu"))
    assert last["loss"] < first["loss"]
    Path("mask.onnx").write_bytes(export_checkpoint(Checkpoint.load(Path("run"))))
    assert Session(Path("mask.onnx"), Runtime()).outputs[0].shape[1:] == (1, 96, 96)


def test_the_segmentation_loss_ignores_unsure_pixels():
    from natadv_models.segmenter.scenes import UNSURE
    from natadv_models.segmenter.training import segmentation_loss

    targets = torch.tensor([[[[1.0, 0.0, UNSURE]]]])
    losses = [segmentation_loss(torch.tensor([[[[30.0, -30.0, x]]]]), targets) for x in (-9, 9)]
    assert [loss.item() for loss in losses] == pytest.approx([0, 0], abs=1e-6)


def test_a_purifier_learns_from_the_results_of_attacks():
    worn = natadv("damage", STOP, "--kinds", "fade", "--alpha", 1.2).stdout
    natadv("train", "purifier", "--epochs", 30, "-o", "run", stdin=worn)
    natadv("export", "run", "-o", "pure.onnx")
    (before,), clean = pictures(natadv("mask", stdin=worn)), load(STOP).pixels.astype(int)
    (after,) = pictures(natadv("purify", "--purifier", "pure.onnx", stdin=worn))
    assert abs(after.pixels - clean).mean() < 0.6 * abs(before.pixels - clean).mean()
    assert "holds a purifier" in refusal("explain", STOP, "-m", "run")


def test_bundled_weights_stay_small():
    sizes = {path.stem: path.stat().st_size for path in bundled("gtsrb").parent.iterdir()}
    assert sizes["gtsrb"] < 3e6
    assert sum(sizes.values()) < 10e6
