"""Published weights: fetched once, checked against their SHA-256, and read without torch."""

from dataclasses import dataclass
from pathlib import Path

from natadv_core.arrays import Floats
from natadv_core.errors import InputError, RunError
from natadv_core.runtime.weights import sha256_of

_LONGEST_WAIT = 24 * 3600


def configure_hub() -> None:
    """Call it before any download from Hugging Face."""
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True
    # Mirrors have users set a timeout of decades, which overflows in the hub's HTTP client.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)


@dataclass(frozen=True)
class Pretrained:
    """A safetensors file on Hugging Face."""

    repository: str
    file: str
    revision: str
    sha256: str
    prefixes: tuple[str, ...]
    """The tensors that our graph uses start with one of these."""
    option: str
    """The option that takes a local copy."""

    def tensors(self, local: Path | None) -> dict[str, Floats]:
        from safetensors import safe_open

        if local is not None and sha256_of(local) != self.sha256:
            raise InputError(f"{local} is cut off or is another file; download {self._address}")
        with safe_open(local or self._fetch(), "np") as file:
            names = [name for name in file.keys() if name.startswith(self.prefixes)]  # noqa: SIM118
            return {n: file.get_tensor(n) for n in names if not n.endswith("num_batches_tracked")}

    def cached(self) -> str | None:
        from huggingface_hub import try_to_load_from_cache

        found = try_to_load_from_cache(self.repository, self.file, revision=self.revision)
        return found if isinstance(found, str) else None

    @property
    def _address(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{self.file}"

    def _fetch(self) -> Path:
        configure_hub()
        from huggingface_hub import hf_hub_download

        place = self.repository, self.file
        for again in (False, True):  # a cached file that fails its checksum is fetched anew
            try:
                path = Path(hf_hub_download(*place, revision=self.revision, force_download=again))
            except Exception as error:  # the hub, its HTTP client and the disk all have their own
                raise RunError(
                    f"cannot download the weights ({type(error).__name__}). If this machine is "
                    f"offline, fetch {self._address} elsewhere and pass it with {self.option}"
                ) from error
            if sha256_of(path) == self.sha256:
                return path
        raise RunError(f"{self._address} fails its checksum; try later, or pass {self.option}")
