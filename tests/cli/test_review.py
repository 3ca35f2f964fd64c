"""natadv review: what its page holds, how it works in a browser, and the summary."""

import base64
import csv
import html
import json
import re
import time
from pathlib import Path

import numpy as np
import pytest

from natadv_core.data.sample import Sample
from natadv_core.imaging.codecs import decode_image, encode_png
from natadv_core.io import records
from natadv_core.io.reviews import review_fingerprint, unreadable_fingerprints
from tests.browser import chromium
from tests.checking import NET, check, paint_signs
from tests.support import COLOURS, lines, load, natadv, refusal, swatch

MARKUP = '=1+1;"@A1</script><img src=x onerror=alert(1)>{{ 7 }}, Ü'
ENTER, LEFT, DOWN = "\ue007", "\ue012", "\ue015"


def result(name, colour, side=24, original=None, **record):
    """A flat image, which a test knows again by its colour."""
    pixels, before = (
        np.full((side, side, 3), own, np.uint8) for own in (colour, original or colour)
    )
    Path("results").mkdir(exist_ok=True)
    sample = Sample(pixels, record, original=encode_png(before))
    Path("results", f"{name}.png").write_bytes(records.to_png(sample))
    return review_fingerprint(sample)


def page(*arguments):
    """The page's choices, its images, and its key."""
    natadv("review", *arguments, "--force")
    text = Path("review.html").read_text("utf-8")
    data = json.loads(re.search('application/json">(.*?)</script>', text)[1])
    choices = map(html.unescape, re.findall('role="option".*<span>(.*)</span>', text))
    images = [decode_image(base64.b64decode(uri.partition(",")[2]))[0] for uri in data["images"]]
    return list(choices), images, json.loads(base64.b64decode(data["key"]))["images"]


def reading(index, name):
    return {"top": [{"index": index, "label": name}], "model": "net"}


@pytest.fixture(scope="module")
def browser():
    with chromium() as chrome:
        yield chrome


class Visit:
    def __init__(self, chrome):
        self.chrome, self.run = chrome, chrome.execute_script
        folder = {"behavior": "allow", "downloadPath": str(Path.cwd())}
        chrome.execute_cdp_cmd("Browser.setDownloadBehavior", folder)
        chrome.get(Path("review.html").resolve().as_uri())

    def __getitem__(self, name):
        return self.chrome.find_element("id", name)

    def type(self, keys):
        from selenium.webdriver import ActionChains

        ActionChains(self.chrome, duration=0).send_keys(keys).perform()

    def colour(self):
        data = base64.b64decode(self["sign"].get_attribute("src").partition(",")[2])
        return int(decode_image(data)[0].mean(axis=(0, 1)).argmax())

    def saved(self, name):
        deadline = time.monotonic() + 30
        while not Path("answers.csv").exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        with Path("answers.csv").rename(name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))


def test_a_checks_failures_are_read_by_keyboard_across_a_reload(browser):
    paint_signs(12)
    check(*NET, "--failures", "failures")
    files = {review_fingerprint(load(path)): path for path in Path("failures").rglob("*.png")}
    choices, _, key = page("failures")
    assert choices == sorted(COLOURS)
    assert len(key) == len(files) > 3
    truths = [files[image["fingerprint"]].parent.name for image in key]
    wrong = next(name for name in COLOURS if name != truths[2])

    visit = Visit(browser)
    assert visit["sign"].size == {"width": 64, "height": 64}
    visit.type(ENTER + "nothing" + ENTER)
    assert visit["count"].text == f"0 of {len(key)} answered"
    browser.refresh()
    visit.type("??" + LEFT + truths[1][:2].upper() + ENTER + wrong + ENTER)
    browser.refresh()
    visit.run("localStorage.clear()")  # as Chromium sometimes makes it seem
    browser.refresh()
    assert visit["place"].text == "Image 4"
    visit.type("".join(DOWN * (choices.index(name) + 1) + ENTER for name in truths[3:]) + ENTER)
    rows = visit.saved("first.csv")
    assert [(row["label"], row["answer"]) for row in rows] == list(
        zip(truths, ["", truths[1], wrong, *truths[3:]], strict=True)
    )
    assert unreadable_fingerprints([Path("first.csv")]) == {key[n]["fingerprint"] for n in (0, 2)}

    visit["restart"].click()
    browser.switch_to.alert.accept()
    visit["unsure"].click()
    visit["save"].click()
    assert visit.saved("second.csv")[0]["reviewer"] != rows[0]["reviewer"]
    total = lines(natadv("review", "--summary", "first.csv", "second.csv"))[-1]
    assert (total["kind"], total["reviewers"], total["agreement"]) == ("all", 2, 1)
    assert total["mean"] == pytest.approx((len(key) - 2) / (len(key) + 1), abs=1e-4)


def test_hundreds_of_classes_are_searched_and_names_stay_text(browser):
    names = [MARKUP, "End of limit 20", "Fußgänger", *(f"Limit {n}" for n in range(400, 0, -1))]
    Path("names.txt").write_text("\n".join(names), "utf-8")
    for number in range(4):
        result(f"=cmd{number}", number, label=MARKUP, attack={"name": "@secret"})
    choices, _, _ = page("results", "--labels", "names.txt")
    assert choices == [*names[:3], *names[:2:-1]]
    assert not re.search("secret|=cmd", Path("review.html").read_text("utf-8"))

    visit = Visit(browser)
    assert visit["choice-0"].text == MARKUP
    assert visit.run("return document.images.length") == 1
    assert visit.run("return document.documentElement.scrollHeight <= innerHeight")
    visit.run("document.dispatchEvent(new KeyboardEvent('keydown', {key: '?', repeat: true}))")
    visit.type(ENTER.join(["20", "end 20", "ganger", "onerror", "", ""]))
    rows = visit.saved("a.csv")
    inert = MARKUP.replace("=1", "'=1").replace("@", "'@")
    assert [row["answer"] for row in rows] == ["Limit 20", *names[1:3], inert]
    assert [row["readable"] for row in rows] == ["no", "no", "no", "yes"]
    assert {(row["kind"], row["id"][:5]) for row in rows} == {("'@secret", "'=cmd")}
    assert visit.run("return performance.getEntriesByType('resource').length") == 0
    assert browser.get_log("browser") == []


def test_a_study_of_naturalness_from_the_page_to_the_summary(browser):
    for number in range(4):
        result(number, (200, number, 0), attack={"name": "wear"})
        swatch(f"real/{number}.jpg", (0, 200, 20 * number), (300, 300))
    choices, images, _ = page("results", "--real", "real")
    assert (choices, {image.shape for image in images}) == ([], {(24, 24, 3)})

    visit = Visit(browser)
    assert visit["sign"].size == {"width": 256, "height": 256}
    for name, ratings in (("a.csv", "25"), ("b.csv", "35")):
        for _ in images:
            visit.type("06" + ratings[visit.colour()])
        visit.type(ENTER)
        assert len(visit.saved(name)) == 8
        visit["restart"].click()
        browser.switch_to.alert.accept()
    real, wear, total = lines(natadv("review", "--summary", "a.csv", "b.csv", "a.csv"))
    assert (real["kind"], real["mean"], real["sd"], real["agreement"]) == ("real", 5, 0, 1)
    assert (wear["kind"], wear["mean"], wear["answers"], wear["agreement"]) == ("wear", 2.5, 8, 0)
    assert wear["interval"] == [1, 5]  # two people who disagree say little of a third
    assert 0.7 < total["alpha"] < 1


def test_the_order_is_random_but_a_signs_least_legible_image_is_first():
    for sign in range(10):
        for level in range(3):
            attack = {"name": "wear", "legibility": 1 - level / 10}
            colour = (sign, level, 1)
            result(f"{sign}-{level}", colour, 8, (sign, 0, 0), label=f"c{sign}", attack=attack)
    result("repeat", (0, 0, 1), 8, (0, 0, 0), label="c0", attack={"name": "wear"})

    def order(*arguments):
        return [image["id"] for image in page(*arguments)[2]]

    ids = order("results")
    assert "".join(name[2] for name in ids) == "2" * 10 + "1" * 10 + "0" * 10
    assert ids[:10] != sorted(ids[:10])
    assert order(*sorted(Path("results").glob("?-?.png"), reverse=True)) == [
        f"results/{name}" for name in ids
    ]
    assert order("results", "--seed", 1) != ids
    assert len(order("results", "--count", 7)) == 7


def test_signs_are_cut_out_of_their_frames():
    frame = np.zeros((300, 400, 3), np.uint8)
    frame[20:70, 20:70], frame[100:150, 300:350] = (255, 0, 0), (0, 255, 0)
    signs = [
        {"box": [20, 20, 70, 70], "label": "red"},
        {"box": [300, 100, 350, 150], "label": "green"},
    ]
    others = [{"box": [0, 200, 90, 290], "left_out": "objects that are no signs"}]
    Path("one.png").write_bytes(records.to_png(Sample(frame // 2, signs[0])))
    Path("all.png").write_bytes(records.to_png(Sample(frame, {"annotations": signs + others})))
    choices, images, key = page("one.png", "all.png")
    assert [image.shape for image in images] == [(60, 60, 3)] * 3
    seen = [list(COLOURS)[image[30, 30].argmax()] for image in images]
    assert seen == [choices[image["truth"]] for image in key]


def test_a_class_number_is_named_or_the_page_is_refused():
    result("a", 1, label="00002", prediction=reading(0, "Stop"))
    assert "which sign class 00002 is; give the class names with --model" in refusal(
        "review", "results"
    )
    result("b", 2, label="stop", prediction=reading(2, "Yield"))
    result("c", 3, label="7", prediction=reading(0, "Stop"), failure={"label": "Bump"})
    choices, _, key = page("results")
    truths = {image["id"]: choices[image["truth"]] for image in key}
    assert truths == {"a.png": "Yield", "b.png": "Stop", "c.png": "Bump"}


def test_gtsrbs_names_are_completed_and_no_example_is_a_sign_under_review():
    result("a", 9, original=COLOURS["red"], label="13", prediction=reading(14, "Stop"))
    swatch("signs/13/same.png", "red", (24, 24))
    swatch("signs/14/other.png", "blue")
    choices, _, (image,) = page("results", "--examples", "signs")
    assert (len(choices), choices[image["truth"]]) == (43, "Yield")
    assert re.findall('alt=""><span>(.*?)<', Path("review.html").read_text("utf-8")) == ["Stop"]


def test_what_cannot_make_a_fair_page_is_refused():
    result("a", 1, label="stop")
    assert "nothing to ask" in refusal("review", "results")
    assert "shares 1 image" in refusal("review", "results", "--real", "results")
    assert "end its name in .html" in refusal("review", "results", "-o", "answers.csv")
    Path("many.csv").write_text("path\n" + "a.png\n" * 5001)
    assert "--count" in refusal("review", "many.csv")
    assert not Path("review.html").exists()
    Path("review.html").write_text("mine")
    assert "--force" in refusal("review", "results")
