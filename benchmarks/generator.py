"""Realism, variety and restoration: python benchmarks/generator.py [SECTION...]"""

import csv
import tempfile
from pathlib import Path
from statistics import mean

import numpy as np
from harness import DATA, header, main, natadv, pictures, records, row
from PIL import Image

from natadv_core.masks.masker import Masker
from natadv_core.models.wear_generator import WearGenerator
from natadv_core.runtime.session import Runtime

CLEAN, WORN, HQ = DATA / "wear/eval/clean", DATA / "wear/eval/worn", DATA / "gtsrb-hq"


def originals(folder):
    return [Image.open(path).convert("RGB") for path in sorted(folder.iterdir())]


def outputs(*arguments):
    return [Image.fromarray(sample.pixels) for sample in pictures(natadv(*arguments))]


def distance(images, reference):
    """With both sides at 64 px, which evens out their sharpness."""
    with tempfile.TemporaryDirectory() as folder:
        for side, own in (("a", images), ("b", originals(reference))):
            Path(folder, side).mkdir()
            for number, image in enumerate(own):
                image.resize((64, 64), Image.Resampling.LANCZOS).save(
                    f"{folder}/{side}/{number}.png"
                )
        return records(natadv("fid", f"{folder}/a", f"{folder}/b", "--resamples", 30))[0]


def realism():
    from natadv_models.export.wear import export_wear
    from natadv_models.wear.layered import Layered

    header("Clean signs", "KID", "Least and greatest", "FID")
    with tempfile.TemporaryDirectory() as folder:
        (untrained := Path(folder, "priors.onnx")).write_bytes(export_wear(Layered()))
        for title, command in (
            ("untouched", None),
            ("`recolor`", ["recolor"]),
            ("`damage`, untrained", ["damage", "--generator", untrained]),
            ("`damage`", ["damage"]),
        ):
            sets = (
                [originals(CLEAN)]
                if command is None
                else (outputs(*command, CLEAN, "--seed", seed) for seed in range(3))
            )
            results = [distance(images, WORN) for images in sets]
            kids, fids = ([result[key] for result in results] for key in ("kid", "fid"))
            row(
                title, f"{mean(kids):.4f}", f"{min(kids):.4f}, {max(kids):.4f}", f"{mean(fids):.1f}"
            )


def variety():
    header("Random wear at alpha 0.8", "Images", "Legibility 0.8 or more", "Without thinning")
    for title, signs, count in (
        ("one stop sign", DATA / "stop-signs/1.png", 64),
        ("wear/eval/clean", CLEAN, 2),
        ("gtsrb-hq", HQ, 2),
    ):
        command = ("damage", signs, "--count", count, "--json")
        both = [records(natadv(*command, *more)) for more in ((), ("--min-legibility", 0))]
        shares = (mean(r["attack"]["legibility"] >= 0.8 for r in worn) for worn in both)
        row(title, len(both[0]), *(f"{share:.1%}" for share in shares))


def like():
    """Each real worn sign lends its style to one clean sign."""
    runtime = Runtime()
    generator, masker = WearGenerator(runtime), Masker()
    with (DATA / "wear/labels.csv").open() as file:
        conditions = {Path(r["path"]).name: r["condition"] for r in csv.DictReader(file)}

    def code(sample):
        return 1 / (1 + np.exp(-generator.style_of(masker.sign(sample)[1])))

    references, targets = pictures(natadv("mask", WORN)), sorted(CLEAN.iterdir())[::5]
    pairs = list(zip(references, targets, strict=False))
    results = [pictures(natadv("damage", sign, "--like", WORN / r.id))[0] for r, sign in pairs]
    apart = np.linalg.norm(
        np.array(list(map(code, results)))[:, None] - [code(r) for r, _ in pairs], axis=2
    )
    nearer = (apart.diagonal()[:, None] < apart).sum() / (apart.size - len(apart))
    header("Reference", "Count", "Exposure: fade", "grime", "peel and scratches")
    for condition in sorted({conditions[r.id] for r, _ in pairs}):
        own = [
            s.record["attack"]["exposure"]
            for s, (r, _) in zip(results, pairs, strict=True)
            if conditions[r.id] == condition
        ]
        kinds = (("fade",), ("grime",), ("peel", "scratches"))
        row(
            condition,
            len(own),
            *(f"{mean(e[k] for e in own for k in group):.2f}" for group in kinds),
        )
    print(f"\nA result's code is nearer its own reference than another in {nearer:.1%} of pairs.")


def restoration():
    def similarity(stream):
        return mean(r["compare"]["ssim"] for r in records(natadv("compare", stdin=stream)))

    header("Measure", "Before", "After", "Gap closed")
    worn = natadv("damage", HQ, "--seed", 2027)
    before, after = similarity(worn), similarity(natadv("restore", stdin=worn))
    row(
        "SSIM, gtsrb-hq worn at alpha 0.8",
        f"{before:.3f}",
        f"{after:.3f}",
        f"{(after - before) / (1 - before):.0%}",
    )
    for title, signs in (("gtsrb-hq", HQ), ("wear/eval/clean", CLEAN)):
        row(f"SSIM, {title} as it is", 1, f"{similarity(natadv('restore', signs)):.3f}", "")
    before, after = (distance(x, CLEAN)["kid"] for x in (originals(WORN), outputs("restore", WORN)))
    row(
        "KID, wear/eval/worn to clean", f"{before:.4f}", f"{after:.4f}", f"{1 - after / before:.0%}"
    )


if __name__ == "__main__":
    main([realism, variety, like, restoration])
