"""A generator's file: one ONNX graph that paints, with the other graphs in its metadata."""

import base64
import threading
from pathlib import Path

import numpy as np
from numpy.random import Generator

from natadv_core.arrays import Floats
from natadv_core.choices import GeneratorArch
from natadv_core.data.sign_image import SignImage
from natadv_core.errors import InputError
from natadv_core.runtime.session import HOST, Runtime, Session
from natadv_core.runtime.weights import bundled

FORMAT = 1
HEADER_KEY, PART_KEY = "natadv-generator", "natadv-generator-{}"


class WearGenerator:
    """The networks that wear a sign: the bundled ones, or those in a user's file."""

    def __init__(self, runtime: Runtime, path: Path | None = None) -> None:
        self._runtime = runtime if path else HOST
        self.painter = Session(path or bundled("wear"), self._runtime)
        header = self.painter.header(HEADER_KEY, FORMAT, "wear generator")
        self.arch: GeneratorArch = header["arch"]
        self.side: int = header["size"]
        """Of the square that its networks take."""
        self._parts: dict[str, Session] = {}
        self._loading = threading.Lock()

    def part(self, name: str) -> Session:
        """One of mapping, encoder, style and restorer. It is loaded on first use."""
        with self._loading:
            if name not in self._parts:
                if (text := self.painter.metadata.pop(PART_KEY.format(name), None)) is None:
                    raise InputError(
                        f"{self.painter.path} has no {name} network; export a checkpoint that has"
                    )
                graph = base64.b64decode(text)
                self._parts[name] = Session(self.painter.path, self._runtime, graph=graph)
            return self._parts[name]

    def random_style(self, rng: Generator) -> Floats:
        """M(z), in the worn domain."""
        mapping = self.part("mapping")
        noise = rng.standard_normal((1, mapping.inputs[0].shape[1] or 0), np.float32)
        return np.asarray(mapping.run({"noise": noise})[0][0])

    def style_of(self, sign: SignImage) -> Floats:
        """E(x). For layers, this is the style's global part: a logit per kind."""
        return self.read("style", sign)

    def read(self, name: str, sign: SignImage) -> Floats:
        """Run a part that takes the sign as a square from -1 to 1, and perhaps its mask."""
        part, square = self.part(name), sign.squared(self.side)
        feeds: dict[str, Floats] = {
            "images": square.pixels.transpose(2, 0, 1)[None] / np.float32(127.5) - 1,
            "masks": square.mask[None, None].astype(np.float32),
        }
        return np.asarray(part.run({port.name: feeds[port.name] for port in part.inputs})[0][0])
