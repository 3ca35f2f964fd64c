"""The closed sets of names that users choose from. This module imports nothing heavy."""

from typing import Literal, TypeAlias

Device: TypeAlias = Literal["auto", "cpu", "cuda"]
Channels: TypeAlias = Literal["rgb", "bgr", "gray"]
Layout: TypeAlias = Literal["nchw", "nhwc"]
Output: TypeAlias = Literal["logits", "probabilities", "log-probabilities"]
Resize: TypeAlias = Literal[
    "cv2-linear",
    "pil-bilinear",
    "cv2-area",
    "pil-bicubic",
    "cv2-cubic",
    "pil-lanczos",
    "pil-nearest",
    "cv2-nearest",
    "cv2-lanczos",
    "pil-box",
]
MaskKind: TypeAlias = Literal["sign", "leaf"]
SearchName: TypeAlias = Literal["adaptive", "paper"]

WEAR_KINDS = ("fade", "chalk", "cracks", "scratches", "peel", "rust", "grime", "lichen")
LEAF_SPECIES = ("maple", "oak", "poplar")
MAX_ALPHA = 1.5
