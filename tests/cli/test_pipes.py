"""The tools joined as users join them."""

import csv
import io
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support import (
    COMMAND,
    SIGNS,
    SPEED,
    STOP,
    colour_model,
    lines,
    load,
    natadv,
    pictures,
    swatch,
)


def start(*arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes)


def test_the_main_job():
    worn = natadv("damage", STOP, "--alpha", "0.8")
    read = natadv("classify", stdin=worn.stdout)
    (record,) = lines(read)
    assert (record["id"], record["prediction"]["label"]) == ("stop.png", "Stop")
    assert record["attack"]["ssim"] < 0.98
    assert not record.keys() & {"image", "mask", "original"}
    assert Image.open(io.BytesIO(worn.stdout)).size == (256, 256)
    assert worn.stderr == read.stderr == ""


def test_the_bundled_classifier_reads_the_examples():
    assert [r["prediction"]["correct"] for r in lines(natadv("classify", SIGNS))] == [True] * 8


def test_mask_leafgrid_classify_agree():
    masked = natadv("mask", SPEED, "--label", "1")
    assert np.array_equal(pictures(masked)[0].pixels, load(SPEED).pixels)
    assert Image.open(io.BytesIO(masked.stdout)).mode == "RGBA"
    leafy = natadv("leafgrid", stdin=masked.stdout)
    (record,) = lines(natadv("classify", "-", stdin=leafy.stdout))
    assert (record["attack"]["status"], record["prediction"]["correct"]) == ("fooled", False)


def test_a_binary_mask_serves_as_a_mask():
    Path("mask.png").write_bytes(natadv("mask", STOP, "--binary").stdout)
    assert np.unique(load("mask.png").pixels).tolist() == [0, 255]
    assert natadv("damage", STOP, "--mask", "mask.png").stdout == natadv("damage", STOP).stdout


def test_json_lines_can_be_filtered_and_keep_unknown_fields():
    stops = [
        r | {"mine": [1]} for r in lines(natadv("damage", SIGNS, "--json")) if r["label"] == "14"
    ]
    assert stops[0]["image"].startswith("data:image/png;base64,")
    (record,) = lines(natadv("classify", stdin=json.dumps(stops[0]).encode()))
    assert (record["id"], record["mine"]) == ("14/stop.png", [1])


def test_results_do_not_depend_on_neighbours_or_jobs():
    attack = ("damage", "-m", "gtsrb", "--budget", "12")
    batch = pictures(natadv(*attack, SPEED, STOP, "--jobs", "3"))
    (alone,) = pictures(natadv(*attack, "--jobs", "1", stdin=STOP.read_bytes()))
    assert np.array_equal(batch[1].pixels, alone.pixels)
    assert batch[1].record["attack"] == alone.record["attack"]


@pytest.mark.parametrize("form", ["png", "json"])
def test_the_first_result_appears_before_the_input_ends(form):
    one = STOP.read_bytes() if form == "png" else natadv("mask", STOP, "--json").stdout
    with start("classify") as process:
        process.stdin.write(one)
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["prediction"]["index"] == 14
    assert process.returncode == 0


def test_a_closed_pipe_exits_141_silently():
    with start("damage", STOP, "--count", "500") as process:
        process.stdout.read(10)
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (141, b"")


def test_an_interrupt_exits_130_and_leaves_whole_files():
    with start("damage", STOP, "--count", "5000", "-o", "out", "--json") as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (130, b"")
    assert {load(path).pixels.shape for path in Path("out").iterdir()} == {(256, 256, 3)}


def test_help_into_a_closed_pipe_exits_141():
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run([*COMMAND, "--help"], stdout=writer).returncode == 141
    os.close(writer)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    ("rest", "code", "results", "message"),
    [
        (">/dev/full", 3, 0, b"No space left"),
        ("--help >/dev/full", 3, 0, b"No space left"),
        (">&-", 3, 0, b"Bad file descriptor"),
        ("-m gone 2>/dev/full", 2, 0, b""),
        ("gone.png 2>&-", 2, 1, b""),
    ],
)
def test_a_full_or_closed_output_never_looks_like_a_failed_rule(rest, code, results, message):
    shell = ["sh", "-c", f'"$@" {rest}', "sh", *COMMAND, "classify", STOP]
    done = subprocess.run(shell, capture_output=True)
    assert (done.returncode, len(lines(done))) == (code, results)
    assert message in done.stderr


def test_csv_keeps_names_as_text():
    swatch("in/red/a.png")
    swatch('in/=1+1,"x".png', "blue")
    table = natadv("classify", "in", "-m", colour_model(), "--csv").stdout.decode()
    rows = [
        (r["id"], r["prediction.label"], r["prediction.correct"])
        for r in csv.DictReader(io.StringIO(table))
    ]
    assert rows == [('\'=1+1,"x".png', "blue", ""), ("red/a.png", "red", "true")]


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["damage", "--help"], {"numpy", "cv2", "onnxruntime"}),
        (["damage", STOP], {"torch", "rich"}),
    ],
)
def test_commands_import_only_what_they_need(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
    report = subprocess.run(command, capture_output=True, check=True).stderr.decode()
    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "typer" in imported
    assert not imported & unwanted


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_the_example_batch_script():
    shutil.copytree(SIGNS / "1", "signs/1")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", SIGNS.parent / "batch.sh", "out", "signs"]
    done = subprocess.run(command, capture_output=True, check=True, env=os.environ | {"PATH": path})
    assert b"clean: 1 of 1" in done.stdout
    assert b"wear: 0 of 1" in done.stdout
    assert load("out/leaves/1/speed-30.png").record["attack"]["name"] == "leaves"
