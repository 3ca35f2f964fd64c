"""How near covers come to real defaced signs: python benchmarks/covers.py [SECTION...]"""

import random
from pathlib import Path
from statistics import mean

import cv2
import numpy as np
import pandas as pd
from harness import DATA, header, main, natadv, pictures, row
from PIL import Image, ImageEnhance

from natadv_core.api import as_sample, perturb
from natadv_core.masks.masker import Masker
from natadv_core.metrics.distribution import kernel_distance
from natadv_core.metrics.feature_extractor import Extractor
from natadv_core.runtime.session import Runtime

CLEAN, DEFACED = DATA / "wear/eval/clean", DATA / "wear/eval/defaced"
SORT = Path("runs/sort")
SHAPES = ("triangle", "round", "four sides")


def shape_of(mask):
    """By how well the mask fills the smallest polygon around it. An octagon counts as round."""
    if mask is None:
        return None
    hull = cv2.convexHull(cv2.findNonZero(mask.view(np.uint8))).astype(np.float32)
    area = cv2.contourArea(hull)
    if area > 0.8 * cv2.minEnclosingTriangle(hull)[0]:
        return "triangle"
    corners = cv2.approxPolyN(hull, min(4, len(hull)))
    return "four sides" if area > 0.9 * cv2.contourArea(corners) else "round"


def realism():
    """CLIP's KID, with both sides at 64 px, which evens out their sharpness."""
    extractor, masker = Extractor.load("clip", Runtime()), Masker()

    def features(images):
        small = (np.asarray(_evened(image)) for image in images)
        shrunk = list(map(extractor.prepare.shrink, small))
        batches = (shrunk[start : start + 16] for start in range(0, len(shrunk), 16))
        return np.concatenate(list(map(extractor, batches))).astype(float)

    def photos(folder):
        samples = list(map(as_sample, sorted(folder.iterdir())))
        shapes = np.array([shape_of(masker.if_any(sample)) for sample in samples])
        return [Image.fromarray(sample.pixels) for sample in samples], shapes

    def covered(kind, seed):
        made = pictures(natadv("cover", CLEAN, "--kind", kind, "--seed", seed))
        return [Image.fromarray(s.pixels) for s in made], np.array([shape_of(s.mask) for s in made])

    (clean, clean_shapes), (real, real_shapes) = photos(CLEAN), photos(DEFACED)
    reference = features(real)
    counts = (f"{s} ({sum(clean_shapes == s)}, {sum(real_shapes == s)})" for s in SHAPES)
    header("Clean signs", "KID", "Its range", *counts)
    for title, sets in {
        "untouched": [(clean, clean_shapes)],
        "saturation halved": [([ImageEnhance.Color(x).enhance(0.5) for x in clean], clean_shapes)],
        "sticker": (covered("sticker", seed) for seed in range(3)),
        "graffiti": (covered("graffiti", seed) for seed in range(3)),
    }.items():
        kids = []
        for images, shapes in sets:
            own = features(images)
            within = [(own[shapes == s], reference[real_shapes == s]) for s in SHAPES]
            kids.append([kernel_distance(*pair)[0] for pair in [(own, reference), *within]])
        overall, *by_shape = zip(*kids, strict=True)
        spread = f"{min(overall):.4f} to {max(overall):.4f}" if len(overall) > 1 else ""
        row(title, f"{mean(overall):.4f}", spread, *(f"{mean(x):.4f}" for x in by_shape))


def sort():
    """Write 30 real damaged signs and 30 of ours, shuffled, and the key in a folder of its own.

    Each real sign is matched by a clean one of its class, under the same kind of damage.
    """
    labels = pd.read_csv(DATA / "wear/labels.csv").query("path.str.startswith('eval')")
    clean = labels.query("condition == 'clean'").sample(frac=1, random_state=0)
    damaged = labels[(labels.condition != "clean") & labels["class"].isin(clean["class"])]
    entries = []
    for _, real in damaged.sample(30, random_state=0).iterrows():
        own = clean[clean["class"] == real["class"]]
        twin = (own if len(own) else clean).iloc[0]
        clean = clean.drop(twin.name)
        kind = real.condition if real.condition in ("sticker", "graffiti") else "wear"
        made = perturb(DATA / "wear" / twin.path, kind).image
        entries += [("real", kind, Image.open(DATA / "wear" / real.path).convert("RGB"))]
        entries += [("simulated", kind, Image.fromarray(made))]
    random.Random(0).shuffle(entries)
    for folder in ("pictures", "key"):
        (SORT / folder).mkdir(parents=True, exist_ok=True)
    for number, (*_, image) in enumerate(entries, 1):
        _evened(image).resize((256, 256)).save(SORT / f"pictures/{number:02}.png")
    key = pd.DataFrame([entry[:2] for entry in entries], range(1, 61), ["origin", "kind"])
    key.to_csv(SORT / "key/key.csv", index_label="picture")


def _evened(image):
    """No real sign is smaller than this, so none is the softer for its size."""
    return image.resize((64, 64), Image.Resampling.LANCZOS)


if __name__ == "__main__":
    main([realism, sort])
