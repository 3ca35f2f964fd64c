"""CUDA beside the same machine's CPU, as whole processes: python benchmarks/gpu.py [SECTION...]"""

import shutil
import subprocess
import tempfile
from pathlib import Path
from statistics import mean

from harness import NATADV, STOPS, header, main, records, row, run

DEVICES = ("cpu", "cuda")
METER = "nvidia-smi --query-gpu=utilization.gpu --format=csv,noheader,nounits --loop-ms=200"
NEVER = ("--target", 33, "--json")  # a turn-right sign, so that searches run long


def copies(folder, count):
    (target := Path(folder, str(count))).mkdir()
    for number in range(count):
        shutil.copy(STOPS[number % len(STOPS)], target / f"{number}.png")
    return target


def resnet(folder):
    """ResNet-50 at 224 px. Its weights are random, which its speed does not depend on."""
    import torch

    from natadv_core.classifiers.spec import Spec
    from natadv_models.classifier.architectures import Design
    from natadv_models.classifier.loading import TorchModel
    from natadv_models.export import export_classifier

    torch.manual_seed(0)
    network = TorchModel(Design("resnet50", 224).build(43), Spec("rgb", 1, "cv2-area", size=224))
    (path := Path(folder, "resnet50.onnx")).write_bytes(export_classifier(network))
    return path


def watched(*command):
    """A command's output and seconds, and the share of that time in which the GPU was busy."""
    with subprocess.Popen(METER.split(), stdout=subprocess.PIPE) as meter:
        try:
            output, seconds = run(*NATADV, *command)
        finally:
            meter.terminate()
        return output, seconds, mean(map(int, meter.stdout.read().split() or [0])) / 100


def searches():
    """The CPU gets fewer signs of the large model, to save time."""
    header("Queries a second", "Model", *DEVICES, "GPU busy")
    with tempfile.TemporaryDirectory() as folder:
        sets = {count: copies(folder, count) for count in (16, 64)}
        commands = {
            "damage": ("damage", "--alpha", 1.5, "--budget", 150, *NEVER),
            "damage --search paper": ("damage", "--alpha", 1.5, "--search", "paper", *NEVER),
            "leafgrid --search paper": ("leafgrid", "--search", "paper", "--budget", 450, *NEVER),
        }
        for network in ("gtsrb", resnet(folder)):
            for title, (tool, *options) in commands.items():
                rates = []
                for device in DEVICES:
                    signs = sets[16 if device == "cpu" and network != "gtsrb" else 64]
                    output, seconds, busy = watched(
                        tool, signs, "-m", network, *options, "--device", device
                    )
                    queries = sum(record["attack"]["queries"] for record in records(output))
                    rates.append(f"{queries / seconds:,.0f}")
                row(f"`{title}`", Path(network).stem, *rates, f"{busy:.0%}")


if __name__ == "__main__":
    main([searches])
