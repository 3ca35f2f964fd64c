"""Check fid's intervals and floor by simulation: python benchmarks/fid_interval.py [FEATURES.npz]

Small sets are drawn many times from two populations. An interval should hold the mean over
the draws 95% of the time, and the floor should match the FID of two sets from one population.
The populations are heavy-tailed normals, or the saved features given, split along one direction.
"""

import sys
from pathlib import Path

import numpy as np

from natadv_core.metrics.distribution import compare_sets
from natadv_core.metrics.feature_sets import FeatureSet

DRAWS = 200
rng = np.random.default_rng(0)


def populations():
    if len(sys.argv) > 1:
        features = rng.permutation(FeatureSet.load(Path(sys.argv[1])).values)
    else:
        features = rng.standard_t(6, (20_000, 512)) * np.arange(1, 513) ** -0.6
    lean = features[:, :8].sum(axis=1)
    lean = (lean - lean.mean()) / lean.std() + rng.normal(size=len(features))
    return {"same": (features, features), "different": (features[lean > 0], features[lean <= 0])}


def draw(first, second, sizes):
    if first is second:
        return np.split(rng.choice(first, sum(sizes), replace=False), [sizes[0]])
    return [rng.choice(p, n, replace=False) for p, n in zip((first, second), sizes, strict=True)]


def coverage(records, estimate, interval):
    mean = np.mean([record[estimate] for record in records])
    return np.mean([record[interval][0] <= mean <= record[interval][1] for record in records])


if __name__ == "__main__":
    print("| Populations | Sizes | Mean FID | Mean floor | FID coverage | KID coverage |")
    print("|---|---|---|---|---|---|")
    for name, (first, second) in populations().items():
        for sizes in ((10, 10), (50, 50), (150, 30)):
            runs = [compare_sets(*draw(first, second, sizes), 90, seed) for seed in range(DRAWS)]
            fid, floor = (np.mean([run[key] for run in runs]) for key in ("fid", "floor"))
            held = coverage(runs, "fid", "interval"), coverage(runs, "kid", "kid_interval")
            print(f"| {name} | {sizes} | {fid:.2f} | {floor:.2f} | {held[0]:.1%} | {held[1]:.1%} |")
