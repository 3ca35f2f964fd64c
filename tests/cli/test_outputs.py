"""Files, folders and terminals."""

import contextlib
import json
import os
import subprocess
from pathlib import Path

import pytest
from PIL import Image

from natadv_core.io.files import write_file
from tests.support import COMMAND, SIGNS, SPEED, STOP, lines, load, natadv, pictures, refusal


def written(folder="."):
    return sorted(p.relative_to(folder).as_posix() for p in Path(folder).rglob("*") if p.is_file())


def on_terminal(*arguments):
    main, child = pytest.importorskip("pty").openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), child)
    process = subprocess.Popen([*COMMAND, *map(str, arguments)], env=environment, **streams)
    os.close(child)
    screen = b""
    with contextlib.suppress(OSError):  # reading fails once the command has closed the terminal
        while chunk := os.read(main, 4096):
            screen += chunk
    os.close(main)
    return process.wait(), screen.decode()


def test_a_folder_keeps_relative_paths_and_json_points_at_them():
    done = natadv("damage", SIGNS, "-o", "out", "--json")
    assert written("out") == written(SIGNS)
    assert lines(done)[0]["image"] == "out/1/speed-30.png"
    again = pictures(natadv("mask", stdin=done.stdout))[0]
    assert (again.label, again.record["attack"]["name"]) == ("1", "wear")
    assert again.original


def test_nothing_is_replaced_without_force():
    Path("a.png").write_text("mine")
    assert "--force" in refusal("mask", STOP, "-o", "a.png")
    Path("stop.png").write_text("mine")
    assert "--force" in natadv("mask", STOP, "-o", ".", code=2).stderr
    assert Path("a.png").read_text() == Path("stop.png").read_text() == "mine"
    natadv("mask", STOP, "-o", "a.png", "--force")
    assert load("a.png").mask.any()


def test_one_file_takes_one_png():
    assert "one image" in refusal("mask", STOP, SPEED, "-o", "a.png")
    assert "PNG" in refusal("mask", STOP, "-o", "a.jpg")
    assert written() == []


def test_equal_stems_and_variants_all_survive():
    for name in ("a.jpg", "a.png"):
        Image.open(STOP).save(name)
    natadv("damage", "a.jpg", "a.png", "--count", "2", "-o", "out")
    assert written("out") == ["a.1-2.png", "a.1.png", "a.2-2.png", "a.2.png"]
    assert len({load(path).digest for path in Path("out").iterdir()}) == 4


def named(*ids):
    return "".join(json.dumps({"id": name, "image": str(STOP)}) + "\n" for name in ids).encode()


def test_an_id_never_leads_out_of_the_folder(tmp_path):
    ids = ["../up.png", str(tmp_path / "abs.png"), "..\\..\\win.png", "..", "./C:/.. /D:drive.png"]
    natadv("mask", "-o", "out", stdin=named(*ids))
    assert written() == [f"out/{stem}.png" for stem in ("abs", "drive", "image", "up", "win")]


def test_an_id_that_cannot_name_a_file_costs_no_other():
    ids = named("x" * 300, "x" * 300 + "/a", "\ud800", "fine")
    assert len(natadv("mask", "-o", "out", stdin=ids, code=2).stderr.splitlines()) == 3
    assert written() == ["out/fine.png"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_or_device_is_never_replaced():
    os.mkfifo("pipe")
    assert "ordinary file" in refusal("check", SIGNS, "--markdown", "pipe")
    assert Path("pipe").is_fifo()


def test_a_disk_that_fills_up_leaves_the_old_file_and_no_draft():
    resource = pytest.importorskip("resource")
    Path("a.png").write_text("mine")
    done = subprocess.run(
        [*COMMAND, "mask", STOP, "-o", "a.png", "--force"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (3, b"natadv: cannot write a.png: File too large\n")
    assert (written(), Path("a.png").read_text()) == (["a.png"], "mine")


def test_an_interrupt_in_the_middle_of_a_write_leaves_nothing(monkeypatch):
    def write_half(path, data):
        path.write_text("ha")
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "write_bytes", write_half)
    with pytest.raises(KeyboardInterrupt):
        write_file(Path("a.png"), b"half", force=False)
    assert written() == []


def test_on_a_terminal_images_go_to_files():
    code, screen = on_terminal("damage", STOP)
    assert (code, screen.strip(), written()) == (0, "wrote stop.damage.png", ["stop.damage.png"])


def test_on_a_terminal_measures_are_a_table_and_names_stay_text():
    Image.open(STOP).save("[red]a\x1b[2J.png")
    code, screen = on_terminal("classify", "[red]a\x1b[2J.png", SIGNS)
    assert code == 0
    assert "[red]a\\x1b[2J.png" in screen
    assert "Keep right" in screen
    assert "0/9" in screen  # the progress bar


def test_on_a_terminal_no_input_is_an_error_not_a_wait():
    code, screen = on_terminal("classify")
    assert code == 2
    assert "no input" in screen


def test_leafgrid_writes_every_candidate_and_a_heatmap():
    grid = ("--search", "paper", "--leaf", "oak", "--ratios", "0.3", "--angles", "0,90")
    done = natadv("leafgrid", SPEED, *grid, "--step", "0.125", "--all", "--heatmap", "map.png")
    attacks = [sample.record["attack"] for sample in pictures(done)]
    assert len({(*a["center"], a["angle"]) for a in attacks}) == len(attacks) > 20
    read = lines(natadv("classify", stdin=done.stdout))
    assert [r["prediction"]["index"] != 1 for r in read] == [
        a["status"] == "fooled" for a in attacks
    ]
    assert Image.open("map.png").size == (480, 554)
