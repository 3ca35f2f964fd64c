"""From the paths on a command line, or stdin, to a lazy stream of samples."""

import codecs
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NoReturn

from natadv_core.data.annotation import Annotation
from natadv_core.data.sample import Record, Sample
from natadv_core.errors import InputError
from natadv_core.io import manifest, png, records
from natadv_core.io.annotations.formats import read_data_set
from natadv_core.io.annotations.frames import DataSet
from natadv_core.io.folders import IMAGE_SUFFIXES, image_files, is_folder

STDIN = "-"
_JPEG_JOINT = b"\xff\xd9\xff\xd8\xff"


@dataclass(frozen=True)
class Source:
    """One input. Decoding waits for `load`, so that workers share it and one failure stays one."""

    name: str
    load: Callable[[], Sample]
    path: str | None = None
    """The file that holds it, for a command that is to read it again."""
    mask_path: str | None = None
    annotations: list[Annotation] | None = None
    """If it is a frame of a data set, the objects in it."""


def read_sources(
    paths: Sequence[str], *, outputs: Sequence[Path] = (), training: bool = False
) -> Iterator[Source]:
    """Every image in the files, folders and manifests named; stdin for none, or for `-`.

    `outputs` are where this run writes. What an earlier run of it left there is no input.
    `training` takes in a data set's training split too.
    """
    files = [Path(path) for path in paths if path != STDIN and not is_folder(path)]
    ids, skipped = _relative_ids(files), _earlier_results(paths, files, outputs)
    for path in paths or [STDIN]:
        sources = _expand(path, ids, skipped, training)
        yield from _guarded("stdin" if path == STDIN else path or "''", sources)


def _earlier_results(paths: Sequence[str], files: list[Path], outputs: Sequence[Path]) -> set[Path]:
    """natadv's PNGs in an output that lies inside an input folder, or that other inputs gave."""
    if not (targets := [output.resolve() for output in outputs if os.path.exists(output)]):  # noqa: PTH110
        return set()
    ids, nested = _relative_ids(files), set[Path]()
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


def count_sources(paths: Sequence[str]) -> int | None:
    """How many inputs to expect, or None where only reading them would tell."""
    total = 0
    for argument in paths:
        try:
            if data_set := read_data_set(Path(argument)):
                total += sum(len(frame.annotations) or 1 for frame in data_set.frames)
            elif is_folder(argument):
                total += sum(1 for _ in image_files(Path(argument)))
            elif (path := Path(argument)).suffix.lower() in manifest.SUFFIXES:
                total += len(manifest.read_manifest(path))
            elif path.suffix.lower() in IMAGE_SUFFIXES:
                total += 1
            else:
                return None
        except (OSError, InputError):  # reading it will report the cause
            return None
    return total


def _expand(
    argument: str, ids: dict[Path, str], skipped: set[Path], training: bool
) -> Iterator[Source]:
    path = Path(argument)
    if not argument:
        raise InputError("the path is empty; check the variable that should hold it")
    if argument == STDIN:
        # Not sys.stdin: a thread that waits on it would block the interpreter's exit.
        with open(0, "rb", closefd=False) as stream:
            yield from _stream(stream, "stdin", lambda record: {"id": record.get("id", "stdin")})
    elif data_set := read_data_set(path, training=training):
        yield from _frames(data_set)
    elif path.is_dir():
        yield from _folder(path, skipped)
    elif path.suffix.lower() in manifest.SUFFIXES:
        yield from _manifest(path)
    elif path not in skipped:
        yield from _file(path, partial(_placed, ids[path], None))


def _guarded(name: str, sources: Iterable[Source]) -> Iterator[Source]:
    """Turn a failure to list or split into one failing source, so that the batch goes on."""
    try:
        yield from sources
    except OSError as error:
        failure = InputError(f"cannot read it: {error.strerror}; check the path")
        yield Source(name, partial(fail, failure))
    except InputError as error:
        yield Source(name, partial(fail, error))


def fail(error: Exception) -> NoReturn:
    raise error


def amended(source: Source, fields: Callable[[Record], Record]) -> Source:
    def load() -> Sample:
        sample = source.load()
        return sample.with_fields(fields(sample.record))

    return replace(source, load=load)


def _placed(identity: str, folder_label: str | None, record: Record) -> Record:
    """A file's id is its path. Its folder is its label, unless natadv itself put it there."""
    earlier = record.get("id")
    fields: Record = {"id": identity}
    if earlier not in (None, identity) and "source" not in record:
        fields["source"] = earlier
    if folder_label is not None and PurePosixPath(str(earlier)).parts[:1] != (folder_label,):
        fields["label"] = folder_label
    return fields


def _relative_ids(paths: Sequence[Path]) -> dict[Path, str]:
    """Relative paths stay as typed. The others start from the folder that they share."""
    outside = {
        p: Path(os.path.normpath(p.absolute())) for p in paths if p.anchor or ".." in p.parts
    }
    shared = os.path.commonpath([p.parent for p in outside.values()]) if outside else ""
    return {p: (outside[p].relative_to(shared) if p in outside else p).as_posix() for p in paths}


def _folder(root: Path, skipped: set[Path]) -> Iterator[Source]:
    # Listed in full first, so that a run never reads the files that it writes.
    paths = list(image_files(root))
    if not paths:
        raise InputError("the folder holds no images; check the path")
    for path in (path for path in paths if path not in skipped):
        relative = path.relative_to(root)
        label = relative.parts[0] if len(relative.parts) > 1 else None
        yield from _guarded(str(path), _file(path, partial(_placed, relative.as_posix(), label)))


def _frames(data_set: DataSet) -> Iterator[Source]:
    if not data_set.frames:
        raise InputError("it lists no images; check the export")
    root = data_set.root.absolute()
    places = [Path(os.path.relpath(frame.path.absolute(), root)) for frame in data_set.frames]
    ids = _relative_ids([root / place if ".." in place.parts else place for place in places])
    for frame, place in zip(data_set.frames, places, strict=True):
        if frame.fault:
            yield Source(str(frame.path), partial(fail, frame.fault))
        else:
            record = {"id": ids.get(place) or ids[root / place], "image": str(frame.path)}
            record |= {"split": frame.split} if frame.split else {}
            load = partial(records.from_record, record, Path())
            yield Source(str(frame.path), load, str(frame.path), annotations=frame.annotations)


def _manifest(path: Path) -> Iterator[Source]:
    rows = manifest.read_manifest(path)
    if not rows:
        raise InputError("the manifest lists no images; add rows under its header")
    ids = _relative_ids([Path(row["image"]) for _, row in rows if "image" in row])
    for line, row in rows:
        name = f"{path} line {line}"
        if "image" in row:
            record = {"id": ids[Path(row["image"])]} | row
            mask = str(path.parent / row["mask"]) if "mask" in row else None
            load = partial(records.from_record, record, path.parent)
            yield Source(name, load, path=str(path.parent / row["image"]), mask_path=mask)
        else:
            yield Source(name, partial(fail, InputError("the row has no path; fill it in")))


def _file(path: Path, fields: Callable[[Record], Record]) -> Iterator[Source]:
    with path.open("rb") as stream:
        yield from (replace(s, path=str(path)) for s in _stream(stream, str(path), fields))


def _stream(stream: IO[bytes], name: str, fields: Callable[[Record], Record]) -> Iterator[Source]:
    """One image, a run of PNGs, or JSON Lines."""
    start = stream.read(len(png.SIGNATURE))
    if not start:
        raise InputError("it is empty; check the command that should have written it")
    if start.startswith(png.SIGNATURE[:4]):
        for number, data in enumerate(png.split_run(stream, start), 1):
            source = Source(f"{name} image {number}", partial(records.from_image, data))
            if number == 1:
                yield amended(Source(name, source.load), fields)
            else:
                yield amended(source, partial(_default_id, f"{Path(name).stem}-{number}"))
    elif start.removeprefix(codecs.BOM_UTF8).lstrip()[:1] in (b"{", b"[", b""):
        yield from _json_lines(stream, start, name)
    elif start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError("it is UTF-16 text; save it as UTF-8")
    elif start.removeprefix(codecs.BOM_UTF8).startswith((b"#", b"//", b"```")):
        raise InputError("it starts with a comment or a fence; leave only the JSON records")
    else:
        data = start + stream.read(png.MAX_BYTES)
        if name == "stdin" and _JPEG_JOINT in data and b"MPF\0" not in data:
            raise InputError("it holds several JPEGs; only PNGs can be piped back to back")
        yield amended(Source(name, partial(records.from_image, data)), fields)


def _default_id(identity: str, record: Record) -> Record:
    return {} if "id" in record else {"id": identity}


def _json_lines(stream: IO[bytes], start: bytes, name: str) -> Iterator[Source]:
    def lines() -> Iterator[bytes]:
        yield from (start + stream.readline(png.MAX_BYTES)).splitlines(keepends=True)
        yield from iter(partial(stream.readline, png.MAX_BYTES), b"")

    found = False
    for number, line in enumerate(lines(), 1):
        if len(line) >= png.MAX_BYTES:
            raise InputError(f"line {number} is over 1 GiB; write one record a line (jq -c)")
        if line.strip() == b"{" and line.endswith(b"\n"):
            raise InputError("its JSON is spread over lines; write one record a line (jq -c)")
        if line.removeprefix(codecs.BOM_UTF8).strip():
            found = True
            fallback = f"{Path(name).stem}-{number}"
            yield Source(f"{name} line {number}", partial(_from_line, line, fallback))
    if not found:
        raise InputError("it is empty; check the command that should have written it")


def _from_line(line: bytes, fallback_id: str) -> Sample:
    record = records.loads(line)
    sample = records.from_record(record, Path())
    if not record["image"].startswith("data:"):
        fallback_id = _relative_ids([path := Path(record["image"])])[path]
    return sample.with_fields(_default_id(fallback_id, sample.record))
