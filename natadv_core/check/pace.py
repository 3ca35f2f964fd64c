"""How long a check will take: forecast from one timed query, then from the signs that finish."""

import time

from natadv_core.arrays import Pixels
from natadv_core.check.settings import Plan
from natadv_core.data.sample import Sample
from natadv_core.models.scorer import Scorer

_SEARCHED = 0.2  # the share of all budgets that searches spend on a typical model
_PAINTING = 0.004  # seconds for each query, besides the model's own


class Pace:
    """Another thread may read it at any time."""

    def __init__(self, plan: Plan, models: list[Scorer]) -> None:
        self._plan, self._models = plan, models
        self._forecast: float | None = None  # seconds that one worker takes for a sign
        self._start = self._latest = time.monotonic()
        self._timed, self._workers = 0, 1
        self.done = 0

    def measure(self, sample: Sample) -> None:
        """Time each model on the first sign."""
        if self._forecast is not None:
            return
        tests, seconds = len(self._plan.cells), 0.0
        for model in self._models:
            scorer = model.within(sample, whole_frame=False)
            image = 255 - sample.cropped().pixels  # the clean one's scores may be cached
            query = min(_seconds_to_score(scorer, image) for _ in range(2))
            drawn, searched = tests * self._plan.draws, tests * self._plan.budget * _SEARCHED
            seconds += (drawn + searched / scorer.batch) * query + (drawn + searched) * _PAINTING
        self._forecast = seconds

    def start(self, workers: int) -> None:
        self._workers, self._start = workers, time.monotonic()

    def add(self, *, timed: bool) -> None:
        """One input is done. One that was resumed or rejected says nothing of the pace."""
        self.done, self._timed, self._latest = self.done + 1, self._timed + timed, time.monotonic()

    @property
    def seconds_each(self) -> float | None:
        """Between one finished sign and the next. The forecast counts as one sign a worker."""
        if self._forecast is None:
            return None
        elapsed, workers = time.monotonic() - self._start, self._workers
        if not self._timed:
            return max(self._forecast, elapsed) / workers
        return (self._forecast + elapsed) / (workers + self._timed + workers / 2)

    @property
    def progress(self) -> float:
        """The inputs done, and a fraction for the one under way, which nears 1 as time passes."""
        spent, each = time.monotonic() - self._latest, self.seconds_each
        return self.done + (spent / (spent + each / 2) if each else 0)


def _seconds_to_score(scorer: Scorer, image: Pixels) -> float:
    start = time.perf_counter()
    scorer.score([image])
    return time.perf_counter() - start
