"""Candidates painted, shrunk and scored on the device. Only scores and legibility come back.

The shrinking rounds slightly differently from the model's own, so these scores are estimates.
"""

import math
import threading
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from natadv_core.arrays import Floats
from natadv_core.attacks.stage import Stage
from natadv_core.classifiers.classifier import Classifier
from natadv_core.classifiers.scorer import Scorer
from natadv_core.perturbations.base import ResidentPainter
from natadv_core.perturbations.scene import Scene
from natadv_core.runtime import bundled
from natadv_core.workspace import Workspace

# A pixel takes some 200 bytes while it is painted. These two bound the device's memory.
_PIXELS_AT_ONCE = 1 << 20
_PAINTING = threading.Semaphore(4)


class Studio:
    def __init__(
        self, classifier: Classifier, workspace: Workspace, painter: ResidentPainter, scene: Scene
    ) -> None:
        self._classifier, self._legibility = classifier, scene.legibility
        self._paint = painter.resident(workspace)
        self._shrinking = workspace.session(bundled("shrink-graph"))
        constants = _constants(classifier, scene).items()
        self._feeds = {name: workspace.put(np.asarray(v, np.float32)) for name, v in constants}
        self.step = max(1, _PIXELS_AT_ONCE // max(map(math.prod, (scene.size, classifier.size))))
        """The most rows to render at once."""

    @classmethod
    def of(cls, classifier: Scorer, stage: Stage) -> "Studio | None":
        """None where candidates have to be made on the host."""
        if not isinstance(classifier, Classifier) or classifier.pool is None:
            return None
        if classifier.form.dtype != "float32" or not isinstance(stage.painter, ResidentPainter):
            return None
        return cls(classifier, classifier.pool.workspace, stage.painter, stage.scene)

    def render(self, rows: Floats) -> tuple[list[float], Callable[[Sequence[int]], Floats]]:
        """Each row's legibility, and a function that scores chosen rows."""
        with _PAINTING:
            moments, tensor = self._shrinking.run_bound(
                self._feeds | {"planes": self._paint(rows)},
                fetch=["moments"],
                keep=[self._classifier.form.layout],
            )
        legibilities = [self._legibility.of_moments(*pair) for pair in moments.tolist()]
        return legibilities, partial(self._classifier.score_pooled, tensor)


def _constants(classifier: Classifier, scene: Scene) -> dict[str, Floats]:
    """The inputs of natadv_models.search_graphs.Shrinking that hold for every candidate."""
    prepare, (rows, columns) = classifier.prepare, scene.box
    down, across = prepare.as_matrices(*scene.mask.shape)
    (core, centred), (mix, offset) = scene.legibility.weights(), prepare.as_affine()
    return {
        "face": scene.face.reshape(-1, 3).T,
        "inside": scene.mask[scene.box].ravel(),
        "core": core[scene.box].reshape(-1, 1),
        "centred": centred[scene.box].transpose(2, 0, 1).reshape(-1, 1),
        "down": down[:, rows],
        "across": across[columns],
        "clean": down @ scene.pixels.transpose(2, 0, 1).astype(np.float32, order="C") @ across,
        "mix": mix,
        "offset": offset,
    }
