"""An ONNX detector: a frame is fitted to its input, and its outputs are decoded."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from natadv_core.arrays import Floats, Pixels
from natadv_core.errors import InputError, naming
from natadv_core.models.detection.decoders import are_shares, choose_decoder
from natadv_core.models.detection.detections import FAINTEST, Detections
from natadv_core.models.outputs import probe_images, require_repeatable, require_usable
from natadv_core.models.preprocess import InputFormat, Preprocessor, resize
from natadv_core.models.spec import Spec
from natadv_core.runtime.session import Port, Session

_LETTERBOX_GREY, _USUAL_SIDE = 114, 640


@dataclass(frozen=True)
class Fitted:
    """A frame as the network sees it. Its point (x, y) lies at (x, y) x `scale` + `offset`."""

    canvas: Pixels
    scale: Floats
    offset: Floats

    def to_frame(self, found: Detections) -> Detections:
        return replace(
            found, boxes=(found.boxes - np.tile(self.offset, 2)) / np.tile(self.scale, 2)
        )


class DetectorNetwork:
    """Call it with a frame to get every candidate that is not too faint, in the frame's pixels."""

    def __init__(self, session: Session, spec: Spec) -> None:
        self._session, self._spec = session, spec
        with naming(session.path):
            if spec.fit is None:
                raise InputError(
                    "it is a detector, and how frames are fitted to its input is unknown; run "
                    "`natadv spec` on it with annotated frames, or pass `fit=`"
                )
            images = [port for port in session.inputs if len(port.shape) == 4]
            form = InputFormat.read(images or session.inputs, spec.layout)
            free = None in form.size and not spec.size
            self._prepare = Preprocessor(
                msgspec.structs.replace(spec, size=_USUAL_SIDE) if free else spec, form
            )
            self._batch, self.size = form.batch or 1, self._prepare.size
            probe = self.fit(probe_images()[0]).canvas
            outputs, names = self._run(probe), [port.name for port in session.outputs]
            labels = None if spec.labels is None else len(spec.labels)
            self._decode, self.count = choose_decoder(outputs, names, labels, spec.boxes)
            require_repeatable(outputs[0], self._run(probe)[0], "it")

    def __call__(self, frame: Pixels) -> Detections:
        fitted = self.fit(frame)
        found = fitted.to_frame(self.on_canvas(fitted.canvas))
        return replace(found, boxes=found.boxes.clip(0, frame.shape[1::-1] * 2))

    def fit(self, frame: Pixels) -> Fitted:
        fit, own, wanted = self._spec.fit, np.array(frame.shape[:2]), np.array(self.size)
        if fit != "stretch":
            ratio = (wanted / own).max() if fit == "short-side" else (wanted / own).min()
            ratio = min(ratio, (self._spec.max_size or np.inf) / own.max())
            size = (own * ratio).round().clip(1).astype(int)
        else:
            size = wanted
        canvas, corner = (
            resize(frame, (int(size[0]), int(size[1])), self._spec.resize),
            np.zeros(2, int),
        )
        if fit in ("letterbox", "pad"):
            corner = (wanted - size) // 2 if fit == "letterbox" else corner
            (top, left), (bottom, right) = corner.tolist(), (wanted - size - corner).tolist()
            colour = (_LETTERBOX_GREY * (fit == "letterbox"),) * 3
            canvas = cv2.copyMakeBorder(
                canvas, top, bottom, left, right, cv2.BORDER_CONSTANT, value=colour
            )
        return Fitted(canvas, (size / own)[::-1], corner[::-1])

    def on_canvas(self, canvas: Pixels) -> Detections:
        """In the canvas's pixels."""
        found = self._decode(self._run(canvas))
        require_usable(found.confidences[:, None], None, self._session.path)
        found = found[
            (found.confidences > FAINTEST) & (found.classes >= 0) & (found.classes < self.count)
        ]
        # Not from the probe: a graph with its own suppression gives only zeros for that.
        scale = canvas.shape[1::-1] * 2 if are_shares(found.boxes) else 1
        return replace(found, boxes=found.boxes * scale)

    def _run(self, canvas: Pixels) -> list[NDArray[Any]]:
        """A batch of a fixed size is filled with copies."""
        feeds = {port.name: self._feed(port, canvas) for port in self._session.inputs}
        if self._batch == 1:
            return self._session.run(feeds)
        filled = {name: value.repeat(self._batch, axis=0) for name, value in feeds.items()}
        return [output[:1] for output in self._session.run(filled)]

    def _feed(self, port: Port, canvas: Pixels) -> NDArray[Any]:
        """Besides the image, a network may take its size, or a mask of the pixels that count."""
        if len(port.shape) == 4:
            return self._prepare.tensor([canvas])
        kind = port.type.removeprefix("tensor(").removesuffix(")").replace("float", "float32")
        if len(port.shape) == 3:
            sides = zip(port.shape[1:], canvas.shape, strict=False)
            return np.ones((1, *(fixed or side for fixed, side in sides)), kind)
        if port.shape[1:] != (2,):
            raise InputError(f"natadv cannot supply its input {port.name}; export it without that")
        return np.array([(1, 1) if "scale" in port.name else canvas.shape[1::-1]], kind)
