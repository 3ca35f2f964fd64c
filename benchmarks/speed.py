"""Times beside a baseline, for an idle machine: python benchmarks/speed.py [SECTION...]"""

import itertools
import os
import shutil
import sys
import tempfile
import time
import timeit
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from harness import DATA, NATADV, PHOTO, STOPS, header, main, model, natadv, records, row, run
from PIL import Image

from natadv_core import api
from natadv_core.attacks.instance import AttackInstance
from natadv_core.data.sample import Sample
from natadv_core.data.sign_image import SignImage
from natadv_core.masks.masker import Masker
from natadv_core.perturbations.wear.perturbation import Wear

BASELINE = (sys.executable, "-W", "ignore", Path(__file__).with_name("baselines.py"))
HQ = DATA / "gtsrb-hq"
RATES = ("Model", "Signs", "Queries a second", "Bare model", "Share")


def seconds(*command, repeats=3):
    return min(run(*command)[1] for _ in range(repeats))


def versus(title, ours, name, theirs):
    row(title, f"{ours:.2f}", name, f"{theirs:.2f}", f"{theirs / ours:.1f}")


def commands():
    header("Command", "Seconds", "Baseline", "Seconds", "Ratio")
    test = DATA / "gtsrb-test"
    versus(
        "`classify`, 1,500 crops",
        seconds(*NATADV, "classify", test),
        "the same network in eager torch",
        seconds(*BASELINE, "classify", test),
    )
    versus(
        "`mask`, 300 signs",
        seconds(*NATADV, "mask", HQ),
        "OpenCV's GrabCut",
        seconds(*BASELINE, "mask", HQ, repeats=1),
    )
    for tool, signs, title, peer in (
        ("purify", HQ, "300 signs", "the same network in eager torch"),
        ("explain", DATA / "stop-signs", "41 signs", "Captum's occlusion"),
    ):
        ours, theirs = (seconds(*program, tool, signs, repeats=1) for program in (NATADV, BASELINE))
        versus(f"`{tool}`, {title}", ours, peer, theirs)
    with tempfile.TemporaryDirectory() as folder:
        (photo := Path(folder, "photo")).mkdir()
        shutil.copy(PHOTO, photo)
        for title, clean in (("300 signs", HQ), ("the 2,484 px photo", photo)):
            worn = Path(folder, f"worn-{clean.name}")
            natadv("damage", clean, "-o", worn)
            for tool, peer in (("edges", "Canny and Sobel"), ("compare", "SSIM and PSNR alone")):
                versus(
                    f"`{tool}`, {title}",
                    seconds(*NATADV, tool, worn),
                    f"scikit-image's {peer}",
                    seconds(*BASELINE, tool, clean, worn),
                )


def milliseconds(apply, inputs):
    """Of this process's CPU time, for each input."""
    start = time.process_time()
    for one in inputs:
        apply(one)
    return 1000 * (time.process_time() - start) / len(inputs)


def resized_signs(side):
    """200 to warm up on, which draws the shared textures, and 100 others."""
    images = [Image.open(path).resize((side, side)) for path in sorted(HQ.rglob("*.png"))]
    return images[1::3] + images[2::3], images[::3]


def transform():
    import torch
    from torchvision.transforms import AugMix

    from natadv_models.transforms import RandomDamage

    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    header("Milliseconds an image", "Side", "New images", "Seen before")
    for side in (64, 224):
        others, images = resized_signs(side)
        for turn, kind in enumerate(("wear", "leaves", "weather", None)):
            apply = RandomDamage(kind, p=1) if kind else AugMix()
            milliseconds(apply, others if kind == "wear" else others[:10])
            new = [image.rotate(turn) for image in images]  # whose masks are not yet kept
            title = f"`RandomDamage`, {kind}" if kind else "torchvision's AugMix"
            row(title, side, *(f"{milliseconds(apply, new):.1f}" for _ in range(2)))


def perturb():
    """Given a mask. This section needs `pip install albumentations`."""
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    import albumentations

    cv2.setNumThreads(1)
    masker, mud = Masker(), albumentations.Spatter(mode="mud", p=1)
    peers = {
        "shadow": ("RandomShadow", albumentations.RandomShadow(p=1)),
        "snow": ("RandomSnow, texture", albumentations.RandomSnow(method="texture", p=1)),
        "wear": ("Spatter, mud", mud),
        "mud": ("Spatter, mud", mud),
    }
    header("`api.perturb`", "Side", "ms", "With its record", "albumentations", "ms", "Ratio")
    for side in (64, 224):
        samples = map(api.as_sample, resized_signs(side)[1])
        signs = [s for s in ((x.pixels, masker.if_any(x)) for x in samples) if s[1] is not None]
        for kind, (name, peer) in peers.items():
            ours, recorded, theirs = (
                min(milliseconds(apply, signs) for _ in range(2))
                for apply in (
                    lambda s, kind=kind: api.perturb(s[0], kind, mask=s[1]),
                    lambda s, kind=kind: api.perturb(s[0], kind, mask=s[1]).record,
                    lambda s, peer=peer: peer(image=s[0]),
                )
            )
            cells = f"{ours:.1f}", f"{recorded:.1f}", name, f"{theirs:.2f}", f"{ours / theirs:.1f}"
            row(kind, side, *cells)


def bare_rate(name):
    """Images a second, with ONNX Runtime's own defaults, at the best of three batch sizes."""
    import onnxruntime

    session = onnxruntime.InferenceSession(model(name), providers=["CPUExecutionProvider"])
    rates = []
    for size in (32, 128, 512):
        batch = {session.get_inputs()[0].name: np.full((size, 3, 32, 32), 0.5, np.float32)}
        session.run(None, batch)
        start = time.perf_counter()
        for _ in range(3072 // size):
            session.run(None, batch)
        rates.append(3072 / (time.perf_counter() - start))
    return max(rates)


def searched(tool, signs, name, *options):
    """The queries and the seconds of a whole process."""
    output, taken = run(*NATADV, tool, *signs, "-m", model(name), *options, "--json")
    return sum(record["attack"]["queries"] for record in records(output)), taken


def shares(tools, name, sets, *options):
    bare = bare_rate(name)
    for tool, (title, signs) in itertools.product(tools, sets.items()):
        queries, taken = searched(tool, signs, name, "--search", "paper", *options)
        rate = queries / taken
        row(f"`{tool}`", name, title, f"{rate:,.0f}", f"{bare:,.0f}", f"{rate / bare:.0%}")


def grid():
    header("`--search paper`", *RATES)
    shares(["leafgrid"], "lisa_cnn", {"lisa-hq": [DATA / "lisa-hq"], "40 of 256 px": STOPS})


def searches():
    header("`--search paper --budget 450`", *RATES)
    for name, own in (("lisa_cnn", DATA / "lisa-hq"), ("gtsrb_stn", HQ)):
        sets = {own.name: [own], "40 of 256 px": STOPS}
        shares(["shadow", "laser", "reflect"], name, sets, "--budget", 450)


def best_time(network, inputs):
    return min(timeit.repeat(lambda: network(*inputs), number=1, repeat=5))


@cache
def stargan_candidate(threads=0):
    """Seconds for one, as `damage --generator` runs the paper's network: in ONNX, encoded once."""
    from natadv_core.models.wear_generator import WearGenerator
    from natadv_core.runtime.session import Runtime
    from natadv_models.export.wear import export_wear
    from natadv_models.wear.stargan import BOTTLENECK, STYLE, StarGan

    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "paper.onnx")).write_bytes(
            export_wear(StarGan(256, 512), styles=False)
        )
        painter = WearGenerator(Runtime("cpu", threads), path).painter
    shapes = {"features": (1, 512, BOTTLENECK, BOTTLENECK), "style": (1, STYLE)}
    rng = np.random.default_rng(0)
    return best_time(
        painter.run, [{name: rng.random(shape, np.float32) for name, shape in shapes.items()}]
    )


def attack():
    """Both sides use every core. The paper's is given as many queries as our Algorithm 1 makes."""
    header(
        "Wear on 40 signs of 256 px", "Model", "Queries a sign", "Seconds a sign", "Times as fast"
    )
    for name in ("lisa_cnn", "gtsrb_stn"):
        each = stargan_candidate() + 1 / bare_rate(name)
        runs = {
            title: searched("damage", STOPS, name, "--alpha", 1.5, "--search", search)
            for title, search in (("ours, Algorithm 1", "paper"), ("ours, adaptive", "adaptive"))
        }
        queries = runs["ours, Algorithm 1"][0]
        theirs = {"the paper's generator, Algorithm 1, scaled": (queries, queries * each)}
        for title, (count, taken) in (theirs | runs).items():
            cells = f"{count / len(STOPS):.0f}", f"{taken / len(STOPS):.2f}"
            row(title, name, *cells, f"{queries * each / taken:,.0f}")


def generator():
    """Operations are counted in the torch module: two per multiply-add, else one per value."""
    import torch
    from torch.utils._python_dispatch import TorchDispatchMode
    from torch.utils.flop_counter import FlopCounterMode

    from natadv_core.models.wear_generator import WearGenerator
    from natadv_core.runtime.session import Runtime
    from natadv_models.export.wear import layered_parts
    from natadv_models.wear.layered import Layered

    class Pointwise(TorchDispatchMode):
        count = 0

        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **(kwargs or {}))
            self.count += 0 if function.is_view else result.numel()
            return result

    header("Wear generator at 256 px", "GFLOP", "ms on one core")
    parts, bundled = layered_parts(Layered()), WearGenerator(Runtime("cpu"))
    for part, title in (
        ("encoder", "once per sign"),
        ("painter", "per candidate, the graph alone"),
    ):
        network, example, _ = parts[part]
        inputs = example(254)  # 254 x 259: a little over 256 x 256
        inputs |= {name: inputs[name][:1] for name in inputs.keys() & {"style", "alpha"}}
        with torch.no_grad(), FlopCounterMode(display=False) as products, Pointwise() as others:
            network(*inputs.values())
        session = bundled.painter if part == "painter" else bundled.part(part)
        start = time.perf_counter()
        for _ in range(200):
            session.run({name: tensor.numpy() for name, tensor in inputs.items()})
        taken = (time.perf_counter() - start) * 5
        row(title, f"{(products.get_total_flops() + others.count) / 1e9:.3f}", f"{taken:.1f}")
    cv2.setNumThreads(1)
    pixels = cv2.resize(api.as_sample(STOPS[0]).pixels, (256, 256))
    instance = AttackInstance(Sample(pixels), SignImage.whole(pixels), Wear(bundled, 1.5))
    row_ = instance.space.draw(np.random.default_rng(0))
    whole = best_time(lambda: instance.renderer.legibility(instance.renderer.render_one(row_)), ())
    row("per candidate, to an 8-bit image and its legibility", "", f"{1000 * whole:.1f}")
    row("the paper's, per candidate, in ONNX", "", f"{1000 * stargan_candidate(1):.0f}")


def fid():
    header("`fid`", "Seconds")
    sides = DATA / "wear/eval/clean", DATA / "wear/eval/worn"
    with tempfile.TemporaryDirectory() as folder:
        fresh = os.environ | {"NATADV_CACHE": folder}
        for title in ("265 against 53, empty cache, 1,000 resamples", "the same again"):
            row(title, f"{run(*NATADV, 'fid', *sides, env=fresh)[1]:.2f}")
        output, taken = run(*BASELINE, "fid", *sides)
        each = float(output.split()[1])
        row("clean-fid's method, without an interval", f"{taken - 19 * each:.2f}")
        row(
            "clean-fid's method, 1,000 resamples (20 timed, then scaled)",
            f"{taken + 981 * each:.0f}",
        )
        paths = sorted((DATA / "gtsrb-test").rglob("*.png"))[:400]
        saved, start = [Path(folder, name) for name in ("a.npz", "b.npz")], time.perf_counter()
        for half, target in zip((paths[::2], paths[1::2]), saved, strict=True):
            images = b"".join(path.read_bytes() for path in half)
            natadv("fid", "-", "--save-features", target, "--no-cache", stdin=images)
        row("features of 200 and 200 images", f"{time.perf_counter() - start:.2f}")
        row("1,000 resamples of those", f"{seconds(*NATADV, 'fid', *saved, '--no-cache'):.2f}")


if __name__ == "__main__":
    main([commands, transform, perturb, grid, searches, attack, generator, fid])
