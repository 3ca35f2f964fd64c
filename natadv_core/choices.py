"""The closed sets of names that users choose from. This module imports nothing heavy."""

from typing import Literal

type Device = Literal["auto", "cpu", "cuda"]
type Channels = Literal["rgb", "bgr", "gray"]
type Layout = Literal["nchw", "nhwc"]
type Output = Literal["logits", "probabilities", "log-probabilities"]
type Resize = Literal[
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
type Fit = Literal["letterbox", "stretch", "pad", "short-side"]
type BoxOrder = Literal["xyxy", "yxyx", "cxcywh", "cxcywhr"]
type MaskKind = Literal["sign", "leaf"]
type GeneratorArch = Literal["layers", "stargan"]
type ClassifierArch = Literal[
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
type Augmentation = Literal[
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
type Paper = Literal["fit", "a4", "a3", "letter"]
type SearchName = Literal["adaptive", "paper"]

WEAR_KINDS = ("fade", "chalk", "cracks", "scratches", "peel", "rust", "grime", "lichen")
DEFENSES = ("purify", "restore")
LEAF_SPECIES = ("maple", "oak", "poplar")
LEGIBLE = 0.8
CONFIDENCE, IOU = 0.25, 0.5
LEAST_SIGN = 16
LEAST_LEAF = 0.02
MAX_SEVERITY = 5
USUAL_ALPHA, MAX_ALPHA = 0.8, 1.5
