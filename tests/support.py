"""What the tests share: the command as a process, example signs, and tiny ONNX classifiers."""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from natadv_core.io import png, records

ROOT = Path(__file__).parent.parent
SIGNS = ROOT / "examples" / "signs"
STOP, SPEED = SIGNS / "14" / "stop.png", SIGNS / "1" / "speed-30.png"
COMMAND = [sys.executable, "-m", "natadv_cli"]
COLOURS = {"red": (200, 40, 40), "green": (40, 200, 40), "blue": (40, 40, 200)}
SPEC = {"channels": "rgb", "range": 1, "resize": "cv2-area", "labels": list(COLOURS)}
EIGHT_BITS = [("QuantizeLinear", "step", "zero"), ("DequantizeLinear", "step", "zero")]


def natadv(*arguments, stdin=b"", code=0):
    """Run the command and require its exit code. No failure may show a traceback."""
    done = subprocess.run([*COMMAND, *map(str, arguments)], input=stdin, capture_output=True)
    done.stderr = done.stderr.decode()
    assert "Traceback" not in done.stderr
    assert done.returncode == code, done.stderr
    return done


def refusal(*arguments, stdin=b"", code=2):
    """The one line with which the command turns its input down."""
    done = natadv(*arguments, stdin=stdin, code=code)
    assert done.stdout == b""
    (line,) = done.stderr.splitlines()
    return line


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def pictures(done):
    stream = io.BytesIO(done.stdout)
    return [records.from_image(data) for data in png.split_run(stream, stream.read(8))]


def load(path):
    return records.from_image(Path(path).read_bytes())


def swatch(path, colour="red", size=(16, 16)):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, COLOURS.get(colour, colour)).save(path)
    return Path(path)


def encoded(image, kind="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def colour_model(
    path="net.onnx",
    *,
    shape=("n", 3, 8, 8),
    dtype=TensorProto.FLOAT,
    weights=None,
    bias=(0, 0, 0),
    ending="Identity",
    after=(),
    dynamic=False,
    second_output=False,
    side_file=False,
    spec=SPEC,
):
    """A linear classifier on the mean of each channel. By default the brightest one wins.

    `after` lists operators, each with its constants, that follow the `ending`.
    """
    weights = 10 * np.eye(3) if weights is None else weights
    constants = {"weights": np.float32(weights), "bias": np.float32(bias)}
    constants["axes"] = np.array([2, 3] if shape[1] in (1, 3) else [1, 2])
    last = {"axis": 1, "keepdims": 0} if ending == "ArgMax" else {}
    nodes = [
        helper.make_node("Cast", ["image"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("ReduceMean", ["floats", "axes"], ["means"], keepdims=0),
        helper.make_node("Gemm", ["means", "weights", "bias"], ["logits"]),
        helper.make_node(ending, ["logits"], ["ended"], **last),
    ]
    if dynamic:  # the means get 8 bits, on a scale that the whole batch shares
        parts = ["bytes", "scale", "offset"]
        nodes[1].output[0] = "exact"
        nodes.insert(2, helper.make_node("DynamicQuantizeLinear", ["exact"], parts))
        nodes.insert(3, helper.make_node("DequantizeLinear", parts, ["means"]))
    constants |= {"step": np.float32(1 / 255), "zero": np.uint8(0), "ones": np.ones(3, np.float32)}
    for number, (operator, *others) in enumerate([*after, ("Identity",)]):
        output = "scores" if number == len(after) else f"after{number}"
        nodes.append(helper.make_node(operator, [nodes[-1].output[0], *others], [output]))
    kind = TensorProto.INT64 if ending == "ArgMax" else TensorProto.FLOAT
    outputs = [helper.make_tensor_value_info("scores", kind, None)]
    if second_output:
        outputs.append(helper.make_tensor_value_info("means", TensorProto.FLOAT, None))
    graph = helper.make_graph(
        nodes,
        "colours",
        [helper.make_tensor_value_info("image", dtype, shape)],
        outputs,
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    onnx.save(model, path, save_as_external_data=side_file, size_threshold=30, location="net.data")
    if spec is not None:
        Path(path).with_suffix(".json").write_text(json.dumps(spec))
    return str(path)
