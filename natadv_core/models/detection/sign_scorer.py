"""A detector's scores for changed copies of one sign, which are put back into its frame."""

import threading
from collections.abc import Iterable
from functools import cached_property

import cv2
import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.data.annotation import Box, to_box
from natadv_core.data.sample import Sample
from natadv_core.errors import InputError
from natadv_core.imaging.resize import resized
from natadv_core.models.detection.detector import Detector
from natadv_core.models.detection.network import DetectorNetwork
from natadv_core.models.detection.tiles import Tiles
from natadv_core.models.scorer import Wrapper

_AGREEMENT = 1.5  # in log-odds: 0.9 against 0.67
_latest = threading.local()


def sign_scorer(detector: Detector, sample: Sample, whole_frame: bool) -> SignScorer:
    """Each thread keeps its latest, since a check runs many searches on one sign."""
    key = (detector, sample.identity, sample.box, sample.label, whole_frame)
    if getattr(_latest, "key", None) != key:
        _latest.scorer, _latest.key = SignScorer(detector, sample, whole_frame), key
    scorer: SignScorer = _latest.scorer
    return scorer


class SignScorer(Wrapper):
    """Without a label, the truth is what the detector reads on the clean frame."""

    def __init__(self, detector: Detector, sample: Sample, whole_frame: bool) -> None:
        super().__init__(detector)
        if sample.box is None:
            raise InputError(f"{detector.name} is a detector, so give the sign's `box=`")
        self._detector, self._sample, self._box = detector, sample, sample.box
        self._window = None if whole_frame else sample.window
        self._clean = sample.pixels[self._window or ...]
        self.size = (self._clean.shape[0], self._clean.shape[1]) if whole_frame else self.size
        found, self._truth = detector.find(sample.pixels), detector.truth(sample)
        if self._truth is None:
            self._truth = int(detector.frame_scores(sample.pixels, found, self._box, None).argmax())
        self._clean_scores = detector.frame_scores(sample.pixels, found, self._box, self._truth)

    @cached_property
    def _tiles(self) -> tuple[Tiles, Floats] | None:
        """The smallest tiles that agree with the frame, and each one's error on the clean sign."""
        network, compared = self._detector.find, [self._truth or 0, self._detector.missed]
        if self._window is None or not isinstance(network, DetectorNetwork):
            return None
        for tiles in Tiles.choices(network, self._sample.pixels, self._window):
            errors = self._clean_scores - self._tiled(tiles, [self._clean] * tiles.count)
            if np.median(abs(errors[:, compared]), axis=0).max() <= _AGREEMENT:
                return tiles, errors * np.isin(np.arange(errors.shape[1]), compared)
        return None

    @property
    def batch(self) -> int:  # type: ignore[override]
        return self._tiles[0].count if self._tiles else 1

    def score(self, images: Iterable[Pixels]) -> Floats:
        return self._rows(
            self._clean_scores
            if np.array_equal(image, self._clean)
            else self._in_frame(self._sized(image), self._box)
            for image in images
        )

    def estimate(self, images: Iterable[Pixels]) -> Floats:
        if self._tiles is None:
            return self.score(images)
        tiles, errors = self._tiles
        scores = self._tiled(tiles, [self._sized(image) for image in images])
        return np.asarray(scores + np.resize(errors, scores.shape))

    def score_views(self, images: Iterable[Pixels]) -> Floats:
        """The sign shrinks in its place, and the backdrop closes in around it."""
        return self._rows(self._in_frame(*self._receded(image)) for image in images)

    def _receded(self, view: Pixels) -> tuple[Pixels, Box]:
        if self._window is None:
            return self._sized(view), self._box
        (height, width), (rows, columns) = view.shape[:2], self._window
        top, left = (len(self._clean) - height) // 2, (self._clean.shape[1] - width) // 2
        bottom, right = len(self._clean) - height - top, self._clean.shape[1] - width - left
        image = cv2.copyMakeBorder(view, top, bottom, left, right, cv2.BORDER_REPLICATE)
        corner = np.array([columns.start, rows.start] * 2)
        scale = np.array([width / self._clean.shape[1], height / len(self._clean)] * 2)
        return image, to_box((np.array(self._box) - corner) * scale + corner + (left, top) * 2)

    def _sized(self, image: Pixels) -> Pixels:
        return resized(image, self._clean.shape[1::-1])

    def _in_frame(self, image: Pixels, box: Box) -> Floats:
        frame = self._sample.pasted(image)
        return self._detector.frame_scores(frame, self._detector.find(frame), box, self._truth)

    def _tiled(self, tiles: Tiles, images: list[Pixels]) -> Floats:
        detector, reader = self._detector, self._detector.reader
        read = reader.score(images) if reader else np.zeros((len(images), 0))
        pairs = zip(tiles.find(images), read, strict=True)
        return self._rows(
            detector.sign_scores(found, self._box, self._truth, lambda _, own=own: own)  # type: ignore[misc]
            for found, own in pairs
        )

    def _rows(self, rows: Iterable[Floats]) -> Floats:
        return np.array(list(rows)).reshape(-1, len(self.classes.names))
