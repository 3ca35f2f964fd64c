import json
import shutil
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from natadv_core.attacks.augmentation import Augmenter
from natadv_core.attacks.instance import AttackInstance
from natadv_core.data.sample import Sample
from natadv_core.errors import InputError
from natadv_core.masks.masker import Masker
from natadv_core.models.wear_generator import WearGenerator
from natadv_core.perturbations.wear.perturbation import Wear
from natadv_core.runtime.session import Runtime
from natadv_core.runtime.weights import bundled
from tests.support import ROOT, SIGNS, SPEED, STOP, lines, load, natadv, refusal

torch = pytest.importorskip("torch")

from natadv_core.legibility.look_alikes import Likeness  # noqa: E402
from natadv_models.classifier import encoded_signs, sampler, training  # noqa: E402
from natadv_models.classifier.adversary import pgd, placed  # noqa: E402
from natadv_models.classifier.architectures import ClassifierConfig  # noqa: E402
from natadv_models.classifier.augment import with_other_backdrops  # noqa: E402
from natadv_models.classifier.dataset import (  # noqa: E402
    Crop,
    TrainingSet,
    as_tensor,
)
from natadv_models.classifier.encoded_signs import EncodedSignCache  # noqa: E402
from natadv_models.classifier.judging import BatchJudge, Rivals  # noqa: E402
from natadv_models.export.sources import export_checkpoint  # noqa: E402
from natadv_models.purifier.network import PurifierNet  # noqa: E402
from natadv_models.training import loop  # noqa: E402
from natadv_models.training.checkpoints import Checkpoint  # noqa: E402
from natadv_models.training.loop import RunConfig  # noqa: E402
from tests.drawn_signs import disc, limit  # noqa: E402

AUGMENTER = Augmenter(WearGenerator(Runtime("cpu")))


def two_signs(side=40):
    samples = (load(path).with_fields({"label": path.parent.name}) for path in (SPEED, STOP))
    crops = [Crop.of(sample, side, Masker().if_any(sample)) for sample in samples]
    return TrainingSet.gather(crops, None)


def train(run, design=ClassifierConfig("small", 40), kinds=(), epochs=2, data=None):  # noqa: B008
    hardening = sampler.Hardening(kinds, AUGMENTER) if kinds else None
    config = RunConfig(Path(run), epochs, device="cpu")
    return training.train_classifier(data or two_signs(design.side), design, hardening, config, 0)


@pytest.mark.parametrize("arch", ["small", "lisa-cnn"])
def test_train_export_classify(arch):
    for label in ("14", "38"):
        shutil.copytree(SIGNS / label, f"signs/{label}")
    command = ("train", "classifier", "signs", "--arch", arch, "-o", "run")
    epochs = lines(natadv(*command, "--epochs", "25"))
    assert epochs[-1]["loss"] < epochs[0]["loss"] / 2
    assert natadv("export", "run", "-o", "net.onnx", "--half").stdout == b""
    assert str(ROOT).encode() not in Path("net.onnx").read_bytes()
    assert Path("net.onnx").stat().st_size < 0.55 * Path("run/checkpoint.pt").stat().st_size
    read = lines(natadv("classify", "signs", "-m", "net.onnx"))
    assert [record["prediction"]["label"] for record in read] == ["14", "38"]


def test_a_broken_off_run_resumes_to_the_same_weights():
    list(train("whole", kinds=["adversarial", "leaves", "weather"]))
    list(islice(train("broken", kinds=["adversarial", "leaves", "weather"]), 1))
    resumed = train("broken", kinds=["adversarial", "leaves", "weather"])
    assert [record["epoch"] for record in resumed] == [2]
    whole, broken = (Checkpoint.load(Path(run)).weights for run in ("whole", "broken"))
    assert all(torch.equal(whole[name], broken[name]) for name in whole)


def test_a_run_starts_from_an_earlier_one_of_its_kind():
    for label in ("14", "38"):
        shutil.copytree(SIGNS / label, f"signs/{label}")
    command = ("train", "classifier", "signs", "--epochs")
    first, *_ = lines(natadv(*command, 25, "-o", "first"))
    (further,) = lines(natadv(*command, 1, "--start", "first", "-o", "second"))
    assert further["loss"] < first["loss"] / 2
    other = (*command, 1, "--start", "first", "--arch", "lisa-cnn", "-o", "third")
    assert "no run of the same --arch" in refusal(*other)
    other = ("train", "purifier", "signs", "--start", "first", "-o", "fourth")
    assert "holds a classifier; name a purifier's run" in refusal(*other)


def test_export_says_when_a_run_is_unfinished():
    list(islice(train("run"), 1))
    assert "unfinished, at 1 of 2 epochs" in natadv("export", "run", "-o", "a.onnx").stderr
    list(train("run"))
    assert natadv("export", "run", "-o", "b.onnx").stderr == ""


def test_a_run_is_never_resumed_on_other_terms():
    list(train("run", epochs=1))
    assert list(train("run", epochs=1)) == []
    with pytest.raises(InputError, match=r"--epochs 1, not 2.*--force"):
        list(train("run"))
    data = two_signs()
    with pytest.raises(InputError, match="other images"):
        list(train("run", epochs=1, data=TrainingSet(data.crops[::-1], data.targets, data.names)))


@pytest.mark.parametrize("kind", ["wear", "leaves", "weather", "adversarial"])
def test_half_of_each_batch_is_perturbed(kind, monkeypatch):
    monkeypatch.setattr(sampler, "augment", lambda images: images)
    torch.manual_seed(0)
    data, hardening = two_signs(), sampler.Hardening([kind], AUGMENTER)
    network, config = (
        ClassifierConfig("small", 40).build(2),
        RunConfig(Path("run"), 1, device="cpu"),
    )
    batches = sampler.BatchSampler(data, torch.ones(2), network, 32, hardening, config).batches
    (images,), targets = next(batches(np.random.default_rng(0)))
    assert 14 <= (images != data.images(targets)).flatten(1).any(dim=1).sum() <= 16


def cached(crops, jobs=1):
    held = EncodedSignCache(crops, bundled("wear"), jobs, torch.device("cpu"))
    held.hold(list(range(len(crops))), 3)
    return held


def test_torch_paints_the_stock_as_the_generator_does():
    crops = two_signs().crops
    signs = cached(crops * 64, jobs=2).take(torch.tensor([126, 127]))
    painted = signs.paint(signs.styles, torch.full((2, 1), 1.5)).permute(0, 2, 3, 1) * 255
    for crop, style, image in zip(crops, signs.styles, painted, strict=True):
        instance = AttackInstance(
            Sample(crop.pixels), crop.sign, Wear(AUGMENTER.generator, 1.5), seed=3
        )
        expected = instance.renderer.render_one(np.insert(style.numpy(), 0, 1.5))
        assert np.abs(expected - image.numpy()).max() < 1.5
        assert np.abs(expected - crop.pixels.astype(int)).max() > 30


def test_a_rehomed_sign_keeps_its_pixels_and_loses_its_backdrop():
    images, masks = torch.full((40, 3, 20, 20), 0.5), torch.zeros(40, 1, 20, 20)
    images[::2, 0], masks[..., 5:15, 5:15], images[..., 5:15, 5:15] = 0.9, 1, 0.7
    torch.manual_seed(0)
    moved = with_other_backdrops(images, masks)
    assert torch.equal(moved * masks, images * masks)
    assert torch.isclose(moved[:, 0, 0, 0], images[:, 0, 0, 0].roll(1)).sum() >= 30


def test_pgd_gains_on_the_network_and_yields_to_the_judge():
    network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3 * 40 * 40, 2, bias=False))
    signs = cached(two_signs().crops).take(torch.tensor([0] * 4))
    with torch.no_grad():  # the rival is whatever is unlike the clean sign
        network[1].weight.zero_()[1] = (signs.images.mean() - signs.images[0]).flatten() / 100

    def lead(doubt):
        torch.manual_seed(0)
        aims = torch.zeros(4, dtype=torch.long), torch.tensor([[False, True]] * 4)
        worn = pgd(network, signs, *aims, lambda _: torch.full((4,), doubt))
        return network(worn)[:, 1].mean().item()

    clean, free, doubted = network(signs.images)[0, 1].item(), lead(0.0), lead(2.0)
    assert free - clean > 1.5 * (doubted - clean) > 0


def test_patches_go_where_the_network_looks():
    network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3 * 40 * 40, 2, bias=False))
    with torch.no_grad():
        network[1].weight.zero_().view(2, 3, 40, 40)[1, :, 4:14, 24:34] = 0.01
    torch.manual_seed(0)
    clean, coats = torch.zeros(8, 3, 40, 40), torch.ones(8, 4, 3, 40, 40)
    aims = torch.zeros(8, dtype=torch.long), torch.tensor([[False, True]] * 8)
    change = placed(network, clean, coats, *aims).mean(dim=(0, 1))
    assert change[4:14, 24:34].mean() > 0.2
    assert change[20:].sum() == change[:, :20].sum() == 0


def test_wear_that_changes_a_digit_is_thinned_before_training():
    clean, other = (as_tensor([limit(number, 40)] * 2) for number in (30, 80))
    masks, alike = torch.from_numpy(disc(40)).expand(2, -1, -1), [Likeness.ONE_STROKE, 0]
    kept = BatchJudge(clean, masks, torch.tensor(alike)).accepted(other)
    assert 0.2 < (kept - clean)[0].abs().sum() / (other - clean)[0].abs().sum() < 0.5
    assert torch.allclose(kept[1], other[1])


def test_some_searches_on_a_number_aim_past_its_look_alikes():
    rivals, likenesses = Rivals(["limit 30", "limit 80", "stop"]).draw(torch.zeros(99).long())
    assert {
        (*row, alike) for row, alike in zip(rivals.tolist(), likenesses.tolist(), strict=True)
    } == {
        (False, True, True, Likeness.ONE_STROKE),
        (False, False, True, Likeness.UNLIKE),
    }


def test_validation_holds_out_whole_tracks():
    ids = [(c, f"{c}/{t:05}_{f:05}.ppm") for c in "01" for t in range(5) for f in range(3)]
    samples = [Sample(np.zeros((8, 8, 3), np.uint8), {"id": i, "label": c}) for c, i in ids]
    data = TrainingSet.gather([Crop.of(sample, 8) for sample in samples], None)
    assert sorted(data.held_out(0.2, seed=0).view(10, 3).sum(dim=1).tolist()) == [0] * 8 + [3] * 2


def test_a_frozen_backbone_keeps_the_weights_of_its_file():
    import timm

    torch.save(given := timm.create_model("mobilenetv2_100").state_dict(), "imagenet.pth")
    list(train("run", ClassifierConfig.of("mobilenet", 32, "imagenet.pth", freeze=True)))
    checkpoint = Checkpoint.load(Path("run"))
    kept = {k.removeprefix("features.model."): v for k, v in checkpoint.weights.items()}
    assert all(torch.equal(kept[k], given[k]) for k in given if not k.startswith("classifier"))
    assert len(export_checkpoint(checkpoint)) > 8e6  # it checks itself against torch


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("vit-b", 50, None, False), "a multiple of 16"),
        (("small", 8, None, False), "--size must be"),
        (("small", None, "a1_in1k", False), "no pretrained weights"),
        (("resnet18", None, "none", True), "--freeze keeps"),
        (("resnet18", None, "timm/resnet50.a1_in1k", False), "one of a1_in1k"),
        (("resnet18", None, str(STOP), False), "holds no weights"),
    ],
)
def test_bad_designs(options, cause):
    with pytest.raises(InputError, match=cause):
        ClassifierConfig.of(*options).build(2)


def test_an_unknown_augmentation():
    assert "'rain' is unknown" in refusal(
        "train", "classifier", SIGNS, "--augment", "rain", "-o", "x"
    )


def test_the_layout_of_stored_checkpoints_still_holds():
    networks = {arch: ClassifierConfig(arch, 32).build(2) for arch in ("small", "lisa-cnn")}
    shapes = {
        name: {key: list(value.shape) for key, value in network.state_dict().items()}
        for name, network in (networks | {"purifier": PurifierNet()}).items()
    }
    assert shapes == json.loads((ROOT / "tests/stored/layouts-1.json").read_text())


def test_batches_are_made_on_the_device_that_trains(monkeypatch):
    """Torch's meta device stands in for a GPU: it refuses to mix with the CPU's tensors."""
    monkeypatch.setattr(sampler, "torch_device", lambda _: torch.device("meta"))
    monkeypatch.setattr(loop, "mixed_precision", nullcontext)
    # These two read values on the host, which the meta device does not have.
    lenient = SimpleNamespace(accepted=lambda worn: worn, doubts=lambda worn: worn[:, 0, 0, 0] * 0)
    monkeypatch.setattr(sampler, "BatchJudge", lambda *_: lenient)
    monkeypatch.setattr(sampler, "searched", lambda *given: given[3].pixels)
    network, config = ClassifierConfig("small", 40).build(2).to("meta"), RunConfig(Path("run"), 1)
    hardening = sampler.Hardening(["adversarial", "wear", "weather"], AUGMENTER)
    batches = sampler.BatchSampler(
        two_signs(), torch.ones(2), network, 8, hardening, config
    ).batches
    (images,), _ = next(batches(np.random.default_rng(0)))
    assert (images.device.type, images.shape) == ("meta", (8, 3, 40, 40))


def test_a_set_too_large_for_the_stock_is_drawn_from_each_epoch(monkeypatch):
    monkeypatch.setattr(encoded_signs, "_HOST_BYTES", 200_000)  # room for one sign
    monkeypatch.setattr(sampler, "augment", lambda images: images)
    torch.manual_seed(0)
    data, hardening = two_signs(), sampler.Hardening(["adversarial"], AUGMENTER)
    network, config = (
        ClassifierConfig("small", 40).build(2),
        RunConfig(Path("run"), 1, device="cpu"),
    )
    batches, worn = (
        sampler.BatchSampler(data, torch.ones(2), network, 8, hardening, config).batches,
        set(),
    )
    for _ in range(6):
        (images,), targets = next(batches(np.random.default_rng(0)))
        changed = targets[(images != data.images(targets)).flatten(1).any(dim=1)]
        assert changed.bincount().max() >= 3  # all but the one replayed search
        worn.add(int(changed.mode().values))
    assert worn == {0, 1}


def test_a_run_stored_without_a_batch_size_resumes():
    list(islice(train("run"), 1))
    del (stored := Checkpoint.load(Path("run"))).settings["recipe"]["batch"]
    stored.save(Path("run"))
    assert [record["epoch"] for record in train("run")] == [2]
