"""A purifier or a restorer in front of a classifier."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from natadv_core.arrays import Floats, Pixels
from natadv_core.choices import DEFENSES
from natadv_core.data.sample import Sample
from natadv_core.data.sign_image import SignImage
from natadv_core.errors import InputError
from natadv_core.masks.masker import Masker
from natadv_core.models import purifier, wear_generator
from natadv_core.models.restoration import restore
from natadv_core.models.scorer import Scorer, Wrapper
from natadv_core.runtime.session import HOST, Runtime, Session
from natadv_core.runtime.weights import bundled

type Defend = Callable[[Pixels], Pixels]


@dataclass(frozen=True)
class Defense:
    """The file of a purifier or a restorer, not yet loaded."""

    given: str
    """As the user wrote it."""
    path: Path

    @classmethod
    def named(cls, given: str) -> Defense:
        if given in DEFENSES:
            return cls(given, bundled("purifier" if given == "purify" else "wear"))
        if not Path(given).is_file():
            raise InputError(f"`defense=` {given}: give purify, restore, or an ONNX file of either")
        return cls(given, Path(given))

    @property
    def name(self) -> str:
        return Path(self.given).stem

    def load(self, runtime: Runtime) -> Defend:
        """A restorer gets no mask: as on the road, it has to find the sign in what it is shown."""
        kinds = Session(self.path, HOST).metadata
        if purifier.HEADER_KEY in kinds:
            return purifier.Purifier(runtime, self.path)
        if wear_generator.HEADER_KEY not in kinds:
            raise InputError(
                f"{self.given} is no purifier or generator; `natadv export` makes those"
            )
        masker, networks = Masker(), wear_generator.WearGenerator(runtime, self.path)

        def restored(pixels: Pixels) -> Pixels:
            mask = masker.if_any(Sample(pixels))
            return pixels if mask is None else restore(networks, SignImage(pixels, mask))

        return restored


class Defended(Wrapper):
    """The whole system: every image that is scored goes through the defense first."""

    def __init__(self, classifier: Scorer, defend: Defend) -> None:
        if classifier.missed is not None:
            raise InputError("a defense works on crops, before a classifier; drop `defense=`")
        super().__init__(classifier)
        self._defend = defend

    def score(self, images: Iterable[Pixels]) -> Floats:
        return self.inner.score(map(self._defend, images))
