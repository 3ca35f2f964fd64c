"""What examining one sign yields. Classes are indices, and lists run over strengths."""

from msgspec import Struct

UNREAD = -1
"""The reading of a draw that could not be made, for want of a mask. It is never correct."""


class Failure(Struct, frozen=True):
    """The mildest misreading that a search found."""

    strength: float
    read: int
    confidence: float
    ssim: float
    least: float
    """The least strength at which that same pattern was seen to fool."""
    transfers: list[bool]
    """Whether each model misreads the image."""


class Ordeal(Struct, frozen=True):
    """One model under one perturbation."""

    draws: list[list[int]]
    """What each random draw was read as."""
    failure: Failure | None
    unaware: float | None = None
    """The least strength at which a search on the bare model also got past its defense."""


class Reading(Struct, frozen=True):
    """One model on the sign."""

    truth: int
    clean: int
    queries: int
    ordeals: dict[str, Ordeal]


class Finding(Struct, frozen=True):
    readings: list[Reading]
    ssim: dict[str, list[float]]
    """Of the random draws, which all models share. A perturbation that could not run is absent."""
