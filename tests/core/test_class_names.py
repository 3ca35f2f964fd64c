"""Class names, from files as people and programs write them."""

import pytest

from natadv_core.errors import InputError
from natadv_core.models.labels import Classes, require_order, text_order
from natadv_core.models.spec import read_labels
from tests.exports import write

NAMES = ["stop", "no", "speed 30"]


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("txt", "stop\nno\nspeed 30\n"),
        ("txt", "\ufeffstop \r\n\r\n no\r\nspeed 30"),
        ("txt", "stop, no, speed 30"),
        ("txt", "0 stop\n1 no\n2 speed 30"),  # Teachable Machine
        ("txt", "1: no\n0: stop\n2: speed 30"),
        ("txt", "stop 0\nno 1\nspeed 30 2"),
        ("txt", "['stop', 'no', 'speed 30']"),
        ("txt", "{0: 'stop', 1: 'no', 2: 'speed 30'}"),
        ("csv", "ClassId,SignName\n0,stop\n1,no\n2,speed 30\n"),
        ("csv", "2,speed 30\n0,stop\n1,no\n"),
        ("csv", "Our classes\n\nName;Nr\nstop;1\nno;2\nspeed 30;3\n;\n"),
        ("csv", ",name,shape\n0,stop,octagon\n1,no,circle\n2,speed 30,circle\n"),
        ("csv", "name\nstop\nno\nspeed 30\n"),
        ("tsv", "id\tlabel\n0\tstop\n1\tno\n2\tspeed 30\n"),
        ("json", '["stop", "no", "speed 30"]'),
        ("json", '{"no": 1, "speed 30": 2, "stop": 0}'),  # Keras's class_indices
        ("json", '{"model_type": "vit", "id2label": {"1": "no", "0": "stop", "2": "speed 30"}}'),
        ("json", '{"0": ["n1", "stop"], "1": ["n2", "no"], "2": ["n3", "speed 30"]}'),
        ("yaml", "nc: 3\nnames: [stop, no, speed 30]"),
        ("yaml", "names:\n  0: stop\n  1: no\n  2: speed 30"),
    ],
)
def test_every_form_gives_the_same_names(suffix, text):
    assert read_labels(str(write(f"names.{suffix}", text))) == NAMES


@pytest.mark.parametrize(
    "names",
    [["30 zone", "50 zone"], ["class 0", "class 1"], ["Stop, all way", "Yield"], ["0", "10", "2"]],
)
def test_a_list_of_names_with_numbers_or_commas_stays_whole(names):
    assert read_labels(str(write("names.txt", "\n".join(names)))) == names


def test_a_map_between_numbers_is_read_in_the_direction_of_sorted_folders():
    order = [str(number) for number in text_order(13)]
    for content in (dict(enumerate(order)), {name: index for index, name in enumerate(order)}):
        assert read_labels(str(write("names.json", content))) == order


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", " \n", "empty"),
        ("a.csv", "0,stop\n5,yield\n", "do not run from 0 to 1"),
        ("a.csv", "id,name\n0,stop\n1,\n2,yield", "class 1 has no name"),
        ("a.csv", "id,name\n0,stop, all way\n1,yield", "too many cells"),
        ("a.json", '{"epochs": 0.5}', "no class names"),
        ("a.json", '{"0": "stop", "1": "yield", "note": "new"}', "no class names"),
        ("a.yaml", "names: [stop", "not valid YAML"),
    ],
)
def test_a_file_that_cannot_be_read_names_its_fault(name, text, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_labels(str(write(name, text)))


def test_where_names_are_numbers_a_label_is_a_name():
    classes = Classes(12, text_order(12))
    assert [classes.index(label) for label in ("2", "00002", "10")] == [4, 4, 2]


def test_readings_in_text_order_are_refused_but_one_confused_pair_is_not():
    with pytest.raises(InputError, match="12 of 12 images, not 2"):
        require_order(12, [(truth, read) for read, truth in enumerate(text_order(12))])
    require_order(12, [(10, 2)] * 20)
