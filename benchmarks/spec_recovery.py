"""How often `spec` finds a model's true preprocessing from 40 images, and what a miss costs.

Each third-party GTSRB model is also tried behind ImageNet's normalisation, which its graph undoes.
"""

import json
import tempfile
from itertools import islice
from pathlib import Path

import numpy as np
import onnx
from harness import DATA, header, main, row
from onnx import helper, numpy_helper

from natadv_core.io.sources import read_sources
from natadv_core.models.author_recipes import IMAGENET
from natadv_core.models.classifier import Classifier
from natadv_core.models.graph import Graph
from natadv_core.models.spec import make_spec
from natadv_core.models.spec_search import find_spec
from natadv_core.runtime.session import HOST, Session

IMAGES, DRAWS, HELD_OUT = 40, 2, 500
MODELS = ("models/gtsrb_stn", "models/gtsrb_keras", "models/gtsrb_batch1")
MODELS += ("zoo/batch64", "zoo/keras_bgr", "zoo/keras_rgb")


def normalised(path, fields, folder):
    model = onnx.load(path)
    nchw = Graph(Session(path, HOST), None, None).form.layout == "nchw"
    for key, values in IMAGENET.items():
        array = np.float32(values).reshape((3, 1, 1) if nchw else 3) * fields["range"]
        model.graph.initializer.append(numpy_helper.from_array(array, f"usual_{key}"))
    inner, model.graph.input[0].name = model.graph.input[0].name, "normalised"
    model.graph.node.insert(0, helper.make_node("Mul", ["normalised", "usual_std"], ["spread"]))
    model.graph.node.insert(1, helper.make_node("Add", ["spread", "usual_mean"], [inner]))
    onnx.save(model, folder / path.name)
    return folder / path.name, fields | {"range": 1} | IMAGENET


def scaling(spec):
    keys = ("channels", "range", "mean", "std", "crop", "equalize")
    return [getattr(spec, key, None) for key in keys]


def accuracy(session, spec, samples):
    read = Classifier(session, spec).score(s.pixels for s in samples).argmax(axis=1)
    return np.mean(read == [int(s.label) for s in samples])


def outcomes(path, fields, draws, held_out):
    session, true = Session(path, HOST), make_spec(fields, path.name)
    ideal = accuracy(session, true, held_out)
    for few in draws:
        images, labels = [s.pixels for s in few], [s.label for s in few]
        found = find_spec(Graph(session, None, None), images, labels, {}, None)
        spec, named = found.best.spec, [scaling(t.spec) for t in (found.best, *found.rivals)]
        lost = 100 * (ideal - accuracy(session, spec, held_out))
        yield (
            scaling(spec) == scaling(true),
            scaling(true) in named,
            spec.resize == true.resize,
            lost,
        )


def recovery():
    samples = [source.load() for source in read_sources([str(DATA / "gtsrb-test")])]
    samples = [samples[n] for n in np.random.default_rng(1).permutation(len(samples))]
    draws = (samples[start : start + IMAGES] for start in range(0, len(samples) - HELD_OUT, IMAGES))
    rows = []
    for name in MODELS:
        plain = DATA / f"{name}.onnx", json.loads((DATA / f"{name}.json").read_text())
        with tempfile.TemporaryDirectory() as folder:
            for path, fields in (plain, normalised(*plain, Path(folder))):
                rows += outcomes(path, fields, islice(draws, DRAWS), samples[-HELD_OUT:])
    header("Searches", "True scaling", "Or named as a rival", "True resize", "Points lost")
    *counts, lost = np.sum(rows, axis=0)
    row(len(rows), *map(int, counts), f"{lost / len(rows):.2f}")


if __name__ == "__main__":
    main([recovery])
