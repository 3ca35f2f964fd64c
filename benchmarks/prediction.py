"""Which of check's figures foretell accuracy on real damage: python benchmarks/prediction.py

The mix of wear and stickers was fixed before any result was seen. The reports are kept in --work;
delete them to measure again.
"""

import argparse
import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from harness import DATA, NATADV, damaged_signs, header, natadv, records, row, subset

from natadv_core.check.report import EXCUSED
from natadv_core.perturbations.registry import GROUPS, USUAL_WEATHER

THIRD_PARTY = [*sorted(DATA.glob("models/gtsrb_*.onnx")), *sorted(DATA.glob("zoo/*.onnx"))]
MODELS = ["gtsrb", "gtsrb-robust", *THIRD_PARTY]
MIX = ("wear", "sticker")
FIGURES = {
    "light": ("shadow", "laser", "reflect"),
    "leaves": ("leaves",),
    "other covers": tuple(name for name in GROUPS["cover"] if name not in MIX),
}
HEADLINE, RESAMPLES = "wear and stickers", 4000


def checked(signs, attacks, budget, draws):
    """The report of one check of all models, so that each draw is rendered once."""
    path = SIZE.work / f"{'-'.join(attacks)}-{signs}-{budget}-{draws}.json"
    if not path.exists():
        command = [*NATADV, "check", subset(SIZE.work, DATA / "gtsrb-hq", signs)]
        command += [word for model in MODELS for word in ("-m", model)]
        command += ["--attacks", ",".join(attacks), "--budget", budget, "--draws", draws]
        path.write_bytes(subprocess.check_output(list(map(str, command))))
    return json.loads(path.read_bytes())["signs"]


def accuracy(signs, outcomes, right=("correct", *EXCUSED)):
    """(signs, models): the share of right readings among the outcomes picked from each result."""
    return np.array([[np.isin(outcomes(r), right).mean() for r in s["results"]] for s in signs])


def picked(field, attacks):
    return lambda result: [test[field] for test in result["tests"] if test["attack"] in attacks]


def simulated():
    drawn = checked(SIZE.signs, MIX, 2, SIZE.draws)  # 2 queries leave no room for a search
    figures = {
        "clean": accuracy(drawn, lambda result: result["clean"]),
        HEADLINE: accuracy(drawn, picked("draws", MIX)),
    }
    figures |= {name: accuracy(drawn, picked("draws", [name])) for name in MIX}
    weather = checked(SIZE.signs, USUAL_WEATHER, 2, SIZE.draws)
    figures["weather"] = accuracy(weather, picked("draws", USUAL_WEATHER))
    others = checked(SIZE.others, [name for own in FIGURES.values() for name in own], 2, 1)
    figures |= {title: accuracy(others, picked("draws", own)) for title, own in FIGURES.items()}
    searched = checked(SIZE.searched, MIX, 50, 1)
    return figures | {"worst case of wear and stickers": accuracy(searched, picked("worst", MIX))}


def real():
    manifest = damaged_signs(SIZE.work)
    reads = (records(natadv("classify", manifest, "-m", model)) for model in MODELS)
    return np.array([[r["prediction"]["correct"] for r in own] for own in reads], float).T


def resampled(table, models):
    """(resamples, models): mean accuracy over signs drawn anew. Equal sets get equal draws."""
    signs = np.random.default_rng(len(table)).integers(len(table), size=(RESAMPLES, len(table)))
    return np.take_along_axis(table[signs].mean(axis=1), models, axis=1)


def spearman(first, second):
    """Row by row. It is NaN where all values of a row are equal."""
    first, second = (pd.DataFrame(np.round(x, 9)).rank(axis=1) for x in (first, second))
    return first.corrwith(second, axis=1).to_numpy()


def span(values):
    return "{:.2f} to {:.2f}".format(*np.nanquantile(values, (0.025, 0.975)))


def report(figures, truth):
    header("Model", f"Real, of {len(truth)}", *figures)
    for index, model in enumerate(MODELS):
        shares = (f"{table[:, index].mean():.1%}" for table in (truth, *figures.values()))
        row(Path(model).stem, *shares)
    models = np.random.default_rng(0).integers(len(MODELS), size=(RESAMPLES, len(MODELS)))
    real_draws, real_mean = resampled(truth, models), truth.mean(axis=0)
    draws = {name: spearman(resampled(own, models), real_draws) for name, own in figures.items()}
    header("Figure", "Signs", "Spearman", "95%", "Less clean's, 95%", "Mean gap to real, points")
    for name, table in figures.items():
        mean = table.mean(axis=0)
        (correlation,), gap = spearman([mean], [real_mean]), 100 * (mean - real_mean).mean()
        gain = "" if name == "clean" else span(draws[name] - draws["clean"])
        row(name, len(table), f"{correlation:.2f}", span(draws[name]), gain, f"{gap:+.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("runs/prediction"))
    parser.add_argument(
        "--signs", type=int, default=300, help="of gtsrb-hq, for the mix and weather"
    )
    parser.add_argument("--draws", type=int, default=1, help="for each sign and strength")
    parser.add_argument("--others", type=int, default=60, help="signs for the other figures")
    parser.add_argument("--searched", type=int, default=20, help="signs for the worst case")
    SIZE = parser.parse_args()
    SIZE.work.mkdir(parents=True, exist_ok=True)
    report(simulated(), real())
