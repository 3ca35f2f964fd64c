"""All attacks side by side, views, and check: python benchmarks/gate.py [SECTION...]"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from statistics import mean

from harness import DATA, NATADV, header, main, model, natadv, records, row, subset
from quality import GERMAN, attack, attack_header

HQ, STN = DATA / "gtsrb-hq", model("gtsrb_stn")
TOOLS = {"damage": ("--alpha", 1.5), "leafgrid": (), "shadow": (), "laser": (), "reflect": ()}
PATTERN = ("entropy", "coverage", "largest_region", "elongation")


def table_one():
    """The wear paper's Tables I and X, at one budget and mask."""
    attack_header("Leaf ratio")
    patterns = {}
    for tool, options in TOOLS.items():
        for search, floor in (("adaptive", 0.8), ("adaptive", 0), ("paper", 0.8), ("paper", 0)):
            limits = ("--search", search, "--min-legibility", floor, "--budget", 450)
            found = attack(tool, "gtsrb_stn", f"{tool}, {search}, floor {floor}", *options, *limits)
            if tool not in patterns:
                patterns[tool] = records(natadv("compare", "--summary", stdin=found))
    header("Attack", *PATTERN)
    for tool, summary in patterns.items():
        means = {r["metric"]: r["fooled"]["mean"] for r in summary}
        row(tool, *(f"{means[metric]:.2f}" for metric in PATTERN))


def views():
    shares = ("views", "clean_views", "brightness", "blur", "fog", "snow")
    header("`damage --alpha 1.5`", "Fooled", "SSIM", "Mean queries", *shares)
    for options in ((), ("--views", 8, "--budget", 3000)):
        with tempfile.TemporaryDirectory() as folder:
            signs = subset(folder, HQ, 100)
            found = natadv("damage", signs, "-m", STN, "--alpha", 1.5, *options, "--json")
        fooled = [r["attack"] for r in records(found) if r["attack"]["status"] == "fooled"]
        (summary,) = records(natadv("survive", "-m", STN, "--summary", stdin=found))
        means = (
            f"{mean(a['ssim'] for a in fooled):.3f}",
            f"{mean(a['queries'] for a in fooled):.0f}",
        )
        title = " ".join(map(str, options))
        row(title, len(fooled), *means, *(f"{summary[name]:.0%}" for name in shares))


def models():
    """The default check on each model: typical and worst-case accuracy, as means over strengths."""
    with tempfile.TemporaryDirectory() as folder:
        flags = [part for name in ("gtsrb", *GERMAN) for part in ("-m", model(name))]
        (german,) = records(natadv("check", subset(folder, HQ, 100), *flags))
    (american,) = records(natadv("check", DATA / "lisa-hq", "-m", model("lisa_cnn")))
    reports = [*german["models"], *american["models"]]
    header("", *(report["name"] for report in reports))
    row("clean", *(f"{report['clean']['accuracy']:.0%}" for report in reports))
    for name in german["settings"]["strengths"]:
        own = ([test for test in report["tests"] if test["attack"] == name] for report in reports)
        pairs = (
            [mean(t[case]["accuracy"] for t in tests) for case in ("typical", "worst")]
            for tests in own
        )
        row(name, *("{:.0%} / {:.0%}".format(*pair) for pair in pairs))
    row("least wear", *(report["least_wear"]["median"] for report in reports))
    header("Wear found on", *(report["name"] for report in german["models"]))
    shares = {
        (t["source"], t["target"]): f"{t['fooled'] / t['total']:.0%}"
        for t in german["transfer"]
        if t["attack"] == "wear"
    }
    for source in (names := [report["name"] for report in german["models"]]):
        row(source, *(shares.get((source, target), "") for target in names))


def cost():
    """Beside the time inside the model and the painters, which is timed on every tenth sign."""
    import cv2

    from natadv_core.attacks.renderer import Renderer
    from natadv_core.check.check import Check
    from natadv_core.check.settings import Settings
    from natadv_core.io.sources import read_sources
    from natadv_core.models.graph import Graph

    spent = {"model": 0, "candidates": 0, "thumbnails": 0}

    def timed(function, account):
        def wrapper(self, *arguments):
            start, result = time.perf_counter(), function(self, *arguments)
            result = iter(list(result)) if isinstance(result, map) else result
            spent[account(self)] += time.perf_counter() - start
            return result

        return wrapper

    cv2.setNumThreads(1)
    Graph.scores = timed(Graph.scores, lambda _: "model")
    Renderer.render = timed(
        Renderer.render, lambda s: "thumbnails" if s.sign.source else "candidates"
    )
    with tempfile.TemporaryDirectory() as folder:
        signs, start = subset(folder, HQ, 100), time.perf_counter()
        (report,) = records(natadv("check", signs))
        taken, evaluator = time.perf_counter() - start, Check(Settings(), {}, "cpu").evaluator
        queries = sum(
            evaluator(source.load()).queries[0] for source in list(read_sources([str(signs)]))[::10]
        )
    scale = report["models"][0]["queries"] / queries / os.cpu_count()
    header("The default check of 100 signs", "Seconds", "The check takes this many times as long")
    row(f"all of it, {report['models'][0]['queries']:,} queries", f"{taken:.0f}", "")
    for count, title in (
        (2, "the model and rendering candidates"),
        (3, "and the search's thumbnails"),
    ):
        floor = scale * sum(list(spent.values())[:count])
        row(title, f"{floor:.0f}", f"{taken / floor:.1f}")


def memory():
    header("`check --budget 4 --draws 1 --html`", "Peak MB of any process", "Seconds")
    with tempfile.TemporaryDirectory() as folder:
        for count in (150, 1500):
            signs, start = subset(folder, DATA / "gtsrb-test", count), time.perf_counter()
            options = ("--budget", "4", "--draws", "1", "--html", f"{folder}/report.html")
            subprocess.run(
                [*NATADV, "check", signs, *options], stdout=subprocess.DEVNULL, check=True
            )
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
            megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
            row(f"{count:,} signs", f"{megabytes:.0f}", f"{time.perf_counter() - start:.0f}")


if __name__ == "__main__":
    main([memory, table_one, views, models, cost])  # memory first: a peak cannot be reset
