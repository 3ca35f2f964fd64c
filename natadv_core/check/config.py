"""All that a worker needs to evaluate signs, in a form that can be sent to it."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import msgspec

from natadv_core.check.settings import Plan
from natadv_core.choices import Device
from natadv_core.io.files import read_bytes, write_file
from natadv_core.models.defense import Defense
from natadv_core.models.spec import Spec
from natadv_core.runtime.weights import bundled, model_files, model_hash


@dataclass(frozen=True)
class Model:
    """A model under test, not yet loaded."""

    given: str
    """As the user wrote it."""
    path: Path
    spec: Spec

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(
            model_hash(self.path), msgspec.structs.replace(self.spec, doubt=None).to_json()
        )


@dataclass(frozen=True)
class CheckConfig:
    """The plan of a check, and the files that it runs on."""

    plan: Plan
    models: list[Model]
    generator: Path | None
    device: Device
    defense: Defense | None = None
    reader: Model | None = None
    """The classifier that reads each detector's boxes."""

    @property
    def names(self) -> list[str]:
        """File names, or where two are alike, paths."""
        stems = [model.path.stem for model in self.models]
        return stems if len(set(stems)) == len(stems) else [model.given for model in self.models]

    def spec_doubt(self, model: int) -> str | None:
        """Of that model, or else of the classifier that reads its boxes."""
        reader = self.reader.spec.doubt if self.reader else None
        return self.models[model].spec.doubt or (reader and f"of its reader, {reader}")

    @cached_property
    def generator_fingerprint(self) -> str | None:
        return fingerprint(model_hash(self.generator)) if self.generator else None

    @cached_property
    def fingerprint(self) -> str:
        """Two runs with the same one give the same result for an image."""
        tools = map(model_hash, (self.generator or bundled("wear"), bundled("segmenter")))
        settings = (version("natadv"), msgspec.json.encode(self.plan).decode(), self.device)
        models = (model.fingerprint for model in self.models)
        defense = [model_hash(self.defense.path)] if self.defense else []
        reader = [self.reader.fingerprint] if self.reader else []
        return fingerprint(*settings, *tools, *models, *defense, *reader)

    def files(self) -> dict[str, bytes]:
        """For a machine that shares no disk with this one. Each model has a folder."""
        defense = self.defense.path if self.defense else None
        paths = [*(model.path for model in self.models), self.generator, defense]
        paths.append(self.reader.path if self.reader else None)
        return {
            f"{number}/{file.relative_to(path.parent).as_posix()}": read_bytes(file)
            for number, path in enumerate(paths)
            if path is not None
            for file in model_files(path)
        }

    def unpacked(self, files: dict[str, bytes], folder: Path) -> CheckConfig:
        for name, data in files.items():
            write_file(folder / name, data, force=True)
        models = [replace(m, path=folder / str(n) / m.path.name) for n, m in enumerate(self.models)]
        generator = self.generator and folder / str(len(models)) / self.generator.name
        defense = self.defense and replace(
            self.defense, path=folder / str(len(models) + 1) / self.defense.path.name
        )
        reader = self.reader and replace(
            self.reader, path=folder / str(len(models) + 2) / self.reader.path.name
        )
        return replace(self, models=models, generator=generator, defense=defense, reader=reader)


def fingerprint(*parts: str | bytes) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
