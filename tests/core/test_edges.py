import csv

import numpy as np
import pytest

from natadv_core.metrics.edges import CHANGES, EdgeDetector, edge_change
from natadv_core.metrics.summary import Summary, auc, auc_interval

DETECT = EdgeDetector(50, 150, 1.0)
EVERYWHERE = np.ones((40, 60), bool)


def step(axis):
    """Dark, then bright, across (axis 1) or down (axis 0)."""
    bright = np.indices((40, 60))[axis] >= 20
    return np.dstack([np.where(bright, 200, 40).astype(np.uint8)] * 3)


@pytest.mark.parametrize(
    ("axis", "length", "orientation", "center"), [(1, 40, 0, [19, 19.5]), (0, 60, 90, [29.5, 19])]
)
def test_a_straight_edge(axis, length, orientation, center):
    measures, found = DETECT(step(axis), EVERYWHERE)
    assert measures == {
        "length": length,
        "orientation": orientation,
        "intensity": 40,
        "center": center,
    }
    assert found.sum() == length


def test_only_edges_inside_the_mask_count_and_its_outline_is_none():
    assert DETECT(step(1), np.indices((40, 60))[0] < 10)[0]["length"] == 10


def test_no_edges_gives_nulls():
    blank = DETECT(np.zeros((40, 60, 3), np.uint8), EVERYWHERE)[0]
    assert blank == {"length": 0, "orientation": None, "intensity": None, "center": None}
    change = edge_change(blank, DETECT(step(1), EVERYWHERE)[0])
    assert change == dict.fromkeys(CHANGES) | {"length_diff": 40}


def test_the_changes_of_the_papers_first_row():
    clean = {"length": 4468, "orientation": 2.86, "intensity": 142.51, "center": [133.55, 149.78]}
    leafy = {"length": 6474, "orientation": 2.69, "intensity": 133.17, "center": [129.65, 147.5]}
    expected = [2006, 44.9, 0.17, 0.05, 9.34, 6.55, 4.52]
    assert list(edge_change(clean, leafy).values()) == pytest.approx(expected, abs=0.006)


def test_the_papers_whole_table_and_its_averages(data):
    summary = Summary(CHANGES)
    with (data.parent / "reference/leaf_edge_table.csv").open() as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        clean, leafy = (
            {key: float(row[prefix + key]) for key in ("length", "orientation", "intensity")}
            | {"center": [float(row[prefix + axis]) for axis in "xy"]}
            for prefix in ("clean_", "")
        )
        change = edge_change(clean, leafy)
        assert change == pytest.approx({key: float(row[key]) for key in CHANGES}, abs=0.011)
        status = "fooled" if row["fooled"] == "1" else "held"
        summary.add({"id": row["sign"], "attack": {"status": status}}, change)
    intensity = next(row for row in summary.rows() if row["metric"] == "intensity_percent")
    assert (intensity["fooled"]["mean"], intensity["held"]["mean"]) == pytest.approx(
        (7.49, 3.69), abs=0.01
    )


def test_a_summary_groups_by_status_and_counts_signs_for_its_interval():
    summary = Summary(["x"])
    for status, value in (
        ("fooled", 3),
        ("fooled", 5),
        ("held", 1),
        ("held", None),
        ("already_wrong", 99),
    ):
        summary.add({"id": "one sign", "attack": {"status": status}}, {"x": value})
    (row,) = summary.rows()
    assert (row["fooled"], row["held"]) == ({"count": 2, "mean": 4}, {"count": 1, "mean": 1})
    assert (row["mean"], row["auc"], row["interval"]) == (3, 1, auc_interval(1, 1, 1))
    assert row["interval"][0] < 0.5


def test_auc_counts_ties_as_half():
    assert auc([2, 3], [1, 2]) == 0.875


def test_the_auc_interval_covers_the_truth():
    rng, truth = np.random.default_rng(0), 0.7602  # two unit normals, one unit apart
    areas = [auc(rng.normal(1, 1, 30), rng.normal(0, 1, 20)) for _ in range(500)]
    intervals = np.array([auc_interval(area, 30, 20) for area in areas])
    assert 0.92 < np.mean((intervals[:, 0] <= truth) & (truth <= intervals[:, 1])) < 0.99
