"""Naming the cure for a model that is not in ONNX."""

from pathlib import Path

from natadv_core.errors import InputError, require_fetched
from natadv_core.io.files import read_bytes

_TF2ONNX = "python -m tf2onnx.convert"
_KERAS = (
    "it is a Keras model; convert it with tf2onnx, or in Keras 3 with "
    "model.export('net.onnx', format='onnx')"
)
_TORCH = (
    "it holds torch weights; convert them with `natadv export nets.py:build --weights FILE`, "
    "or with torch.onnx.export"
)
_HUGGING_FACE = (
    "it is a Hugging Face model in safetensors or torch; convert its folder with "
    "`optimum-cli export onnx --model FOLDER onnx/`"
)
_SAVED_MODEL = f"it is a TensorFlow SavedModel; convert its folder with `{_TF2ONNX} --saved-model`"
_BY_SUFFIX = {
    ".pb": f"it is a TensorFlow graph; convert it with `{_TF2ONNX} --graphdef`",
    **dict.fromkeys(
        (".engine", ".plan", ".trt"),
        "it is a TensorRT engine; give the ONNX file it was built from",
    ),
    **dict.fromkeys((".mlmodel", ".mlpackage"), "it is for Core ML; export the model to ONNX too"),
    ".xml": "it is for OpenVINO; export the model to ONNX too",
    ".json": "it describes a model; name the .onnx file itself",
}


def refuse_foreign(path: Path) -> None:
    """Raise an InputError if the file or folder is of a kind that is known not to be ONNX."""
    if cure := _cure_for_folder(path) if path.is_dir() else _cure_for_file(path):
        raise InputError(cure)


def _cure_for_folder(folder: Path) -> str:
    if models := sorted([*folder.glob("*.onnx"), *folder.glob("onnx/*.onnx")]):
        return f"it is a folder; name a model in it, such as {models[0]}"
    if (folder / "saved_model.pb").exists():
        return _SAVED_MODEL
    if (folder / "config.json").exists():
        return _HUGGING_FACE
    return _BY_SUFFIX.get(
        folder.suffix, "it is a folder with no .onnx file; for a run, `natadv export` makes one"
    )


def _cure_for_file(path: Path) -> str | None:
    require_fetched(start := read_bytes(path, 1 << 16))
    is_zip = start.startswith(b"PK\3\4")
    if not start:
        return "it is empty; export or download it again"
    if start.startswith(b"\x89HDF") or (is_zip and b"keras_version" in start):
        return _KERAS
    if start[4:8] == b"TFL3":
        return f"it is a TFLite model; convert it with `{_TF2ONNX} --tflite FILE --output net.onnx`"
    if (is_zip and b"/data" in start[:400]) or start[:1] == b"\x80" or start[8:10] == b'{"':
        if b"ultralytics" in start or b"models.yolo" in start:
            return (
                "it is an Ultralytics model; convert it with `yolo export model=FILE format=onnx`"
            )
        return _HUGGING_FACE if (path.parent / "preprocessor_config.json").exists() else _TORCH
    if is_zip:
        return _KERAS if path.suffix == ".keras" else "it is a zip archive; unpack it first"
    return _SAVED_MODEL if path.name == "saved_model.pb" else _BY_SUFFIX.get(path.suffix.lower())
