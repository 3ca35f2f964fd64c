"""Preprocessing as other libraries write it down, turned into the keys of a spec.

A configuration that a spec cannot express raises ValueError, LookupError or TypeError.
"""

import ast
import re
from collections.abc import Mapping
from typing import Any

type Fields = dict[str, Any]

IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
_PILLOW_FILTERS = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic", 4: "box"}
# In these processors a single number is the short side. In the others it is a square's.
_SHORT_SIDED = (
    *("clip", "convnext", "bit", "mobilenet", "mobilevit", "levit", "poolformer"),
    *("detr", "conditionaldetr", "deformabledetr", "yolos"),
)
_CONVNEXT_STRETCHES_FROM = 384
_PIXEL_FORMATS = {"rgb8": "rgb", "bgr8": "bgr", "gray8": "gray"}
_PIXEL_RANGES: dict[str, Fields] = {
    "nominalrange_0_255": {"range": 255},
    "normalized_0_1": {"range": 1},
    "normalized_1_1": {"range": 1, "mean": 0.5, "std": 0.5},
}


def ultralytics(metadata: Mapping[str, Any], detects: bool) -> Fields:
    """YOLOv5 writes no task and no size."""
    size = metadata.get("imgsz")
    size = ast.literal_eval(size) if isinstance(size, str) else size
    fields: Fields = {"channels": "gray" if metadata.get("channels") == "1" else "rgb", "range": 1}
    if detects:
        fields |= {"resize": "cv2-linear", "fit": "letterbox", "size": size}
        if re.search("rt-?detr", f"{metadata.get('head')} {metadata.get('description')}", re.I):
            return fields | {"fit": "stretch", "boxes": "cxcywh"}
        return fields | ({"boxes": "cxcywhr"} if metadata.get("task") == "obb" else {})
    if "task" not in metadata:
        return fields | IMAGENET | {"resize": "cv2-linear"}
    height, width = map(int, size if isinstance(size, list | tuple) else (size, size))
    framing = {"size": height, "crop": height} if height == width else {"size": (height, width)}
    return fields | {"resize": "pil-bilinear"} | framing


def onnx_image(metadata: Mapping[str, str]) -> Fields:
    """ONNX's own keys for an image input, which Custom Vision writes. None tells the resize."""
    given = {key.lower(): value.lower() for key, value in metadata.items()}
    channels = _PIXEL_FORMATS.get(given.get("image.bitmappixelformat", ""))
    scaling = _PIXEL_RANGES.get(given.get("image.nominalpixelrange", ""), {})
    return ({"channels": channels} if channels else {}) | scaling


def teachable_machine(metadata: Mapping[str, Any]) -> Fields:
    """As its code for Keras has it."""
    side = metadata["imageSize"]
    scaling = {"channels": "rgb", "range": 1, "mean": 0.5, "std": 0.5}
    return scaling | {"resize": "pil-lanczos", "size": side, "crop": side}


def timm(config: Mapping[str, Any], side: int | None) -> Fields:
    """`side` is the graph's, if it is fixed. An export may have another than the training had."""
    own = config.get("pretrained_cfg", config)
    channels, height, width = own["input_size"]
    share, mode = own.get("crop_pct") or 0.875, own.get("crop_mode") or "center"
    if side and side != height and height == width:
        tested = list(own.get("test_input_size") or ())[1:] == [side, side]
        height, width, share = side, side, own.get("test_crop_pct", share) if tested else share
    if mode not in ("center", "squash") or (mode == "center" and height != width):
        raise ValueError(f"crop_mode {mode} at {height}x{width}")
    size = [int(height / share), int(width / share)]
    return {
        "channels": "gray" if channels == 1 else "rgb",
        "range": 1,
        "mean": own["mean"],
        "std": own["std"],
        "resize": f"pil-{own.get('interpolation', 'bicubic')}",
        "size": size[0] if mode == "center" else size,
        "crop": (height, width),
    }


def transformers(config: Mapping[str, Any], detects: bool) -> Fields:
    """From a preprocessor_config.json."""
    kind = str(config.get("image_processor_type") or config.get("feature_extractor_type")).lower()
    flips = config.get("do_flip_channel_order", config.get("do_flip_channels", False))
    fields: Fields = {"channels": "bgr" if flips else "rgb"}
    fields["resize"] = f"pil-{_PILLOW_FILTERS[config.get('resample', 2)]}"
    size = _sides(config["size"], kind.startswith(_SHORT_SIDED))
    if detects:
        return fields | _scaling(config, kind, flips) | _fit(config, size)
    return fields | _scaling(config, kind, flips) | _framing(config, kind, size)


def _sides(size: Any, short_sided: bool) -> int | tuple[int, int]:
    """The short side, or a height and a width."""
    if isinstance(size, int):
        return size if short_sided else (size, size)
    if isinstance(size, dict):
        return size.get("shortest_edge") or (size["height"], size["width"])
    height, width = size
    return height, width


def _fit(config: Mapping[str, Any], size: int | tuple[int, int]) -> Fields:
    if config.get("do_pad") and config.get("pad_size"):
        raise ValueError("it pads frames to a pad_size")
    if not isinstance(size, int):
        return {"size": size, "fit": "stretch"}
    sides = config["size"] if isinstance(config["size"], dict) else {}
    most = sides.get("longest_edge") or config.get("max_size")
    return {"size": size, "fit": "short-side", "max_size": most}


def _framing(config: Mapping[str, Any], kind: str, size: int | tuple[int, int]) -> Fields:
    if config.get("do_pad") or config.get("do_resize") is False:
        raise ValueError("it pads images, or does not resize them")
    if kind.startswith("convnext") and isinstance(size, int):
        if size >= _CONVNEXT_STRETCHES_FROM:
            return {"size": size}
        return {"size": int(size / (config.get("crop_pct") or 0.875)), "crop": size}
    if not config.get("do_center_crop"):
        if isinstance(size, int):
            raise ValueError("its images keep their shape")
        return {"size": size}
    share = 224 / 256 if kind.startswith("levit") and isinstance(size, int) else 1
    share = config.get("crop_pct") or share
    larger = int(size / share) if isinstance(size, int) else [int(side / share) for side in size]
    if kind.startswith("poolformer") and isinstance(larger, list) and larger[0] == larger[1]:
        return {"size": larger[0], "crop": _sides(config["crop_size"], short_sided=False)}
    return {"size": larger, "crop": _sides(config["crop_size"], short_sided=False)}


def _scaling(config: Mapping[str, Any], kind: str, flips: bool) -> Fields:
    """Every step is linear, so together they are one mean and one std."""
    factor = config.get("rescale_factor", 1 / 255) if config.get("do_rescale", True) else 1
    white = 255 if factor == 1 else 1
    gain, offset = factor * 255 / white, float(bool(config.get("rescale_offset")))
    means, stds = [0.0] * 3, [1.0] * 3
    if config.get("do_normalize", "image_mean" in config and not kind.startswith("mobilevit")):
        means, stds = (_each(config[key]) for key in ("image_mean", "image_std"))
    if config.get("include_top"):  # EfficientNet divides by its std once more
        stds = [a * b for a, b in zip(stds, _each(config["image_std"]), strict=True)]
    order = slice(None, None, -1 if flips else 1)
    mean = [round((value + offset) / gain, 8) for value in means][order]
    std = [round(value / gain, 8) for value in stds][order]
    fields: Fields = {"range": white}
    return (
        fields | ({"mean": mean} if any(mean) else {}) | ({} if set(std) == {1} else {"std": std})
    )


def _each(value: Any) -> list[float]:
    return list(value) if isinstance(value, list) else [value] * 3
