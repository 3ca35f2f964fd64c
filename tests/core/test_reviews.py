"""Reviewers' answers: reading their files, and the statistics."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from natadv_core.data.sample import Sample
from natadv_core.errors import InputError
from natadv_core.io import records
from natadv_core.io.reviews import read_answers, review_fingerprint, unreadable_fingerprints
from natadv_core.metrics.agreement import agreement, mean_interval

A, B, C = "px-1234567890123456", "px-12e4567890123456", "px-00000000000000ff_10_12.5_40_44"
SAVED = (
    "format,reviewer,step,fingerprint,sign,readable,kind,label,answer,id\r\n"
    f'1,r-1,1,{A},s-1,no,wear,"Überholen, verboten",,a.png\r\n'
    f"1,r-1,2,{B},s-2,yes,wear,Stop,Stop,b.png\r\n"
    f"1,r-1,3,{C},s-3,no,leaves,Stop,Yield,c.png\r\n"
)


def saved(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(name)


def votes(name, *rows):
    return saved(name, "\n".join(["reviewer,step,fingerprint,readable", *rows]))


def in_one_column(line):
    return '"' + line.replace('"', '""') + '"' if '"' in line else line


@pytest.mark.parametrize(
    "content",
    [
        SAVED.encode("utf-8-sig"),
        SAVED.encode("cp1252"),
        SAVED.replace(",", ";").encode("cp1252"),
        SAVED.replace(",", "\t").replace("\r\n", "\r"),
        "sep=,\nAnswers\n\n" + SAVED.upper().replace("\n1,", "\n1.0, ") + ",,,\n",
        "\n".join(map(in_one_column, SAVED.splitlines())),
        SAVED + "\ufeff" + SAVED,
    ],
    ids=["saved", "ansi", "semicolons", "tabs", "edited", "one column", "joined"],
)
def test_a_file_that_went_through_a_spreadsheet_reads_the_same(content):
    assert read_answers([saved("a.csv", content)]) == read_answers([saved("b.csv", SAVED)])
    assert unreadable_fingerprints([Path("a.csv")]) == {A, C}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (SAVED.replace("yes", "maybe"), "line 3: readable is 'maybe'"),
        (SAVED.replace(A, "1.23457E+15"), "line 2: .* is no fingerprint"),
        (SAVED.replace("\n1,", "\n2,"), "upgrade natadv"),
        (SAVED.replace("r-1,2", "r-1,#N/A"), "line 3: step is '#n/a'"),
        (SAVED.replace("kind", "readable"), "two readable columns"),
        (SAVED + f"1,r-1,2,{B},s-2,no", "two answers"),
        (SAVED.encode("utf-16"), "save it as CSV in UTF-8"),
        (SAVED.splitlines()[0], "no answers"),
        ("path,label\na.png,1", "no fingerprint column"),
        (f"fingerprint,naturalness\n{A},4", "no answers under readable"),
    ],
    ids=range(10),
)
def test_a_damaged_file_is_refused_by_name(content, cause):
    with pytest.raises(InputError, match=f"a.csv: .*{cause}"):
        unreadable_fingerprints([saved("a.csv", content)])


def test_most_reviewers_decide_and_each_counts_once_with_their_last_answer():
    early = votes("early.csv", f"r-1,1,{A},no", f"r-1,2,{B},no")
    late = votes("late.csv", f"r-1,3,{A},yes", f"r-1,2,{B},no")
    second, third = votes("2.csv", f"r-2,1,{B},yes"), votes("3.csv", f"r-3,1,{B},no")
    assert unreadable_fingerprints([early, late]) == unreadable_fingerprints([late, early]) == {B}
    assert unreadable_fingerprints([early, late, second]) == set()
    assert unreadable_fingerprints([early, late, second, third]) == {B}


def test_a_fingerprint_survives_a_png_and_tells_the_signs_of_a_frame_apart():
    pixels = np.random.default_rng(0).integers(0, 255, (90, 120, 4), np.uint8)
    boxes = [None, [10, 10.256, 30, 30], [60, 10, 80, 30]]
    signs = [Sample(pixels[..., :3], {"box": box}, pixels[..., 3]) for box in boxes]
    prints = list(map(review_fingerprint, signs))
    assert prints == [review_fingerprint(records.from_image(records.to_png(s))) for s in signs]
    file = votes("a.csv", *(f"r-1,1,{own},no" for own in prints))
    assert len(unreadable_fingerprints([file]) & set(prints)) == 3


def test_alpha_is_that_of_krippendorffs_own_example():
    units = "111 2232 3333 3333 2222 1234 4444 1121 2222 555 11 3"
    equal, alpha = agreement([list(map(int, unit)) for unit in units.split()])
    assert (equal, alpha) == pytest.approx((0.8, 0.815), abs=5e-4)
    assert agreement([[1, 1], [1, 1]]) == (1, None)
    assert agreement([[1], [0]]) == (None, None)


@pytest.mark.parametrize("count", [2, 5, 300])
def test_one_reviewers_interval_is_students_and_repeats_of_a_sign_do_not_narrow_it(count):
    values = np.random.default_rng(0).normal(3, 1, count)
    wanted = stats.t.interval(0.95, count - 1, values.mean(), stats.sem(values))
    for repeats in (1, 4):
        signs = list(range(count)) * repeats
        found = mean_interval(np.tile(values, repeats), signs, ["r"] * len(signs))
        assert found == pytest.approx(wanted, abs=2e-3)


def test_the_interval_covers_the_mean_when_reviewers_differ():
    rng, (signs, reviewers) = np.random.default_rng(0), np.indices((30, 4)).reshape(2, -1)
    covered = 0
    for _ in range(300):
        values = rng.normal(size=30)[signs] + rng.normal(size=4)[reviewers] + rng.normal(size=120)
        low, high = mean_interval(values, signs.tolist(), reviewers.tolist())
        covered += low < 0 < high
    assert 0.9 < covered / 300 < 0.99
