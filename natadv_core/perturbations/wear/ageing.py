"""How kinds of wear go together on a real sign. A search that ignores this paints blots.

A style holds logits. The sigmoid of one is a kind's share of alpha, and times alpha its exposure.
"""

import numpy as np

from natadv_core.arrays import Floats
from natadv_core.choices import MAX_ALPHA, USUAL_ALPHA, WEAR_KINDS

NONE = -3.5
# Per kind: the most exposure in any one place, at the usual alpha and at the greatest, which stops
# short of where the texture fills in to a solid blot. Then the least exposure that any place has,
# as a share of the most worn one's.
_LIMITS = {
    "fade": (0.76, 1.3, 0.72),
    "chalk": (0.76, 1.4, 0.1),
    "cracks": (0.7, 1.1, 0.4),
    "scratches": (0.7, 1.1, 0.3),
    "peel": (0.74, 1.05, 0.15),
    "rust": (0.65, 1.25, 0.2),
    "grime": (0.76, 1.35, 0.1),
    "lichen": (0.4, 0.6, 0.4),
}
_MOST_USUALLY, _MOST_EVER, _EVENNESS = np.array([_LIMITS[k] for k in WEAR_KINDS], np.float32).T
_FADING, _FADED = 0.75, 0.54  # a share of the strongest other kind, and an exposure that is enough


def least_fading(peaks: Floats, allowed: Floats, alpha: float = USUAL_ALPHA) -> Floats:
    """The sun that cracks and lifts paint has faded it first. `peaks` ends in a logit per kind."""
    others = np.where(allowed[1:], peaks[..., 1:], NONE).max(axis=-1)
    return _logit(np.minimum(_FADING * _sigmoid(others), _FADED / max(alpha, USUAL_ALPHA)))


class NaturalLimits:
    """The styles that a search up to `alpha` may use. `allowed` is 1 for each kind in use."""

    def __init__(self, alpha: float, allowed: Floats) -> None:
        self._alpha, self._allowed = alpha, allowed
        beyond = max(0, alpha - USUAL_ALPHA)
        most = _MOST_USUALLY + (_MOST_EVER - _MOST_USUALLY) * beyond / (MAX_ALPHA - USUAL_ALPHA)
        self.ceilings = _logit(most / (USUAL_ALPHA + beyond))
        """Each kind's highest logit. The exposure that it allows grows more slowly than alpha."""

    def nearest(self, logits: Floats) -> Floats:
        """Styles within the limits, for `logits` of (count, kinds, rows, columns)."""
        logits = logits.clip(NONE, self.ceilings[:, None, None])
        peaks = logits.max(axis=(2, 3))
        lift = (least_fading(peaks, self._allowed, self._alpha) - peaks[:, 0]).clip(0)
        logits[:, 0] += lift[:, None, None]
        peaks[:, 0] += lift
        return np.asarray(np.maximum(logits, _logit(_EVENNESS * _sigmoid(peaks))[..., None, None]))


def _sigmoid(logits: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-logits)))


def _logit(shares: Floats) -> Floats:
    return np.asarray(np.log(shares / (1 - shares)))
