"""The files that check writes, with names that try to be markup."""

import base64
import html
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from natadv_core.streams.images import decode_image
from tests.checking import QUICK, check, paint_signs
from tests.support import SIGNS, SPEC, colour_model, load, natadv, refusal

LABEL = "<img src=x onerror=alert(1)>|*b* $(touch sprung) '&amp;"
MODEL = "=a<b>\x01 `touch sprung`.onnx"


@pytest.fixture
def hostile():
    paint_signs()
    Path("signs/red").rename(Path("signs", LABEL))
    colour_model(MODEL, spec=SPEC | {"labels": [LABEL, "green", "blue"]})
    files = ("--junit", "out.xml", "--markdown", "out.md", "--html", "out.html")
    return check("-m", MODEL, "--min-worst-accuracy", "1", *files, code=1)


def reproduce(page):
    """Run each command of the gallery, and pair its picture with the one shown."""
    shown = re.findall(r'<img src="data:image/png;base64,([^"]+)" alt="under', page)
    commands = [html.unescape(text) for text in re.findall("<code>(.*?)</code>", page)]
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for number, (command, data) in enumerate(zip(commands, shown, strict=True), 1):
        subprocess.run(["bash", "-c", command], check=True, env=os.environ | path)
        yield load(f"failure-{number}.png"), decode_image(base64.b64decode(data))[0]


def test_junit_has_a_case_per_rule(hostile):
    suite = ElementTree.parse("out.xml").find("testsuite")
    cases = suite.findall("testcase")
    failures = sum(not rule["passed"] for rule in hostile["rules"])
    assert len({(case.get("classname"), case.get("name")) for case in cases}) == len(cases) == 7
    assert len(suite.findall("testcase/failure")) == int(suite.get("failures")) == failures > 0
    assert cases[1].get("classname") == "=a<b>\\x01 `touch sprung`"


def test_markdown_and_csv_keep_names_as_text(hostile):
    text = Path("out.md").read_text()
    assert not re.search("[<>`*$]", text)
    row = next(line for line in text.splitlines() if "onerror" in line)
    assert html.unescape(row.split("|")[1].strip()) == LABEL
    table = natadv("check", "signs", "-m", MODEL, *QUICK, "--csv").stdout
    assert table.splitlines()[1].startswith(b"'=a")


def test_each_command_in_the_gallery_reproduces_its_picture(hostile):
    pairs = list(reproduce(Path("out.html").read_text()))
    assert any(result.label == LABEL for result, _ in pairs)
    assert all(np.array_equal(result.pixels, shown) for result, shown in pairs)
    assert not Path("sprung").exists()


def test_every_attack_has_a_command_that_reproduces_it():
    Path("signs/1").mkdir(parents=True)
    Image.open(SIGNS / "1/speed-30.png").resize((64, 64)).save("signs/1/a.png")
    settings = ("--attacks", "wear,leaves,laser,snow", "--min-legibility", "0.3", "--seed", "3")
    stronger = ("--strengths", "laser=1", "--strengths", "leaves=0.4", "--budget", "150")
    natadv("check", "signs", *settings, *stronger, "--html", "out.html")
    pairs = list(reproduce(Path("out.html").read_text()))
    assert {result.record["attack"]["name"] for result, _ in pairs} >= {"wear", "leaves", "laser"}
    assert all(np.array_equal(result.pixels, shown) for result, shown in pairs)


def test_a_report_never_replaces_an_input():
    paint_signs()
    for flag, path in (
        ("--html", "net.onnx"),
        ("--junit", "signs/red/0.png"),
        ("--markdown", "net.json"),
    ):
        assert "choose another file" in refusal("check", "signs", "-m", "net.onnx", flag, path)
    assert json.loads(Path("net.json").read_text()) == SPEC


def test_the_page_in_a_browser(hostile):
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (browser and driver):
        pytest.skip("needs chromium and chromedriver on PATH")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = browser
    quiet = ("gpu", "quic", "background-networking", "component-update", "sync")
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    for flag in ("--headless", "--no-first-run", *(f"--disable-{n}" for n in quiet), *as_root):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        chrome.set_window_size(1200, 900)
        chrome.get(Path("out.html").resolve().as_uri())
        find, run = chrome.find_elements, chrome.execute_script
        assert find("tag name", "h1")[0].text.startswith("Failed: ")
        assert LABEL in [cell.text for cell in find("css selector", ".heat td:first-child")]
        assert [line.size["width"] > 100 for line in find("tag name", "polyline")] == [True] * 4
        images = run("return [...document.images].map(i => [i.src.slice(0, 5), i.naturalWidth])")
        assert images == [["data:", 24]] * 2 * len(find("class name", "failure")) != []
        assert run("return performance.getEntriesByType('resource').length") == 0
        assert run("return document.documentElement.scrollWidth <= window.innerWidth")
