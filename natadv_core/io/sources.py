"""From the paths on a command line, or stdin, to a lazy stream of samples."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NoReturn

from natadv_core.data.sample import Record
from natadv_core.errors import InputError
from natadv_core.io import records
from natadv_core.io.annotations.formats import read_listing_file
from natadv_core.io.annotations.frames import DataSet, joined
from natadv_core.io.folders import image_files, is_folder, is_image_name
from natadv_core.io.layouts import Images, Layout, Part, read_layout
from natadv_core.io.manifest import Manifest
from natadv_core.io.splits import Splits
from natadv_core.io.streams import Source, amended, read_file, read_stream, relative_ids

__all__ = ["STDIN", "Listing", "Source", "amended", "fail", "read_sources"]

STDIN = "-"


class Listing:
    """Every image in the files, folders and manifests named; stdin for none, or for `-`.

    Folders and tables are read once, here, so that a run never reads the files that it writes.
    `outputs` are where this run writes. What an earlier run of it left there is no input.
    """

    def __init__(
        self, paths: Sequence[str], outputs: Sequence[Path] = (), splits: Splits = "usual"
    ) -> None:
        files = [Path(path) for path in paths if path != STDIN and not is_folder(path)]
        self._ids, self._skipped = relative_ids(files), _earlier_results(paths, files, outputs)
        self._listed = [(path, self._list(path, splits)) for path in paths or [STDIN]]
        self._layouts = [own for _, own in self._listed if isinstance(own, Layout)]

    def _list(self, argument: str, splits: Splits) -> Layout | InputError | None:
        """None for a stream, or a file of images or records."""
        path = Path(argument)
        try:
            if not argument:
                raise InputError("the path is empty; check the variable that should hold it")
            if argument == STDIN:
                return None
            if not is_folder(path):
                part = read_listing_file(path, splits)
                return None if part is None else Layout([(None, part)])
            images = list(image_files(path))
            layout = read_layout(path, [i for i in images if i not in self._skipped], splits)
            if not images and not layout.explicit:
                raise InputError("the folder holds no images; check the path")
        except (OSError, InputError) as error:
            return _as_input_error(error)
        return layout

    @property
    def remarks(self) -> list[str]:
        """What was chosen or left out, which the user should know."""
        parts = [part for layout in self._layouts for _, part in layout.parts]
        speakers: list[Layout | DataSet | Manifest] = [*self._layouts]
        speakers += [part for part in parts if not isinstance(part, Images)]
        return list(dict.fromkeys(remark for own in speakers for remark in own.remarks))

    @property
    def count(self) -> int | None:
        """How many inputs to expect, or None where only reading them would tell."""
        others = [path for path, listed in self._listed if not isinstance(listed, Layout)]
        if not all(map(is_image_name, others)):
            return None
        return len(others) + sum(_count(p) for layout in self._layouts for _, p in layout.parts)

    @property
    def data_set(self) -> DataSet | None:
        """The annotated frames, if they are the only input."""
        (path, layout), *others = self._listed
        parts = [part for _, part in layout.parts] if isinstance(layout, Layout) else []
        sets = [part for part in parts if isinstance(part, DataSet)]
        if others or not sets or len(sets) < len(parts):
            return None
        return joined(sets, Path(path) if is_folder(path) else sets[0].root)

    def __iter__(self) -> Iterator[Source]:
        for path, listed in self._listed:
            yield from _guarded(
                "stdin" if path == STDIN else path or "''", self._read(path, listed)
            )

    def _read(self, argument: str, listed: Layout | InputError | None) -> Iterator[Source]:
        path = Path(argument)
        if isinstance(listed, InputError):
            raise listed
        if listed is not None:
            yield from _laid_out(listed, path if is_folder(path) else path.parent)
        elif argument == STDIN:
            # Not sys.stdin: a thread that waits on it would block the interpreter's exit.
            with open(0, "rb", closefd=False) as stream:
                yield from read_stream(stream, "stdin", lambda own: {"id": own.get("id", "stdin")})
        elif path not in self._skipped:
            yield from read_file(path, partial(_placed, self._ids[path], None, None))


def read_sources(paths: Sequence[str]) -> Iterator[Source]:
    return iter(Listing(paths))


def _count(part: Part) -> int:
    if isinstance(part, DataSet):
        return sum(len(frame.annotations) or 1 for frame in part.frames)
    return len(part.rows if isinstance(part, Manifest) else part.labels)


def _earlier_results(paths: Sequence[str], files: list[Path], outputs: Sequence[Path]) -> set[Path]:
    """natadv's PNGs in an output that lies inside an input folder, or that other inputs gave."""
    if not (targets := [output.resolve() for output in outputs if os.path.exists(output)]):  # noqa: PTH110
        return set()
    ids, nested = relative_ids(files), set[Path]()
    for root in (Path(path) for path in paths if path and is_folder(path)):
        with suppress(OSError):  # reading it will report the cause
            own = {file: file.relative_to(root).as_posix() for file in image_files(root)}
            ids |= own
            nested |= own.keys() if any(root.resolve() in t.parents for t in targets) else set()
    counts, results = Counter(ids.values()), set[Path]()
    for file, own_id in ids.items():
        written = any(map(file.resolve().is_relative_to, targets))
        if written and (record := records.stored_record(file)) is not None:
            origin = str(record.get("id"))
            if file in nested or counts[origin] > (origin == own_id):
                results.add(file)
    return results


def _laid_out(layout: Layout, root: Path) -> Iterator[Source]:
    for split, part in layout.parts:
        if isinstance(part, DataSet):
            yield from _frames(part, root, split, shares_root=len(layout.parts) > 1)
        elif isinstance(part, Manifest):
            yield from _manifest(part, root, split)
        else:
            for path, label in part.labels.items():
                fields = partial(_placed, path.relative_to(root).as_posix(), label, split)
                yield from _guarded(str(path), read_file(path, fields))


def _guarded(name: str, sources: Iterable[Source]) -> Iterator[Source]:
    """Turn a failure to list or split into one failing source, so that the batch goes on."""
    try:
        yield from sources
    except (OSError, InputError) as error:
        yield Source(name, partial(fail, _as_input_error(error)))


def _as_input_error(error: OSError | InputError) -> InputError:
    if isinstance(error, InputError):
        return error
    return InputError(f"cannot read it: {error.strerror}; check the path")


def fail(error: Exception) -> NoReturn:
    raise error


def _placed(identity: str, folder_label: str | None, split: str | None, record: Record) -> Record:
    """A file's id is its path. Its folder is its label, unless it is a result that has its own."""
    earlier = record.get("id")
    fields: Record = {"id": identity} | ({"split": split} if split else {})
    if earlier not in (None, identity) and "source" not in record:
        fields["source"] = earlier
    written_there = folder_label in PurePosixPath(str(earlier)).parts[:-1]
    if folder_label is not None and record.get("label") in (None, "") and not written_there:
        fields["label"] = folder_label
    return fields


def _frames(
    data_set: DataSet, root: Path, split: str | None, *, shares_root: bool
) -> Iterator[Source]:
    if not data_set.frames:
        raise InputError("it lists no images; check the export")
    root = root.absolute()
    places = [Path(os.path.relpath(frame.path.absolute(), root)) for frame in data_set.frames]
    ids = relative_ids([root / place if ".." in place.parts else place for place in places])
    # Each data set numbers its own tracks.
    prefix = os.path.relpath(data_set.root.absolute(), root) if shares_root else None
    for frame, place in zip(data_set.frames, places, strict=True):
        if frame.fault:
            yield Source(str(frame.path), partial(fail, frame.fault))
            continue
        record = {"id": ids.get(place) or ids[root / place], "image": str(frame.path)}
        record |= {"split": own} if (own := frame.split or split) else {}
        annotations = [
            replace(a, fields=a.fields | {"track": f"{prefix}/{a.fields['track']}"})
            if prefix and not str(a.fields.get("track", f"{prefix}/")).startswith(f"{prefix}/")
            else a
            for a in frame.annotations
        ]
        load = partial(records.from_record, record, Path())
        yield Source(str(frame.path), load, str(frame.path), annotations=annotations)


def _manifest(manifest: Manifest, root: Path, split: str | None) -> Iterator[Source]:
    if not manifest.rows:
        raise InputError("the manifest lists no images; add rows under its header")
    folder = manifest.path.parent
    within = folder.relative_to(root)
    ids = relative_ids([within / row["image"] for _, row in manifest.rows if "image" in row])
    for line, row in manifest.rows:
        name = f"{manifest.path} line {line}"
        if fault := manifest.faults.get(line):
            yield Source(name, partial(fail, fault))
            continue
        record = {"id": ids[within / row["image"]]} | ({"split": split} if split else {}) | row
        mask = str(folder / row["mask"]) if "mask" in row else None
        load = partial(records.from_record, record, folder)
        yield Source(name, load, path=str(folder / row["image"]), mask_path=mask)
