"""Rerun the papers' tables at a chosen size: python benchmarks/papers.py [SECTION...] [OPTIONS]

Trained models are kept in --work, and a stopped run resumes.
"""

import argparse
import csv
import zipfile
from collections import Counter
from pathlib import Path
from statistics import mean

import numpy as np
import pandas as pd
from harness import DATA, damaged_signs, header, model, natadv, records, row, subset

from natadv_core.check.statistics import interval, sign_test
from natadv_core.data.sample import Sample

HQ = DATA / "gtsrb-hq"
PUBLISHED = ("--search", "paper")
ATTACKS = {"laser": (), "shadow": (), "reflect": (), "damage": ("--alpha", 1.5)}
WEAR_SEARCHES = {
    "Algorithm 1": PUBLISHED,
    "Algorithm 1, legible": (*PUBLISHED, "--min-legibility", 0.8),
    "adaptive": (),
}


def trained(name, manifest, *options):
    run, exported = SIZE.work / name, SIZE.work / f"{name}.onnx"
    if not exported.exists():
        natadv("train", "classifier", manifest, "--validation", 0, "-o", run, *options)
        natadv("export", run, "-o", exported)
    return exported


def training_manifest():
    if not (manifest := SIZE.work / "gtsrb-train.csv").exists():
        zipfile.ZipFile(DATA / "gtsrb-train.zip").extractall(SIZE.work)
    return manifest


def small(augment, seed=0):
    """The small network, trained on GTSRB with these augmentations, if any."""
    options = ("--epochs", SIZE.epochs, "--seed", seed, *("--augment", augment) * bool(augment))
    name = f"{augment or 'plain'}-{SIZE.epochs}-{SIZE.frames or 'all'}-{seed}"
    return trained(name, largest_frames() if SIZE.frames else training_manifest(), *options)


def largest_frames():
    """A manifest of a few frames of each physical sign, since its frames are much alike."""
    frames = pd.read_csv(training_manifest()).sort_values("Width", kind="stable")
    kept = frames.groupby(frames.Path.str.rpartition("_")[0]).tail(SIZE.frames)
    kept.to_csv(manifest := SIZE.work / f"largest-{SIZE.frames}.csv", index=False)
    return manifest


def read(network, *inputs, stdin=b""):
    """Each image's id, and whether it is read correctly."""
    found = records(natadv("classify", *inputs, "-m", network, stdin=stdin))
    return {record["id"]: record["prediction"]["correct"] for record in found}


def share(verdicts):
    """With Wilson's interval, over physical signs where the file names tell them."""
    signs = [Sample(None, {"id": name}).group or name for name in verdicts]
    groups = np.unique(signs, return_inverse=True)[1]
    low, high = interval(np.bincount(groups, list(verdicts.values())), np.bincount(groups))
    return f"{mean(verdicts.values()):.1%} ({low * 100:.0f} to {high * 100:.0f})"


def architectures():
    """The wear paper's Tables I and III: ten classes of large photos, as in its GTSRB-HQ."""
    with training_manifest().open() as file:
        large = [r for r in csv.DictReader(file) if min(int(r["Width"]), int(r["Height"])) >= 96]
    classes = [label for label, _ in Counter(r["ClassId"] for r in large).most_common(10)]
    lines = (f"{r['Path']},{r['ClassId']}\n" for r in large if r["ClassId"] in classes)
    (manifest := SIZE.work / "ten-classes.csv").write_text("path,label\n" + "".join(lines))
    signs, networks = subset(SIZE.work / "ten", HQ, SIZE.signs, classes), {}
    for arch in SIZE.archs:
        frozen = ["--freeze"] * (arch in SIZE.frozen)
        options = ("--arch", arch, "--size", SIZE.side, "--epochs", SIZE.tuning, *frozen)
        networks[arch] = trained(f"{arch}-{SIZE.side}-{SIZE.tuning}", manifest, *options)
    header(f"Misread, of {SIZE.signs}", *networks)
    row("clean", *(f"{1 - mean(read(n, signs).values()):.0%}" for n in networks.values()))
    transfers = []
    for tool, options in ATTACKS.items():
        limits = (*options, *PUBLISHED, "--budget", 450)
        found = {arch: natadv(tool, signs, "-m", n, *limits) for arch, n in networks.items()}
        rates = {
            source: [1 - mean(read(n, stdin=images).values()) for n in networks.values()]
            for source, images in found.items()
        }
        row(tool, *(f"{own[place]:.0%}" for place, own in enumerate(rates.values())))
        transfers += [(tool, source, *(f"{x:.0%}" for x in own)) for source, own in rates.items()]
    header("Attack", "Found on", *networks)
    for cells in transfers:
        row(*cells)


def hardening():
    """Table V, and attacks that the hardened model never trained on. quality.py has adaptive wear.

    A sign holds unless it is fooled or misread when clean, so doubtful results are among those.
    """
    names = ("gtsrb", "gtsrb-robust")
    header("Accuracy", *names)
    for title, signs in (("gtsrb-test", DATA / "gtsrb-test"), ("gtsrb-hq", HQ)):
        row(f"clean, {title}", *(sum(read(name, signs).values()) for name in names))
    tests = {
        "wear, Algorithm 1": ("damage", "--alpha", 1.5, *PUBLISHED),
        "leaves, adaptive": ("leafgrid",),
        "shadow, adaptive": ("shadow",),
    }
    signs = subset(SIZE.work, HQ, SIZE.signs)

    def held(command, name):
        found = records(natadv(*command, signs, "-m", name, "--json"))
        statuses = {r["id"]: r["attack"]["status"] for r in found}
        holds = {key: status in ("held", "doubtful") for key, status in statuses.items()}
        return f"{share(holds)}, {list(statuses.values()).count('doubtful')} doubtful"

    for title, command in tests.items():
        row(title, *(held(command, name) for name in names))


def purification():
    """Table VI. In the paper's setting, the search sees the bare classifier."""
    header("Defense", "Clean", *WEAR_SEARCHES, "adaptive, seeing the defense")
    attack = ("damage", subset(SIZE.work, HQ, SIZE.signs), "-m", "gtsrb", "--alpha", 1.5)
    found = [natadv(*attack, *options) for options in WEAR_SEARCHES.values()]
    for defense in ((), ("--defense", "purify"), ("--defense", "restore")):
        aware = natadv(*attack, *defense)
        results = [read("gtsrb", HQ, *defense)]
        results += [read("gtsrb", *defense, stdin=images) for images in [*found, aware]]
        row(*defense[1:] or ["none"], *(f"{mean(r.values()):.1%}" for r in results))


def damaged():
    """Table VII, on real worn and defaced signs. Their GTSRB classes are model-labelled."""
    signs = damaged_signs(SIZE.work)
    networks = {kind or "plain": small(kind) for kind in ("", "weather", "wear")}
    networks |= {"gtsrb": "gtsrb", "gtsrb-robust": "gtsrb-robust"}
    header(
        "Model",
        "Accuracy",
        "Errors: worn",
        "defaced",
        "p against plain",
        "gtsrb-test",
    )
    for name, network in networks.items():
        own = read(network, signs)
        if name in ("plain", "gtsrb"):
            plain = own
        errors = [sum(not own[k] for k in own if f"{kind}/" in k) for kind in ("worn", "defaced")]
        better, worse = (sum(a[k] > b[k] for k in own) for a, b in ((own, plain), (plain, own)))
        chance = "" if own is plain else f"{sign_test(better, worse):.2f}"
        clean = mean(read(network, DATA / "gtsrb-test").values())
        row(name, share(own), *errors, chance, f"{clean:.1%}")


def defaced():
    """Plain training against wear and covers, for equally many steps, under three seeds."""
    signs = damaged_signs(SIZE.work)
    header("Training", "Errors on real signs, by seed", "Worn", "Defaced", "gtsrb-test")
    for kinds in ("", "wear,cover"):
        networks = [small(kinds, seed) for seed in range(3)]
        runs = [read(network, signs) for network in networks]
        errors = [
            [sum(not own[k] for k in own if f"{kind}/" in k) for kind in ("worn", "defaced")]
            for own in runs
        ]
        clean = mean(mean(read(network, DATA / "gtsrb-test").values()) for network in networks)
        by_seed = ", ".join(str(sum(own)) for own in errors)
        row(kinds or "plain", by_seed, *np.sum(errors, axis=0), f"{clean:.1%}")


def advcam():
    """The wear paper's one white-box baseline, beside wear, on the small network."""
    from advcam import attack_signs

    network, signs = small(""), subset(SIZE.work, HQ, SIZE.signs)
    styles = DATA / "wear/train/worn"
    found = {"AdvCam": attack_signs(network.with_suffix(""), signs, styles, SIZE.steps)}
    (SIZE.work / "advcam.pngs").write_bytes(found["AdvCam"])
    for title, options in WEAR_SEARCHES.items():
        found[f"wear, {title}"] = natadv("damage", signs, "-m", network, "--alpha", 1.5, *options)
    header("Attack", "Misread", "SSIM", "Misread at legibility 0.8")
    row("none", f"{sum(not x for x in read(network, signs).values())} of {SIZE.signs}", "", "")
    for title, images in found.items():
        results = records(natadv("classify", "-m", network, stdin=images))
        wrong = [r["attack"] for r in results if not r["prediction"]["correct"]]
        legible = sum(attack["legibility"] >= 0.8 for attack in wrong)
        ssim = mean(r["attack"]["ssim"] for r in results)
        row(title, f"{len(wrong)} of {len(results)}", f"{ssim:.3f}", legible)


def leaves():
    """The leaf paper's Table 1, on every sign of its five classes in lisa-hq."""
    header("Sign", "Maple", "Oak", "Poplar", "Commonest misreading", "Mean confidence")
    for label in ("yield", "stop", "turnRight", "pedestrianCrossing", "merge"):
        grid = ("leafgrid", DATA / "lisa-hq" / label, "--label", label, "-m", model("lisa_cnn"))
        runs = [
            records(natadv(*grid, *PUBLISHED, "--leaf", leaf, "--json"))
            for leaf in ("maple", "oak", "poplar")
        ]
        fooled = [
            [r["prediction"] for r in run if r["attack"]["status"] == "fooled"] for run in runs
        ]
        every = [prediction for own in fooled for prediction in own]
        common = Counter(prediction["label"] for prediction in every).most_common(1)
        sure = [common[0][0], f"{mean(p['confidence'] for p in every):.0%}"] if every else ["", ""]
        row(label, *(f"{len(own)}/{len(runs[0])}" for own in fooled), *sure)


if __name__ == "__main__":
    every = (architectures, advcam, hardening, purification, damaged, defaced, leaves)
    sections = {section.__name__: section for section in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=list(sections))
    parser.add_argument("--work", type=Path, default=Path("runs/papers"))
    parser.add_argument("--signs", type=int, default=40, help="of gtsrb-hq, to attack")
    parser.add_argument("--archs", nargs="+", default=["resnet18", "mobilenet", "vit-b"])
    parser.add_argument("--frozen", nargs="*", default=["vit-b"])
    parser.add_argument("--side", type=int, default=64, help="of the paper's architectures")
    parser.add_argument("--tuning", type=int, default=8, help="epochs, for those")
    parser.add_argument("--epochs", type=int, default=20, help="for Table VII's models")
    parser.add_argument("--frames", type=int, help="of each sign, for those; default: all")
    parser.add_argument("--steps", type=int, default=150, help="of AdvCam")
    SIZE = parser.parse_args()
    SIZE.work.mkdir(parents=True, exist_ok=True)
    for section in SIZE.sections:
        sections[section]()
