"""A Gaussian process that predicts the classifier's scores from how a candidate looks."""

import numpy as np

from natadv_core.arrays import Floats

_NEIGHBOURS = 64
_LENGTH_SCALE, _NOISE = 0.3, 0.03


def hoped_leads(
    seen: Floats, leads: Floats, around: Floats, candidates: Floats, optimism: float
) -> Floats:
    """For each candidate, low but plausible leads: `optimism` deviations under the forecast.

    `seen` holds the features of the images scored so far, and `leads` the true class's lead over
    every other class on them. Each lead is modelled apart, since it is smoother than their
    minimum, and only the images nearest to `around` are used.
    """
    nearest = np.argsort(distances(around[None], seen)[0], kind="stable")[:_NEIGHBOURS]
    seen, leads = seen[nearest], leads[nearest]
    kernel = _matern(distances(np.concatenate([seen, candidates]), seen))
    among, across = kernel[: len(seen)], kernel[len(seen) :]
    inverse = np.linalg.inv(among + _NOISE**2 * np.eye(len(seen)))
    changes = leads - leads[0]
    weights = inverse @ changes
    scale = ((changes * weights).sum(axis=0) + leads.min(axis=1).max() ** 2 / 2) / (len(seen) + 1)
    unknown = (1 - ((across @ inverse) * across).sum(axis=1)).clip(0)
    return np.asarray(leads[0] + across @ weights - optimism * np.sqrt(unknown[:, None] * scale))


def distances(a: Floats, b: Floats) -> Floats:
    """Euclidean, from each row of `a` to each row of `b`."""
    squares = np.vecdot(a, a)[:, None] + np.vecdot(b, b) - 2 * (a @ b.T)
    return np.asarray(np.sqrt(squares.clip(0)), float)


def _matern(apart: Floats) -> Floats:
    scaled = apart * (3**0.5 / _LENGTH_SCALE)
    return np.asarray((1 + scaled) * np.exp(-scaled))
