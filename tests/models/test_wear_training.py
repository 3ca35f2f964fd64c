import hashlib
import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.support import COMMAND, ROOT, SIGNS, STOP, lines, load, natadv, pictures, refusal

torch = pytest.importorskip("torch")

from natadv_core.data.sign_image import SignImage  # noqa: E402
from natadv_core.errors import RunError  # noqa: E402
from natadv_models.training.checkpoints import Checkpoint  # noqa: E402
from natadv_models.training.distributed import Distributed  # noqa: E402
from natadv_models.wear import losses  # noqa: E402
from natadv_models.wear.layered import Layered  # noqa: E402
from natadv_models.wear.photos import Photos  # noqa: E402
from natadv_models.wear.recipe import Recipe  # noqa: E402
from natadv_models.wear.trainer import Trainer  # noqa: E402
from natadv_models.wear.training import Limits, train_wear  # noqa: E402

TRAIN = ("train", "wear", "--clean", SIGNS, "--worn", "worn", "--batch", "4", "--device", "cpu")
SMALL = ("--arch", "stargan", "--size", "32", "--width", "16")


@pytest.fixture
def worn():
    natadv("damage", SIGNS, "--kinds", "fade", "--alpha", "1.5", "-o", "worn")


def weights(run):
    return torch.cat([t.flatten().float() for t in Checkpoint.load(Path(run)).weights.values()])


@pytest.mark.usefixtures("worn")
def test_layers_train_export_damage_and_restore():
    *_, last = lines(natadv(*TRAIN, "-o", "run", "--warmup", "3", "--steps", "4"))
    assert last["step"] == 7
    assert last.keys() >= {*losses.WEIGHTS, "discriminator", "r1", "restoration"}
    assert json.loads(Path("run/losses.jsonl").read_text().splitlines()[-1]) == last
    assert load("run/samples/000007.png").pixels.shape == (6 * 96, 10 * 96, 3)
    trained = Checkpoint.load(Path("run")).weights
    for part in ("mapping.learned.2.weight", "generator.encoder.ramp.log_gain"):
        assert trained[part].abs().max() > 0

    natadv("export", "run", "-o", "own.onnx")
    assert str(ROOT).encode() not in Path("own.onnx").read_bytes()
    (own,), (usual,) = (
        pictures(natadv("damage", STOP, *g)) for g in (("--generator", "own.onnx"), ())
    )
    assert 0.5 < own.record["attack"]["ssim"] < 1
    assert not np.array_equal(own.pixels, usual.pixels)
    (restored,) = pictures(natadv("restore", STOP, "--generator", "own.onnx"))
    assert np.array_equal(restored.pixels[~own.mask], load(STOP).pixels[~own.mask])


@pytest.mark.usefixtures("worn")
def test_a_killed_run_resumes_to_the_same_weights():
    command = (*TRAIN, *SMALL, "--priors", "0.5", "--steps", "12", "--save-every", "0")
    natadv(*command, "-o", "whole")
    with subprocess.Popen(
        [*COMMAND, *map(str, command), "-o", "cut"], stdout=subprocess.PIPE
    ) as run:
        run.stdout.readline()
        run.kill()
    resumed = natadv(*command, "-o", "cut")
    assert "resuming" in resumed.stderr
    assert 0 < len(lines(resumed)) < 12
    assert torch.equal(weights("cut"), weights("whole"))
    assert len(Path("cut/losses.jsonl").read_text().splitlines()) == 12
    assert "--seed 0, not 1" in refusal(*command, "-o", "cut", "--seed", "1")


@pytest.mark.usefixtures("worn")
def test_two_processes_under_torchrun_stop_together_at_the_time_limit():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    launch += ["--master-addr", "127.0.0.1", "--master-port", port, "-m", "natadv_cli"]
    command = [*launch, *TRAIN, *SMALL, "-o", "run", "--minutes", "0.02"]
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    done = subprocess.run(list(map(str, command)), capture_output=True, env=loopback, timeout=200)
    assert done.returncode == 0, done.stderr.decode()
    (record,) = lines(done)
    assert 0 < record["step"] < 100_000
    assert weights("run").isfinite().all()


def test_too_few_photos_are_refused():
    Path("worn").mkdir()
    assert "0 usable photos" in natadv(*TRAIN, "-o", "run", code=2).stderr
    shutil.copy(STOP, "worn")
    assert "--worn worn has 1 usable photos" in refusal(*TRAIN, "-o", "run")
    assert not Path("run").exists()


def small_trainer():
    processes, sign = Distributed("cpu"), SignImage.whole(load(STOP).pixels).squared(32)
    photos = Photos([[sign]], processes.device)
    return Trainer(Recipe("stargan", 32, 16, 4, 0, 0, 0), photos, photos, processes), processes


def test_a_diverging_run_keeps_its_last_good_checkpoint():
    trainer, processes = small_trainer()
    run = train_wear(trainer, Path("run"), None, Limits(5, 600, 0), processes)
    next(run)
    good = weights("run")
    trainer.model.generator.from_rgb.weight.data.fill_(torch.nan)
    with pytest.raises(RunError, match="diverged at step 2"):
        next(run)
    assert torch.equal(weights("run"), good)


def test_the_first_step_moves_weights_at_the_papers_rates():
    trainer, _ = small_trainer()
    before = {name: t.clone() for name, t in trainer.model.state_dict().items()}
    trainer.step()
    moved = {n: (t - before[n]).abs().max().item() for n, t in trainer.model.state_dict().items()}
    for network, rate in (("generator", 1e-4), ("discriminator", 1e-4), ("mapping", 1e-6)):
        most = max(step for name, step in moved.items() if name.startswith(network))
        assert most == pytest.approx(rate, rel=0.1)


def test_a_stored_checkpoint_resumes():
    stored = Checkpoint.load(ROOT / "tests/stored/checkpoint-1.pt")
    trainer, processes = small_trainer()
    (record,) = train_wear(trainer, Path("run"), stored, Limits(2, 600, 0), processes)
    assert record["step"] == 2


def test_the_layout_of_stored_layered_checkpoints_still_holds():
    """They are too large to keep one here. A change to this needs a new format and a migration."""
    layout = sorted((name, tuple(t.shape)) for name, t in Layered().state_dict().items())
    assert hashlib.sha256(repr(layout).encode()).hexdigest()[:16] == "f76b7a9fb77915f4"
