"""The array conventions, fixed once. Conversions happen only at file and model boundaries."""

from typing import Any

from numpy.typing import NDArray

# OpenCV's stubs do not track dtypes, so these names carry the convention instead.
type Pixels = NDArray[Any]
"""uint8 (height, width, 3) in RGB order, or (height, width) for one channel."""

type Mask = NDArray[Any]
"""bool (height, width), true on the sign."""

type Floats = NDArray[Any]
"""Floating point, of the shape stated where it is used."""
