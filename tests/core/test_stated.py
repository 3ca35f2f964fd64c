"""Class names and preprocessing, from what a model's author left in and beside it."""

from pathlib import Path

import numpy as np
import pytest

from natadv_core import api
from natadv_core.errors import InputError
from natadv_core.models.author_recipes import IMAGENET
from natadv_core.models.stated import spec_of
from natadv_core.runtime.session import HOST, Session
from tests.exports import PATTERNS, PLAIN, TREES, nearest_model, write

FREE = ["batch_size", "num_channels", "height", "width"]
NORMALISED = {"do_normalize": True, "image_mean": IMAGENET["mean"], "image_std": IMAGENET["std"]}
ID2LABEL = {"id2label": dict(enumerate(TREES))}


def stated(model="net.onnx", **flags):
    return spec_of(Session(Path(model), HOST), flags)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("labels.txt", "\n".join(TREES)),
        ("net.labels.txt", "\n".join(TREES)),
        ("config.json", ID2LABEL),
        ("class_indices.json", {name: index for index, name in enumerate(TREES)}),
    ],
)
def test_names_beside_the_model_are_used_and_said(name, content):
    nearest_model(), write(name, content)
    assert stated(**PLAIN).labels == tuple(TREES)
    assert stated(**PLAIN).remarks == (f"class names from {name}",)


def test_the_users_names_come_before_the_models_and_those_before_a_shared_file():
    (
        nearest_model(metadata={"classes": ",".join(TREES)}),
        write("labels.txt", "\n".join("abcdefghijkl")),
    )
    assert stated(**PLAIN).labels == tuple(TREES)
    assert stated(**PLAIN, labels=TREES[::-1]).labels == tuple(TREES[::-1])


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"labels.txt": "stop\nyield"}, "do not show 2 classes"),
        ({"labels.txt": "\n".join(TREES[::-1]), "config.json": ID2LABEL}, "differ in order"),
    ],
)
def test_names_that_may_be_wrong_are_not_used_and_that_is_said(files, cause):
    nearest_model(), [write(*file) for file in files.items()]
    assert stated(**PLAIN).labels is None
    assert cause in stated(**PLAIN).remarks[0]


def test_an_ultralytics_classifier_needs_no_flags():
    names = str(dict(enumerate(TREES)))
    metadata = {"names": names, "stride": "1", "task": "classify", "imgsz": "[8, 8]"}
    model = api.load(nearest_model(shape=["n", 3, "height", "width"], metadata=metadata))
    wide = [np.pad(pattern, ((0, 0), (4, 4), (0, 0))) for pattern in PATTERNS]  # it sees the centre
    assert [model.classes.names[index] for index in model.score(wide).argmax(axis=1)] == TREES


def test_a_hugging_face_folder_with_all_axes_free_needs_no_flags():
    templates = (PATTERNS / 255 - IMAGENET["mean"]) / IMAGENET["std"]
    nearest_model("hub/onnx/model.onnx", templates.transpose(0, 3, 1, 2), FREE)
    write("hub/config.json", ID2LABEL)
    write("hub/preprocessor_config.json", NORMALISED | {"size": {"height": 8, "width": 8}})
    model = api.load("hub")
    assert model.classes.names == TREES
    tensor = model.prepare.tensor([*map(model.prepare.shrink, PATTERNS)])
    np.testing.assert_allclose(tensor.transpose(0, 2, 3, 1), templates, atol=1e-5)


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (
            {"feature_extractor_type": "ConvNextFeatureExtractor", "size": 224, "resample": 3},
            {"size": 256, "crop": 224, "resize": "pil-bicubic"},
        ),
        (
            {"image_processor_type": "CLIPImageProcessor", "size": {"shortest_edge": 256}}
            | {"do_center_crop": True, "crop_size": {"height": 224, "width": 224}},
            {"size": 256, "crop": (224, 224), "resize": "pil-bilinear"},
        ),
        ({"size": 32, "do_rescale": False}, {"size": (32, 32), "range": 255, "mean": None}),
        ({"size": 32, "do_flip_channel_order": True}, {"channels": "bgr", "range": 1}),
    ],
)
def test_a_preprocessor_config_becomes_a_spec(config, expected):
    nearest_model(shape=FREE), write("preprocessor_config.json", config)
    assert {key: getattr(stated(), key) for key in expected} == expected


def test_timms_config_becomes_a_spec():
    recipe = {"input_size": [3, 8, 8], "interpolation": "bicubic", "crop_pct": 0.8} | IMAGENET
    nearest_model(), write("config.json", {"pretrained_cfg": recipe, "label_names": TREES})
    spec = stated()
    assert (spec.size, spec.crop, spec.resize) == (10, (8, 8), "pil-bicubic")
    assert (spec.mean, spec.std, spec.labels) == (*IMAGENET.values(), tuple(TREES))
    assert spec.remarks[0] == "preprocessing from timm's config.json"


def test_a_whole_spec_takes_no_mean_from_the_author_but_one_flag_changes_only_itself():
    nearest_model(), write("preprocessor_config.json", NORMALISED | {"size": 8})
    assert stated(**PLAIN).mean is None
    assert (stated(channels="bgr").channels, stated(channels="bgr").mean) == (
        "bgr",
        IMAGENET["mean"],
    )


def test_a_recipe_that_no_spec_can_express_is_not_guessed():
    nearest_model(), write("preprocessor_config.json", {"size": 8, "do_pad": True})
    with pytest.raises(InputError, match=r"not used: it pads images.*natadv spec"):
        stated()
