"""An approach: the frames of one physical sign, which all show the same perturbation.

It is painted on the nearest frame, and carried to each other one in that frame's perspective and
light.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress

import cv2
import numpy as np

from natadv_core.arrays import Floats, Pixels
from natadv_core.attacks.attack import AttackResult
from natadv_core.attacks.goal import Goal
from natadv_core.attacks.instance import AttackInstance
from natadv_core.attacks.oracle import ImageOracle
from natadv_core.attacks.runner import Runner
from natadv_core.data.sample import Sample
from natadv_core.data.sign_image import Patch
from natadv_core.errors import InputError
from natadv_core.imaging.resize import resized, shrink
from natadv_core.models.scorer import Scorer, Wrapper

_ALIGNING_SIDE, _MOST_SHIFT = 96, 0.15
_OPAQUE = 60  # a change of this many levels hides what lay under it


class Projection:
    """It carries a change from the window of one frame onto the same sign in another."""

    def __init__(self, source: AttackInstance, target: AttackInstance) -> None:
        self._source, self._target = source.sign, target.sign
        self._size = target.sign.mask.shape[::-1]
        self._warp = _homography(source, target, self._size)
        self._clean = self._warped(source.sign.pixels)
        inside = target.sign.mask
        ours, theirs = self._clean[inside], target.sign.pixels[inside]
        # Each frame's light is told from the sign's darkest level and its brightest colour.
        our_dark, their_dark = np.percentile(ours, 5), np.percentile(theirs, 5)
        our_white, their_white = (np.percentile(own, 95, axis=0) for own in (ours, theirs))
        self._gain = (abs(their_white - their_dark) + 1) / (abs(our_white - our_dark) + 1)
        relit = (self._clean - our_dark) * self._gain + their_dark
        self._mismatch = relit - target.sign.pixels

    def _warped(self, image: Pixels) -> Floats:
        small, flags = resized(image, self._size), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        moved = cv2.warpPerspective(
            small, self._warp, self._size, flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        return moved.astype(np.float32)

    def __call__(self, image: Pixels) -> Pixels:
        """A faint change is added to the frame's own pixels. An opaque one replaces them."""
        if self._source is self._target:
            return resized(image, self._size)
        change = self._warped(image) - self._clean
        opacity = (abs(change).max(axis=2, keepdims=True) / _OPAQUE).clip(0, 1)
        painted = self._target.pixels + self._gain * change + opacity * self._mismatch
        return self._target.with_patch(Patch(0, 0, painted.round().clip(0, 255).astype(np.uint8)))


def _homography(source: AttackInstance, target: AttackInstance, size: tuple[int, ...]) -> Floats:
    """From the target's window to the source's, resized to it: by boxes, then by pixels."""
    ours, theirs = (
        _corners(own) * size / own.sign.mask.shape[::-1] - 0.5 for own in (target, source)
    )
    guess = cv2.getPerspectiveTransform(np.float32(ours), np.float32(theirs))
    zoom = np.diag([*(_ALIGNING_SIDE / np.array(size)), 1])
    zoom[:2, 2] = (zoom.diagonal()[:2] - 1) / 2
    square = (_ALIGNING_SIDE, _ALIGNING_SIDE)
    greys = (shrink(resized(own.sign.pixels, size), square)[..., 1] for own in (target, source))
    near = cv2.dilate(shrink(source.sign.mask * np.uint8(255), square), np.ones((5, 5)))
    start, stop = (zoom @ guess @ np.linalg.inv(zoom)).astype(np.float32), (3, 40, 1e-4)
    try:
        _, found = cv2.findTransformECC(*greys, start, cv2.MOTION_HOMOGRAPHY, stop, near, 5)  # type: ignore[call-overload]
    except cv2.error:  # it did not converge
        return np.asarray(guess)
    fitted = np.linalg.inv(zoom) @ found @ zoom
    shift = abs(cv2.perspectiveTransform(ours[None], fitted)[0] - theirs).max()
    return np.asarray(fitted if shift < _MOST_SHIFT * max(size) else guess)


def _corners(instance: AttackInstance) -> Floats:
    """Those of its box, within its window."""
    (x1, y1, x2, y2), window = instance.sample.box or (0, 0, 1, 1), instance.sample.window
    origin = (window[1].start, window[0].start) if window else (0, 0)
    return np.asarray(np.array([(x1, y1), (x2, y1), (x2, y2), (x1, y2)]) - origin)


class _MostFrames(Wrapper):
    """The scores of the middle frame by margin, so it is fooled once most frames are."""

    def __init__(self, model: Scorer, frames: list[tuple[Scorer, Projection]], goal: Goal) -> None:
        super().__init__(model)
        self._frames, self._goal = frames, goal
        self.batch = max(scorer.batch for scorer, _ in frames)

    def within(self, sample: Sample, *, whole_frame: bool) -> Scorer:
        return self

    def score(self, images: Iterable[Pixels]) -> Floats:
        return self._middle("score", list(images))

    def estimate(self, images: Iterable[Pixels]) -> Floats:
        return self._middle("estimate", list(images))

    def _middle(self, method: str, images: list[Pixels]) -> Floats:
        scores = np.array(
            [getattr(scorer, method)(map(project, images)) for scorer, project in self._frames]
        )
        order = self._goal.leads(scores).min(axis=-1).argsort(axis=0, kind="stable")
        return np.asarray(scores[order[len(scores) // 2], np.arange(len(images))])


def approached(runner: Runner, frames: Sequence[Sample], variant: int | None) -> list[Sample]:
    """A result for each frame. A search aims to lose the sign in most of those that had it."""
    instances = [replace(runner.instance(frame), variant=variant) for frame in frames]
    nearest = max(instances, key=lambda instance: _height(instance.sample))
    projections, attack = [Projection(nearest, own) for own in instances], runner.attack
    if attack:
        model = attack.classifier
        if attack.constraints.views:
            raise InputError("an approach has its own views; drop `views=`")
        oracles = [ImageOracle(frame, model, attack.constraints.target) for frame in frames]
        scorers = zip(
            (model.within(f, whole_frame=False) for f in frames), projections, strict=True
        )
        read = list(compress(scorers, (not oracle.already_wrong for oracle in oracles)))
        most = _MostFrames(model, read, oracles[0].goal) if read else model
        runner = replace(runner, attack=replace(attack, classifier=most))
    found = runner.run(nearest)
    facts = found.result().record["attack"]
    results = [
        own.result(project(found.image), None, facts)
        for own, project in zip(instances, projections, strict=True)
    ]
    if not isinstance(found, AttackResult):
        return results
    return _judged(results, oracles, model, found.final.doubts)


def _judged(
    results: list[Sample], oracles: list[ImageOracle], model: Scorer, doubts: Floats
) -> list[Sample]:
    """Each frame's own verdict, and how much later the sign is first read.

    `doubts` are the judge's of the nearest frame, where a person would read the sign.
    """
    trials = [
        oracle.score(result.pixels, doubts) for oracle, result in zip(oracles, results, strict=True)
    ]
    heights = np.array([_height(result) for result in results])
    before = np.array([not oracle.already_wrong for oracle in oracles])
    after = np.array(
        [not Goal(o.goal.truth).met(t.scores) for o, t in zip(oracles, trials, strict=True)]
    )
    # A sign's distance is in inverse proportion to its height in the frame.
    ratio = heights[before].min() / heights[after].min(initial=np.inf) if before.any() else None
    summary = {
        "frames": len(results),
        "read_clean": int(before.sum()),
        "lost": int((before & ~after).sum()),
        "distance_ratio": None if ratio is None else round(float(ratio), 3),
    }
    judged = []
    for result, oracle, trial in zip(results, oracles, trials, strict=True):
        truth, status = model.truth(result), oracle.status(trial)
        clean = model.prediction(oracle.clean.scores, truth, top=1)
        own = {"status": status, "margin": round(trial.margin, 4)}
        own["clean"] = {key: clean.get(key) for key in result.record["attack"]["clean"]}
        fields = {
            "attack": result.record["attack"] | own,
            "prediction": model.prediction(trial.scores, truth),
        }
        judged.append(result.with_fields(fields | {"approach": summary}))
    return judged


def _height(sample: Sample) -> float:
    return 0 if sample.box is None else sample.box[3] - sample.box[1]
