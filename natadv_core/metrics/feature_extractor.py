"""Feature extractors: CLIP, Inception-v3, or a user's own ONNX model."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from natadv_core.arrays import Floats, Pixels
from natadv_core.errors import InputError, naming
from natadv_core.models.graph import Graph
from natadv_core.models.preprocess import InputFormat, Preprocessor
from natadv_core.models.spec import Spec
from natadv_core.models.stated import spec_of
from natadv_core.runtime.pretrained import Pretrained
from natadv_core.runtime.session import Runtime, Session
from natadv_core.runtime.weights import bundled, model_hash


@dataclass(frozen=True)
class _Published:
    name: str
    spec: Spec
    weights: Pretrained


PUBLISHED = {
    "clip": _Published(
        "clip-vit-b-32",
        Spec(
            "rgb",
            1,
            "pil-bicubic",
            mean=(0.48145466, 0.4578275, 0.40821073),
            std=(0.26862954, 0.26130258, 0.27577711),
            size=224,
            crop=224,
        ),
        Pretrained(
            "timm/vit_base_patch32_clip_224.openai",
            "open_clip_model.safetensors",
            "a6f597a30f7b82c51704746581f9a4e41421e878",
            "e6d1bd7789aa45192b3bf90570a789b478bae1b74ebcce7eddd908e83a2b7c31",
            ("visual.",),
            "`weights=`",
        ),
    ),
    "inception": _Published(
        "inception-v3-torchvision",
        Spec("rgb", 1, "pil-bicubic", mean=0.5, std=0.5, size=299),
        Pretrained(
            "timm/inception_v3.tv_in1k",
            "model.safetensors",
            "393d84cc85c467d8fbc0dc81a65c04e87a32572c",
            "9c452c63a67fd03a38a78c401ba12d4be0e926df63c93403de3a29f6df20fefb",
            ("Conv2d_", "Mixed_"),
            "`weights=`",
        ),
    ),
}


class Extractor:
    """The network is loaded on first use, which a run from the cache never reaches."""

    def __init__(
        self, name: str, weights: str, spec: Spec, form: InputFormat, load: Callable[[], Graph]
    ) -> None:
        self.name, self._load = name, load
        self.prepare = Preprocessor(spec, form)
        recipe = weights + replace(spec, labels=None, output=None).to_json()
        self.fingerprint = hashlib.sha256(recipe.encode()).hexdigest()[:16]
        """Equal for two extractors only if their weights and preprocessing are."""

    @classmethod
    def load(
        cls, name: str, runtime: Runtime, flags: Mapping[str, Any] = {}, weights: Path | None = None
    ) -> Extractor:
        """`name` is a key of PUBLISHED or an ONNX file. `flags` are the file's spec keys."""
        if name not in PUBLISHED:
            if weights is not None:
                raise InputError("`weights=` is for clip and inception; an ONNX file has its own")
            return cls._from_file(Path(name), runtime, flags)
        if flags:
            raise InputError(f"{name} has fixed preprocessing; drop `{next(iter(flags))}=`")
        known = PUBLISHED[name]

        def load() -> Graph:
            session = Session(bundled(f"{name}-graph"), runtime, known.weights.tensors(weights))
            return Graph(session, None, None)

        form = InputFormat("nchw", "float32", None, 3, (None, None))
        return cls(known.name, known.weights.sha256, known.spec, form, load)

    @classmethod
    def _from_file(cls, path: Path, runtime: Runtime, flags: Mapping[str, Any]) -> Extractor:
        session = Session(path, runtime)
        spec = spec_of(session, flags)
        with naming(path):
            graph = Graph(session, spec.layout, spec.output_name)
            return cls(path.stem, model_hash(path), spec, graph.form, lambda: graph)

    @cached_property
    def _graph(self) -> Graph:
        return self._load()

    def __call__(self, shrunk: Sequence[Pixels]) -> Floats:
        """float32 features, for images that have been through `prepare.shrink`."""
        features = self._graph.scores(self.prepare.tensor(shrunk)).astype(np.float32)
        if not np.isfinite(features).all():
            raise InputError(f"{self.name} gave NaN or infinite features; check its spec")
        return features
