"""Export every architecture, and compare it with torch: python benchmarks/export_parity.py"""

import tempfile
from pathlib import Path

import torch
from harness import header, row

from natadv_core.models.spec import Spec
from natadv_core.runtime.session import Runtime, Session
from natadv_models.classifier.architectures import ARCHITECTURES, ClassifierConfig
from natadv_models.classifier.loading import TorchModel
from natadv_models.export.sources import export_classifier

if __name__ == "__main__":
    header("Architecture", "Side", "MB", "Greatest logit", "Greatest difference")
    for arch, usual in ARCHITECTURES.items():
        torch.manual_seed(0)
        network = ClassifierConfig(arch, usual.side).build(43)
        model = TorchModel(network, Spec("rgb", 1, "cv2-area", size=usual.side))
        with torch.no_grad(), tempfile.TemporaryDirectory() as folder:
            for layer in network.modules():  # random weights, with statistics that suit them
                if isinstance(layer, torch.nn.BatchNorm2d):
                    layer.momentum = 1
            network(model.example(4))
            (path := Path(folder, "net.onnx")).write_bytes(export_classifier(model))
            images = model.example(3)
            (ours,) = Session(path, Runtime("cpu")).run({"images": images.numpy()})
            theirs, size = network(images).numpy(), path.stat().st_size / 1e6
        gap = abs(ours - theirs).max()
        row(arch, usual.side, f"{size:.0f}", f"{abs(theirs).max():.2f}", f"{gap:.0e}")
