"""A tiny detector of red squares, and frames for it in each format of annotations."""

import json
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from tests.support import STOP

BOX = (96, 64, 160, 128)
WIDTH, HEIGHT = 256, 192  # a letterbox puts 32 px of grey above it


def red_detector(path="det.onnx", kind="columns"):
    """It has 49 boxes of 64 px, and is as sure of `stop` in each as that is red.

    Its output is YOLOv8's `columns`, YOLOv5's `rows`, or `end-to-end`.
    """
    y, x = np.mgrid[32:225:32, 32:225:32].reshape(2, 49)
    side, zero = np.full(49, 64), np.zeros(49)
    before, after = {
        "columns": ([x, y, side, side], [zero]),
        "rows": ([x, y, side, side, zero + 1], [zero]),
        "end-to-end": ([x - 32, y - 32, x + 32, y + 32], [zero]),
    }[kind]
    redness = np.ones((1, 3, 64, 64)) * np.reshape([1, -1, 0], (3, 1, 1)) / 64**2
    constants = {"weights": 40 * redness, "bias": [-11], "before": [before], "after": [after]}
    constants = {name: np.float32(value) for name, value in constants.items()}
    order = [0, 1, 2] if kind == "columns" else [0, 2, 1]
    nodes = [
        helper.make_node("Conv", ["images", "weights", "bias"], ["red"], strides=[32, 32]),
        helper.make_node("Sigmoid", ["red"], ["grid"]),
        helper.make_node("Reshape", ["grid", "shape"], ["scores"]),
        helper.make_node("Concat", ["before", "scores", "after"], ["table"], axis=1),
        helper.make_node("Transpose", ["table"], ["output0"], perm=order),
    ]
    shape = np.take([1, len(before) + 2, 49], order).tolist()
    constants["shape"] = np.array([1, 1, 49])
    graph = helper.make_graph(
        nodes,
        "red",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, [1, 3, 256, 256])],
        [helper.make_tensor_value_info("output0", TensorProto.FLOAT, shape)],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    helper.set_model_props(model, {"names": "{0: 'stop', 1: 'yield'}", "stride": "32"})
    onnx.save(model, path)
    return path


def frame(path, box=BOX):
    image = Image.new("RGB", (WIDTH, HEIGHT), (110, 120, 130))
    sign = Image.open(STOP).convert("RGB")
    sign = sign.crop((sign.width // 10, sign.height // 10, *(n * 9 // 10 for n in sign.size)))
    image.paste(sign.resize((box[2] - box[0], box[3] - box[1])), box[:2])
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image.save(path)
    return np.asarray(image)


def data_set(kind, name="stop", box=BOX):
    """One frame in set/images, and the path of its annotations."""
    frame("set/images/a.png")
    x1, y1, x2, y2 = box
    shares = np.array([(x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1]) / ((WIDTH, HEIGHT) * 2)
    corners = f"<xmin>{x1}</xmin><ymin>{y1}</ymin><xmax>{x2}</xmax><ymax>{y2}</ymax>"
    coco = {
        "images": [{"id": 1, "file_name": "a.png"}],
        "annotations": [{"image_id": 1, "category_id": 7, "bbox": [x1, y1, x2 - x1, y2 - y1]}],
        "categories": [{"id": 7, "name": name}],
    }
    files = {
        "yolo": {
            "data.yaml": f"val: images\nnames: [{name}]\n",
            "labels/a.txt": "0 " + " ".join(map(str, shares)),
        },
        "coco": {"coco.json": json.dumps(coco)},
        "voc": {
            "a.xml": f"<annotation><object><name>{name}</name><bndbox>{corners}</bndbox></object>"
            "</annotation>"
        },
        "gtsdb": {"gt.txt": f"a.ppm;{x1};{y1};{x2};{y2};{name}\n"},
        "csv": {"signs.csv": f"path,label,x1,y1,x2,y2\nimages/a.png,{name},{x1},{y1},{x2},{y2}\n"},
    }[kind]
    for file, text in files.items():
        Path("set", file).parent.mkdir(exist_ok=True)
        Path("set", file).write_text(text)
    return Path("set", next(iter(files)))
