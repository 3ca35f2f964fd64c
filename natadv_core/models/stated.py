"""What is stated about a model: by its author, in and beside its file, and by the user."""

import ast
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from natadv_core.errors import InputError
from natadv_core.io.class_names import KEYS, names_in, names_in_text, parsed, read_class_names
from natadv_core.io.delimited import heading
from natadv_core.io.files import read_text
from natadv_core.io.folders import is_image_name
from natadv_core.models import author_recipes as recipes
from natadv_core.models.author_recipes import Fields
from natadv_core.models.detection.decoders import has_boxes
from natadv_core.models.graph import is_map, score_outputs
from natadv_core.models.spec import REQUIRED, Spec, file_fields, make_spec, metadata_fields
from natadv_core.runtime.session import Session

type _Place[T] = tuple[str, Callable[[], T]]
"""Where something may be written, and how to read it."""

_CONFIGS = ("config.json", "metadata.yaml", "metadata.json")
_OWN_LISTS = ("{}.labels.txt", "{}_labels.txt", "{}.labels", "{}.names")
_LISTS = tuple(
    f"{stem}.{suffix}"
    for stem in ("labels", "classes", "class_names", "class_indices", "class_to_idx", "signnames")
    for suffix in ("txt", "json", "csv", "yaml", "names")
)


def spec_of(session: Session, flags: Mapping[str, Any]) -> Spec:
    model, fields = session.path, stated_fields(session, flags)
    beside = model.with_suffix(".json")
    if missing := [key for key in REQUIRED if key not in fields]:
        unused = "".join(f" ({remark})" for remark in fields["remarks"] if "not used" in remark)
        raise InputError(
            f"{model}: its preprocessing is unknown{unused}, and a guess would cost accuracy "
            f"unseen. Run `natadv spec {model} LABELLED_IMAGES -o {beside}`, "
            f"or pass {' '.join(f'`{key}=`' for key in missing)}"
        )
    return make_spec(fields, str(beside) if beside.exists() and not flags else f"spec of {model}")


def stated_fields(session: Session, flags: Mapping[str, Any]) -> Fields:
    """Flags override the spec beside the model, then that in its metadata, then its author."""
    own = metadata_fields(session.path, session.metadata)
    own |= file_fields(session.path.with_suffix(".json")) | dict(flags)
    author = _Author(session, own)
    # A whole spec without a mean has none, whatever the author wrote.
    fields = author.framing() if own.keys() >= set(REQUIRED) else author.recipe()
    if own.get("labels") is None and (names := author.names()):
        own["labels"] = names
    return fields | own | {"remarks": author.remarks}


class _Author:
    """Reads what a model's author left. `remarks` then tell what was used, and what was not."""

    def __init__(self, session: Session, own: Fields) -> None:
        self._session, self._metadata, self.remarks = session, session.metadata, list[str]()
        folder = session.path.parent
        # On Hugging Face the graph lies in onnx/, and its configuration above.
        self._folders = [folder, *[folder / ".."] * (folder.absolute().name == "onnx")]
        self._detects = "fit" in own or (has_boxes(session.outputs) and "output_name" not in own)
        self._outputs = [p for p in session.outputs if own.get("output_name") in (None, p.name)]
        self._from_ultralytics = self._metadata.keys() >= {"names", "stride"}
        if self._from_ultralytics and self._metadata.get("task", "classify") != "classify":
            self._detects = True
        shape = next((port.shape for port in session.inputs if len(port.shape) == 4), ())
        self._side = shape[2] if shape else None  # a side in either layout

    def recipe(self) -> Fields:
        for origin, read in self._recipes():
            try:
                fields = read()
                if fields.keys() >= set(REQUIRED):
                    make_spec(fields, "its settings")
            except (InputError, ValueError, SyntaxError, LookupError, TypeError) as error:
                cause = f"no {error}" if isinstance(error, KeyError) else error
                self.remarks.append(f"the preprocessing in {origin} is not used: {cause}")
                continue
            if fields:
                self.remarks.append(f"preprocessing from {origin}")
                return fields
        return {}

    def framing(self) -> Fields:
        """What even a whole spec may leave open: a free size, and a detector's fit and boxes."""
        if self._side and not self._detects:
            return {}
        fields, self.remarks = self.recipe(), []
        fields["size"] = None if self._side else fields.get("crop") or fields.get("size")
        return {key: fields[key] for key in ("size", "fit", "boxes") if fields.get(key)}

    def _recipes(self) -> Iterator[_Place[Fields]]:
        if self._from_ultralytics:
            yield "its Ultralytics metadata", partial(self._ultralytics, self._metadata)
        for path in self._files("preprocessor_config.json"):
            yield path.name, partial(self._transformers, path)
        for path in self._files(*_CONFIGS):
            with suppress(InputError):  # many other programs use these names
                config = _config(path)
                if "pretrained_cfg" in config or config.keys() >= {"input_size", "mean", "std"}:
                    yield f"timm's {path.name}", partial(recipes.timm, config, self._side)
                elif config.keys() >= {"names", "stride"}:
                    yield path.name, partial(self._ultralytics, config)
                elif "tmVersion" in config:
                    yield path.name, partial(recipes.teachable_machine, config)
        yield "its metadata", partial(recipes.onnx_image, self._metadata)

    def _transformers(self, path: Path) -> Fields:
        return recipes.transformers(_config(path), self._detects)

    def _ultralytics(self, metadata: Mapping[str, Any]) -> Fields:
        fields = recipes.ultralytics(metadata, self._detects)
        square = {"size": self._side, "crop": self._side}  # YOLOv5 classifies the centre
        return fields if "size" in fields or not self._side else fields | square

    def names(self) -> list[str] | None:
        """Those of the model itself, or else those on which the files beside it agree."""
        if self._from_ultralytics:
            try:
                names = names_in(ast.literal_eval(self._metadata["names"]))
            except (InputError, ValueError, SyntaxError, TypeError) as error:
                raise InputError(
                    f"{self._session.path}: the names in its metadata are damaged; export it again"
                ) from error
            self.remarks.append("class names from its metadata")
            return names
        unused = list[str]()
        for places in (self._inner_names(), self._own_lists(), self._shared_lists()):
            found = dict(self._fitting(places, unused))
            if len({tuple(names) for names in found.values()}) > len(
                {frozenset(names) for names in found.values()}
            ):
                unused = [f"{' and '.join(found)} are not used: their classes differ in order"]
                break
            for origin, names in found.items():
                self.remarks.append(f"class names from {origin}")
                return names
        self.remarks += unused
        return None

    def _inner_names(self) -> Iterator[_Place[list[str]]]:
        for key, text in self._metadata.items():
            if heading(key) in KEYS:
                yield "its metadata", partial(names_in_text, text)
        if any(map(is_map, self._outputs)):
            yield "its graph", lambda: list(map(str, self._session.operators.map_keys))

    def _own_lists(self) -> Iterator[_Place[list[str]]]:
        for path in self._files(*(name.format(self._session.path.stem) for name in _OWN_LISTS)):
            yield path.name, partial(read_class_names, path)

    def _shared_lists(self) -> Iterator[_Place[list[str]]]:
        for path in self._files(*_CONFIGS):
            with suppress(InputError):
                if set(map(heading, config := _config(path))).intersection(KEYS):
                    yield path.name, partial(names_in, config)
        yield from ((path.name, partial(read_class_names, path)) for path in self._files(*_LISTS))

    def _fitting(
        self, places: Iterator[_Place[list[str]]], unused: list[str]
    ) -> Iterator[tuple[str, list[str]]]:
        """A file in a shared folder may be about another model, or list images."""
        for origin, read in places:
            try:
                names = read()
            except InputError as error:
                unused.append(f"{origin} is not used: {str(error).rpartition(f'{origin}: ')[2]}")
                continue
            unnamed = all(name == f"LABEL_{n}" for n, name in enumerate(names))
            if unnamed or is_image_name(names[-1]):
                continue
            if self._has_classes(len(names)):
                yield origin, names
            else:
                unused.append(
                    f"{origin} is not used: the outputs do not show {len(names)} classes; "
                    "`labels=` gives the names"
                )

    def _has_classes(self, count: int) -> bool:
        if self._detects:  # beside a box and an objectness, or DETR's with one for no object
            spare = (4, 5) if len(self._outputs) == 1 else (0, 1)
            axes = {axis for port in self._outputs for axis in port.shape[1:]}
            return any(count + more in axes for more in spare)
        shapes = [port.shape[1:] for port in score_outputs(self._outputs)]
        return any(
            not shape or None in shape or math.prod(filter(None, shape)) == count
            for shape in shapes
        )

    def _files(self, *names: str) -> Iterator[Path]:
        spec = self._session.path.with_suffix(".json")
        paths = (folder / name for folder in self._folders for name in names)
        return (path for path in paths if path != spec and path.is_file())


def _config(path: Path) -> dict[str, Any]:
    content = parsed(read_text(path), path.suffix)
    if not isinstance(content, dict):
        raise InputError("it holds no settings")
    return content
