"""All attacks side by side, views, and check: python benchmarks/gate.py [SECTION...]"""

import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from statistics import mean
from unittest.mock import patch

import numpy as np
from harness import DATA, NATADV, header, main, model, natadv, records, row, subset
from quality import GERMAN, attack, attack_header

from natadv_core.perturbations.registry import USUAL

SIGNS = int(os.environ.get("SIGNS", "100"))  # for `table_one`, `queries` and `cost`
HQ, STN = DATA / "gtsrb-hq", model("gtsrb_stn")
TOOLS = {"damage": ("--alpha", 1.5), "leafgrid": (), "shadow": (), "laser": (), "reflect": ()}
PATTERN = ("entropy", "coverage", "largest_region", "elongation")


def table_one():
    """The wear paper's Tables I and X, at one budget and mask."""
    attack_header("Leaf ratio")
    patterns, folder = {}, tempfile.TemporaryDirectory()
    signs = subset(folder.name, HQ, SIGNS)
    for tool, options in TOOLS.items():
        for search, floor in (("adaptive", 0.8), ("adaptive", 0), ("paper", 0.8), ("paper", 0)):
            limits = ("--search", search, "--min-legibility", floor, "--budget", 450)
            title = f"{tool}, {search}, floor {floor}"
            found = attack(tool, "gtsrb_stn", title, *options, *limits, signs=signs)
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


def checked(count, **settings):
    """A check of so many signs in this process: its report, CPU seconds, and those in the model."""
    import cv2

    from natadv_core.check.check import Check
    from natadv_core.check.executors import in_process
    from natadv_core.check.settings import Settings
    from natadv_core.io.sources import read_sources
    from natadv_core.runtime.session import Session

    cv2.setNumThreads(1)
    job, run, inside = Check(Settings(**settings), {}, "cpu"), Session.run, []

    def timed(session, *arguments):
        start, result = time.process_time(), run(session, *arguments)
        if session.path == job.config.models[0].path:
            inside.append(time.process_time() - start)
        return result

    with tempfile.TemporaryDirectory() as folder, patch.object(Session, "run", timed):
        signs, start = read_sources([str(subset(folder, HQ, count))]), time.process_time()
        list(job.run(signs, in_process(job.evaluator)))
        return job.report()[0], time.process_time() - start, sum(inside)


def full_ladder(search, ladder):
    """Up the strengths until one fools, each with its whole budget."""
    results = []
    for instance in ladder:
        results += search.at_each([instance])
        if results[-1].final.fools:
            break
    return results


def queries():
    """The nine attacks of 0.2.0 on gtsrb. A failure is a sign that does not hold in a test."""
    from natadv_core.check.ladder_search import LadderSearch

    nine = [name for name in USUAL if name != "sticker"]
    reports = {"`check`": checked(SIGNS, attacks=nine)[0]}
    with patch.object(LadderSearch, "downward", full_ladder):
        reports["The full ladder"] = checked(SIGNS, attacks=nine)[0]
    header(f"{SIGNS} signs", "Queries a sign", "Failures", *nine)
    for title, report in reports.items():
        (own,), failures = report.models, dict.fromkeys(nine, 0)
        for test in own.tests:
            failures[test.attack] += test.worst.total - test.worst.correct
        row(title, round(own.queries / SIGNS), sum(failures.values()), *failures.values())


def as_slow_as_resnet(path):
    """gtsrb's answers at the cost of a ResNet-18 at 224 px, whose own weights are random."""
    import onnx
    import torch
    from onnx import compose, helper, numpy_helper
    from torchvision.models import resnet18

    from natadv_core.runtime.weights import bundled

    axes = {
        "input_names": ["images"],
        "dynamic_axes": {"images": {0: "batch"}},
        "opset_version": 18,
    }
    network, example = resnet18(num_classes=43).eval(), torch.rand(2, 3, 224, 224)
    with warnings.catch_warnings(action="ignore"):  # of the older exporter, which is quicker
        torch.onnx.export(network, example, path, output_names=["resnet"], dynamo=False, **axes)
    large, small = onnx.load(path), compose.add_prefix(onnx.load(bundled("gtsrb")), "small/")
    constants = {"side": np.array([40, 40]), "tiny": np.float32(1e-20)}
    shrink = {"mode": "linear", "antialias": 1, "axes": [2, 3]}
    large.graph.initializer.extend(small.graph.initializer)
    large.graph.initializer.extend(numpy_helper.from_array(v, n) for n, v in constants.items())
    large.graph.node.extend(
        [
            helper.make_node("Resize", ["images", "", "", "side"], ["small/images"], **shrink),
            *small.graph.node,
            helper.make_node("Mul", ["resnet", "tiny"], ["nothing"]),
            helper.make_node("Add", ["small/logits", "nothing"], ["logits"]),
        ]
    )
    large.graph.output[0].name, large.ir_version = "logits", small.ir_version
    large.metadata_props.extend(small.metadata_props)
    onnx.save(large, path)
    return str(path)


def cost():
    """The default check, and the same again with its report as the baseline."""
    import msgspec

    titles = ("Queries a sign", "CPU seconds a sign", "Times the model's own")
    header("Model", "Signs", *titles, "With its baseline: queries", "and time")
    with tempfile.TemporaryDirectory() as folder:
        slow, saved = as_slow_as_resnet(Path(folder, "resnet.onnx")), Path(folder, "baseline.json")
        for title, path, count in (("gtsrb", "gtsrb", SIGNS), ("ResNet-18", slow, SIGNS // 4)):
            report, seconds, inside = checked(count, model=(path,))
            saved.write_bytes(msgspec.json.encode(report))
            again, replayed, _ = checked(count, model=(path,), baseline=str(saved))
            assert again.failures == report.failures
            spent = report.models[0].queries
            shares = (f"{again.models[0].queries / spent:.0%}", f"{replayed / seconds:.0%}")
            own = (round(spent / count), f"{seconds / count:.1f}", f"{seconds / inside:.2f}")
            row(title, count, *own, *shares)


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
    main([memory, table_one, views, models, queries, cost])  # memory first: a peak cannot be reset
