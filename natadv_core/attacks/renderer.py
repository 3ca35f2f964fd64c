"""From rows of parameters to finished images, at the photo's size or a smaller one."""

from collections.abc import Callable, Iterator
from functools import cached_property

from natadv_core.arrays import Floats, Pixels
from natadv_core.data.sign_image import SignImage
from natadv_core.legibility.judge import Judge
from natadv_core.legibility.measure import Legibility
from natadv_core.perturbations.base import Painter

_THUMBNAIL = 32


class Renderer:
    """One perturbation on one sign, at one resolution."""

    def __init__(
        self, sign: SignImage, prepare: Callable[[SignImage], Painter], legibility: Legibility
    ) -> None:
        self.sign, self._prepare, self._legibility = sign, prepare, legibility
        self._copies: dict[float, Renderer] = {}

    @cached_property
    def _painter(self) -> Painter:
        return self._prepare(self.sign)

    @cached_property
    def legibility(self) -> Callable[[Pixels], float]:
        return self._legibility.of(self.sign)

    @cached_property
    def judge(self) -> Judge:
        return Judge(self.sign)

    def scaled(self, scale: float) -> Renderer:
        if scale not in self._copies:
            self._copies[scale] = Renderer(self.sign.scaled(scale), self._prepare, self._legibility)
        return self._copies[scale]

    @cached_property
    def thumbnail(self) -> Renderer:
        """The sign's box alone, a few dozen pixels wide."""
        sign = self.sign.cropped()
        return Renderer(
            sign.scaled(min(1, _THUMBNAIL / max(sign.size))), self._prepare, self._legibility
        )

    def render(self, parameters: Floats) -> Iterator[Pixels]:
        """One 8-bit image per row, equal to the photo outside the mask."""
        return map(self.sign.with_patch, self._painter(parameters))

    def render_one(self, parameters: Floats) -> Pixels:
        return next(self.render(parameters[None]))
