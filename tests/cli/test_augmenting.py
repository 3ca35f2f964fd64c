"""Random draws for a training set: ranges of strength, and images without a sign."""

import pytest

from natadv_cli.options.common import strengths
from natadv_core.errors import InputError
from tests.support import STOP, lines, load, natadv, pictures, refusal, swatch


@pytest.mark.parametrize("text", ["0.2,0.8", "0.2:0.8", "0.2-0.8", "0.2..0.8", "0.8, 0.2"])
def test_a_range_as_people_type_it(text):
    assert strengths("--alpha", text, (0, 1)) == (0.2, 0.8)


@pytest.mark.parametrize("text", ["", "much", "0.1,0.2,0.3", "0.5,2", "-1", "nan"])
def test_what_is_no_strength_is_refused(text):
    with pytest.raises(InputError, match="--alpha"):
        strengths("--alpha", text, (0, 1))


@pytest.mark.parametrize(
    ("command", "flag", "field", "least", "most"),
    [
        ("damage", "--alpha", "alpha", 0.3, 0.9),
        ("weather", "--severity", "severity", 1, 4),
        ("cover", "--strength", "ratio", 0.03, 0.15),
        ("leafgrid", "--ratios", "ratio", 0.1, 0.4),
    ],
)
def test_each_variant_draws_its_strength_from_the_range(command, flag, field, least, most):
    drawn = pictures(natadv(command, STOP, flag, f"{least},{most}", "--count", 12))
    values = [own.record["attack"][field] for own in drawn]
    assert least <= min(values) < (least + most) / 2 < max(values) <= most
    assert len({own.digest for own in drawn}) == 12
    assert {own.record["attack"]["queries"] for own in drawn} == {0}


def test_a_search_takes_no_range():
    assert "random draws" in refusal("damage", STOP, "--alpha", "0.2,0.8", "-m", "gtsrb")


def test_an_image_without_a_sign_can_be_passed_through():
    sky = swatch("sky.png", "blue", (64, 64))
    natadv("damage", sky, code=2)
    done = natadv("damage", sky, STOP, "--pass-through")
    unchanged, worn = pictures(done)
    assert (unchanged.digest, unchanged.record["unchanged"]) == (load(sky).digest, "no sign")
    assert "attack" in worn.record
    assert "passed 1 image" in done.stderr


def test_one_cause_on_many_images_is_one_line_with_a_count():
    for number in range(9):
        swatch(f"signs/14/{number}.png").write_bytes(b"version https://git-lfs.github.com/spec/v1")
    swatch("signs/14/cut.png").write_bytes(STOP.read_bytes()[:999])
    swatch("signs/14/good.png").write_bytes(STOP.read_bytes())
    done = natadv("classify", "signs", code=2)
    pointers, cut = done.stderr.splitlines()
    assert "git lfs pull` (9 like it" in pointers
    assert "cut.png" in cut
    assert len(lines(done)) == 1
