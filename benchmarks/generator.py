"""Realism, variety and restoration: python benchmarks/generator.py [SECTION...]"""

import csv
from functools import cache
from pathlib import Path
from statistics import mean

import numpy as np
from harness import DATA, header, main, natadv, pictures, records, row
from PIL import Image, ImageEnhance

from natadv_core.api import as_sample, networks
from natadv_core.data.sample import Sample
from natadv_core.imaging.resize import extent
from natadv_core.masks.masker import Masker
from natadv_core.metrics.distribution import kernel_distance
from natadv_core.metrics.feature_extractor import Extractor
from natadv_core.models.wear_generator import WearGenerator
from natadv_core.runtime.session import Runtime

CLEAN, WORN, HQ = DATA / "wear/eval/clean", DATA / "wear/eval/worn", DATA / "gtsrb-hq"


def originals(folder):
    return {path.name: as_sample(path) for path in sorted(folder.iterdir())}


def outputs(*arguments):
    return {sample.id: sample for sample in pictures(natadv(*arguments))}


@cache
def clip():
    return Extractor.load("clip", Runtime())


def features(samples):
    """By name. At 64 px, which evens out the sharpness of clean and worn signs."""
    images = (
        Image.fromarray(sample.pixels).resize((64, 64), Image.Resampling.LANCZOS)
        for sample in samples.values()
    )
    shrunk = [clip().prepare.shrink(np.array(image)) for image in images]
    found = np.concatenate([clip()(shrunk[n : n + 16]) for n in range(0, len(shrunk), 16)])
    return dict(zip(samples, found.astype(float), strict=True))


def kid(ours, theirs, names=None):
    sides = ([v for k, v in own.items() if names is None or k in names] for own in (ours, theirs))
    return kernel_distance(*map(np.array, sides))[0]


def shapes():
    """The names of the triangles and of the discs, by how much of its box a sign's mask fills."""
    masker, fills = Masker(), {}
    for name, sample in (originals(CLEAN) | originals(WORN)).items():
        if (mask := masker.if_any(sample)) is not None:
            fills[name] = mask[extent(mask.view(np.uint8))].mean()
    return [{k for k, fill in fills.items() if a < fill <= b} for a, b in ((0, 0.68), (0.68, 0.88))]


def realism():
    """Means of three seeds. Diamonds count as triangles, and octagons as discs."""
    worn, groups = features(originals(WORN)), shapes()
    counts = (f"{len(g - worn.keys())} clean, {len(g & worn.keys())} worn" for g in groups)
    titles = map("{}: {}".format, ("Triangles", "Discs"), counts, strict=True)
    header("Clean signs", "KID", "Its range", *titles, "Fooled")

    def report(title, sets):
        results, statuses = [], []
        for samples in sets:
            own = features(samples)
            results.append([kid(own, worn, names) for names in (None, *groups)])
            statuses += [s.record.get("attack", {}).get("status") for s in samples.values()]
        whole, *parts = zip(*results, strict=True)
        fooled = f"{statuses.count('fooled') / len(statuses):.1%}" if any(statuses) else ""
        spread = f"{min(whole):.4f} to {max(whole):.4f}"
        row(title, f"{mean(whole):.4f}", spread, *(f"{mean(p):.4f}" for p in parts), fooled)

    report("Untouched", [originals(CLEAN)])
    report("Half the saturation", [{k: desaturated(s) for k, s in originals(CLEAN).items()}])
    for command in ("recolor", "damage", "damage -m gtsrb --budget 150"):
        report(f"`{command}`", (outputs(*command.split(), CLEAN, "--seed", n) for n in range(3)))


def desaturated(sample):
    """Within the sign's mask."""
    grey = np.array(ImageEnhance.Color(Image.fromarray(sample.pixels)).enhance(0.5))
    mask = networks(0)[0].if_any(sample)
    return sample if mask is None else Sample(np.where(mask[..., None], grey, sample.pixels))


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
    clean = features(originals(CLEAN))
    before, after = (kid(features(x), clean) for x in (originals(WORN), outputs("restore", WORN)))
    row(
        "KID, wear/eval/worn to clean", f"{before:.4f}", f"{after:.4f}", f"{1 - after / before:.0%}"
    )


if __name__ == "__main__":
    main([realism, variety, like, restoration])
