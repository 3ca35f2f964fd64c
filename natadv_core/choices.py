"""The closed sets of names that users choose from. This module imports nothing heavy."""

from typing import Literal

# Not `type` statements: a command's help would show such an alias's name, not its choices.
Device = Literal["auto", "cpu", "cuda"]
Channels = Literal["rgb", "bgr", "gray"]
Layout = Literal["nchw", "nhwc"]
Output = Literal["logits", "probabilities", "log-probabilities"]
Resize = Literal[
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
Fit = Literal["letterbox", "stretch", "pad", "short-side"]
BoxOrder = Literal["xyxy", "yxyx", "cxcywh", "cxcywhr"]
MaskKind = Literal["sign", "leaf"]
GeneratorArch = Literal["layers", "stargan"]
ClassifierArch = Literal[
    "small",
    "lisa-cnn",
    "resnet18",
    "resnet50",
    "densenet121",
    "efficientnet-b7",
    "mobilenet",
    "vit-b",
    "swin-b",
    "maxvit-t",
]
Augmentation = Literal[
    "wear",
    "leaves",
    "weather",
    "adversarial",
    "cover",
    "sticker",
    "graffiti",
    "snowcap",
    "foliage",
    "mud",
]
Paper = Literal["fit", "a4", "a3", "letter"]
SearchName = Literal["adaptive", "paper"]

WEAR_KINDS = ("fade", "chalk", "cracks", "scratches", "peel", "rust", "grime", "lichen")
DEFENSES = ("purify", "restore")
LEAF_SPECIES = ("maple", "oak", "poplar")
LEGIBLE = 0.8
CONFIDENCE, IOU = 0.25, 0.5
LEAST_SIGN = 16
LEAST_LEAF = 0.02
MAX_SEVERITY = 5
USUAL_ALPHA, MAX_ALPHA = 0.8, 1.5
