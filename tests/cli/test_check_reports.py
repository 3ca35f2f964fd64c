"""The files that check writes, with names that try to be markup."""

import base64
import html
import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from natadv_core.imaging.codecs import decode_image, flattened
from tests.browser import chromium
from tests.checking import NET, QUICK, check, paint_signs, shell
from tests.support import SIGNS, SPEC, colour_model, load, natadv, refusal

LABEL = "<img src=x onerror=alert(1)>|*b* $(touch sprung) '&amp;"
MODEL = "=a<b>\x01 `touch sprung`.onnx"


@pytest.fixture
def hostile():
    paint_signs()
    Path("signs/red").rename(Path("signs", LABEL))
    colour_model(MODEL, bias=(-0.15, 0, 0), spec=SPEC | {"labels": [LABEL, "green", "blue"]})
    files = ("--junit", "out.xml", "--markdown", "out.md", "--html", "out.html")
    return check("-m", MODEL, "--min-worst-accuracy", "1", *files, code=1)


def reproduce(page):
    """Run each command of the gallery, and pair its picture with the one shown."""
    shown = re.findall(r'<img src="data:image/png;base64,([^"]+)" alt="under', page)
    commands = [html.unescape(text) for text in re.findall("<code>(.*?)</code>", page)]
    for command, data in zip(commands, shown, strict=True):
        shell(command)
        yield load(command.split()[-1]), decode_image(base64.b64decode(data))[0]


def test_junit_has_a_case_per_rule(hostile):
    suite = ElementTree.parse("out.xml").find("testsuite")
    cases = suite.findall("testcase")
    failures = sum(not rule["passed"] for rule in hostile["rules"])
    assert len({(case.get("classname"), case.get("name")) for case in cases}) == len(cases) == 7
    assert len(suite.findall("testcase/failure")) == int(suite.get("failures")) == failures > 0
    assert cases[1].get("classname") == "=a<b>\\x01 `touch sprung`"


def test_markdown_and_csv_keep_names_as_text(hostile):
    text = Path("out.md").read_text()
    prose = [line for line in text.splitlines() if not line.startswith("    natadv ")]
    assert not re.search("[<>`*$]", "".join(prose))
    row = next(line for line in prose if "onerror" in line and line.startswith("|"))
    assert html.unescape(row.split("|")[1].strip()) == LABEL
    table = natadv("check", "signs", "-m", MODEL, *QUICK, "--csv").stdout
    assert table.splitlines()[1].startswith(b"'=a")


def test_each_command_in_the_gallery_reproduces_its_picture(hostile):
    pairs = list(reproduce(Path("out.html").read_text()))
    assert any(result.label == LABEL for result, _ in pairs)
    assert all(np.array_equal(flattened(r.pixels, r.alpha), shown) for r, shown in pairs)
    assert not Path("sprung").exists()


def test_every_attack_has_a_command_that_reproduces_it():
    Path("signs/1").mkdir(parents=True)
    Image.open(SIGNS / "1/speed-30.png").resize((64, 64)).save("signs/1/a.png")
    settings = ("--attacks", "wear,leaves,laser,snow", "--min-legibility", "0", "--seed", "3")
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
        assert "choose another file" in refusal(
            "check", "signs", *NET, "--min-accuracy", 1, flag, path
        )
    assert json.loads(Path("net.json").read_text()) == SPEC


@pytest.mark.parametrize("flag", ["--junit", "--markdown", "--html", "--save-baseline"])
def test_a_report_replaces_only_an_earlier_one_or_an_empty_file(flag):
    paint_signs(6)
    command = ("check", "signs", *NET, *QUICK, "-j", "1", "--min-accuracy", "0.1", flag, "a.txt")
    Path("a.txt").write_text("red\ngreen\nblue\n")
    assert "--force" in refusal(*command)
    assert Path("a.txt").read_text() == "red\ngreen\nblue\n"
    assert "already in use" in refusal(*command, "--labels", "a.txt", "--force")
    natadv(*command, "--force")
    natadv(*command)
    Path("a.txt").write_text("")
    natadv(*command)
    assert "net" in Path("a.txt").read_text()


def test_coverage_comes_first_and_the_worst_case_names_its_budget():
    paint_signs(15)
    shutil.rmtree("signs/blue")
    Path("signs/green/1.png").unlink()
    files = ("--junit", "out.xml", "--markdown", "out.md", "--html", "out.html")
    report = check(*NET, "--min-accuracy", "0.1", *files)
    assert report["coverage"] == [
        {"model": "net", "classes": 3, "missing": ["blue"], "few": {"green": 4}}
    ]
    for name in files[1::2]:
        text = html.unescape(Path(name).read_text())
        assert text.index("No images of 1: blue") < text.index("reflect")
        assert not re.search(r"Worst case(?! \(8 queries)", text)


def test_a_doubt_in_the_spec_is_reported_and_changes_no_verdict():
    paint_signs(6)
    sure = check(*NET, "--save-baseline", "old.json")["models"][0]
    colour_model(spec=SPEC | {"doubt": "too few to rule out <bicubic>"})
    files = ("--junit", "out.xml", "--markdown", "out.md", "--html", "out.html")
    done = natadv("check", "signs", *NET, *QUICK, "-j", "1", "--baseline", "old.json", *files)
    (model,) = json.loads(done.stdout)["models"]
    assert (model["fingerprint"], sure["spec_doubt"]) == (sure["fingerprint"], None)
    assert model["spec_doubt"] == "too few to rule out <bicubic>"
    for text in (done.stderr, *(html.unescape(Path(name).read_text()) for name in files[1::2])):
        assert "The spec of net is in doubt: too few to rule out <bicubic>" in text


def test_each_remedy_on_the_first_screen_runs():
    paint_signs()
    check(*NET, "--critical", "red", "--min-worst-accuracy", "1", "--markdown", "out.md", code=1)
    Path("TRAINING_SIGNS").symlink_to("signs")
    commands = re.findall("^    (natadv .*)", Path("out.md").read_text(), re.MULTILINE)
    assert len(commands) == 3
    for command in commands:
        shell(command)
        Path(command.split()[-1]).rename(f"made-{commands.index(command)}")


def test_the_gallery_has_every_critical_failure_then_each_class():
    paint_signs(24)
    report = check(*NET, "--critical", "blue", "--html", "out.html", code=1)
    cards = re.findall(
        r'class="failure( critical)?">.*?alt="clean">(\w+)', Path("out.html").read_text(), re.DOTALL
    )
    count = sum(failure["critical"] for failure in report["failures"])
    assert cards[:count] == [(" critical", "blue")] * count != []
    assert {label for _, label in cards[count : count + 2]} == {"red", "green"}


def test_the_page_in_a_browser(hostile):
    with chromium() as chrome:
        chrome.get(Path("out.html").resolve().as_uri())
        find, run = chrome.find_elements, chrome.execute_script
        assert find("tag name", "h1")[0].text.startswith("Failed: ")
        assert LABEL in [cell.text for cell in find("css selector", ".heat td:first-child")]
        assert [line.size["width"] > 100 for line in find("tag name", "polyline")] == [True] * 4
        images = run("return [...document.images].map(i => [i.src.slice(0, 5), i.naturalWidth])")
        assert images == [["data:", 24]] * (2 * 4 + 2 * len(find("class name", "failure")))
        assert run("return document.querySelector('.advice').getBoundingClientRect().bottom") < 700
        assert run("return performance.getEntriesByType('resource').length") == 0
        assert run("return document.documentElement.scrollWidth <= window.innerWidth")
