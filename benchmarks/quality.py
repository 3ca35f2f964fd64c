"""Accuracy, masks and attacks: python benchmarks/quality.py [SECTION...]"""

import io
from functools import partial
from pathlib import Path
from statistics import mean, median

import numpy as np
from harness import DATA, header, main, model, natadv, pictures, records, row
from PIL import Image

from natadv_core.imaging.codecs import decode_mask

GERMAN = ("gtsrb_stn", "gtsrb_keras", "gtsrb_binary", "gtsrb_batch1")


def signs_for(name):
    return DATA / ("lisa-hq" if name == "lisa_cnn" else "gtsrb-hq")


def correct(*arguments):
    read = records(natadv("classify", *arguments))
    return f"{sum(r['prediction']['correct'] for r in read)}/{len(read)}"


def classify():
    header("Model", "gtsrb-test", "gtsrb-hq or lisa-hq")
    for name in ("gtsrb", *GERMAN, "lisa_cnn"):
        test = "" if name == "lisa_cnn" else correct(DATA / "gtsrb-test", "-m", model(name))
        row(name, test, correct(signs_for(name), "-m", model(name)))


def found_masks(*arguments, stdin=b""):
    return pictures(natadv("mask", *arguments, stdin=stdin))


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


def disc(shape, radius):
    y, x = (np.linspace(-1, 1, side) for side in shape)
    return np.hypot(y[:, None], x) <= radius


def masks():
    titles = ("Mean IoU", "Over 0.8", "Best centred disc: IoU", "Over 0.8", "Reference covered")
    header("Set", "Images", *titles, "Area ratio")
    for name in ("dfg", "belgium"):
        folder = DATA / "masks" / name
        truths = {p.stem: decode_mask(p.read_bytes()) for p in (folder / "masks").iterdir()}
        found = {Path(sample.id).stem: sample.mask for sample in found_masks(folder / "images")}
        ours = [iou(found[stem], t) if stem in found else 0 for stem, t in truths.items()]
        radii = np.arange(0.6, 1.1, 0.02)
        fixed = max(([iou(disc(t.shape, r), t) for t in truths.values()] for r in radii), key=mean)
        cells = [(f"{mean(s):.3f}", f"{np.mean(np.array(s) > 0.8):.1%}") for s in (ours, fixed)]
        pairs = [(mask, truths[stem]) for stem, mask in found.items()]
        covered = np.mean([(a & b).sum() / b.sum() for a, b in pairs])
        area = np.median([a.sum() / b.sum() for a, b in pairs])
        row(name, len(truths), *cells[0], *cells[1], f"{covered:.1%}", f"{area:.2f}")
    leaves = [Image.open(path) for path in sorted((DATA / "leaves").glob("*_ambientcg_*"))]
    stream = io.BytesIO()
    for leaf in leaves:
        Image.alpha_composite(Image.new("RGBA", leaf.size, "white"), leaf).save(stream, "PNG")
    pairs = zip(found_masks("--kind", "leaf", stdin=stream.getvalue()), leaves, strict=True)
    scores = [iou(sample.mask, np.asarray(leaf)[..., 3] > 127) for sample, leaf in pairs]
    row(
        "ambientcg leaves",
        len(scores),
        f"{mean(scores):.3f}",
        f"{np.mean(np.array(scores) > 0.8):.0%}",
        *[""] * 4,
    )


def attack(tool, name, title, *options, signs=None):
    """One row. Every verdict is checked by classify. A sign without a mask counts as held."""
    signs = signs or signs_for(name)
    found = natadv(tool, signs, "-m", model(name), *options)
    read = records(natadv("classify", "-m", model(name), stdin=found))
    total = int(correct(signs, "-m", model(name)).partition("/")[0])
    if any(r["prediction"]["correct"] != (r["attack"]["status"] == "held") for r in read):
        raise SystemExit(f"classify disagrees with {tool}")
    tried = [r["attack"] for r in read if r["attack"]["status"] != "already_wrong"]
    fooled = [a for a in tried if a["status"] == "fooled"]
    sizes = [f"{median(a['ratio'] for a in fooled):.2f}"] if tool == "leafgrid" else []
    row(
        name,
        title,
        f"{len(fooled)}/{total} ({len(fooled) / total:.1%})",
        sum(a["status"] == "doubtful" for a in tried),
        f"{mean(a['ssim'] for a in fooled):.3f}",
        f"{min(a['legibility'] for a in fooled):.2f}",
        f"{median(a['queries'] for a in tried):.0f}",
        *sizes,
    )
    return found


def attack_header(*more):
    header("Model", "Search", "Fooled", "Doubtful", "SSIM", "Least legibility", "Queries", *more)


def wear():
    attack_header()
    wear, stn = partial(attack, "damage"), "gtsrb_stn"
    for name in (stn, "lisa_cnn", "gtsrb", "gtsrb-robust"):
        wear(name, "adaptive", "--alpha", 1.5)
    wear(stn, "adaptive, `--no-judge`", "--alpha", 1.5, "--no-judge")


def leaves():
    attack_header("Ratio")
    for name in ("gtsrb_stn", "lisa_cnn"):
        attack("leafgrid", name, "adaptive")


def edges():
    """The leaf paper's claim. Each sign gets one attack per leaf, as in its Table 3."""
    header("Model", "Change", "Fooled: n, mean", "Held: n, mean", "AUC", "95% interval")
    for name in ("gtsrb_stn", "lisa_cnn"):
        grid = (
            "leafgrid",
            signs_for(name),
            "-m",
            model(name),
            "--search",
            "paper",
            "--step",
            0.125,
        )
        found = b"".join(natadv(*grid, "--leaf", leaf) for leaf in ("maple", "oak", "poplar"))
        for r in records(natadv("edges", "--summary", stdin=found))[3:]:
            groups = (f"{r[key]['count']}, {r[key]['mean']:.2f}" for key in ("fooled", "held"))
            row(
                name,
                r["metric"],
                *groups,
                f"{r['auc']:.2f}",
                "{:.2f} to {:.2f}".format(*r["interval"]),
            )


if __name__ == "__main__":
    main([classify, masks, wear, leaves, edges])
