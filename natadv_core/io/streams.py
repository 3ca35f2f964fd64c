"""From one file or stdin to its images: one image, a run of PNGs, or JSON Lines."""

import codecs
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO

from natadv_core.data.annotation import Annotation
from natadv_core.data.sample import Record, Sample
from natadv_core.errors import InputError
from natadv_core.io import png, records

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


def amended(source: Source, fields: Callable[[Record], Record]) -> Source:
    def load() -> Sample:
        sample = source.load()
        return sample.with_fields(fields(sample.record))

    return replace(source, load=load)


def relative_ids(paths: Sequence[Path]) -> dict[Path, str]:
    """Relative paths stay as typed. The others start from the folder that they share."""
    outside = {
        p: Path(os.path.normpath(p.absolute())) for p in paths if p.anchor or ".." in p.parts
    }
    shared = os.path.commonpath([p.parent for p in outside.values()]) if outside else ""
    return {p: (outside[p].relative_to(shared) if p in outside else p).as_posix() for p in paths}


def read_file(path: Path, fields: Callable[[Record], Record]) -> Iterator[Source]:
    with path.open("rb") as stream:
        yield from (replace(s, path=str(path)) for s in read_stream(stream, str(path), fields))


def read_stream(
    stream: IO[bytes], name: str, fields: Callable[[Record], Record]
) -> Iterator[Source]:
    """`fields` gives those to add to the record of a lone image, or of the first of a run."""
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
        fallback_id = relative_ids([path := Path(record["image"])])[path]
    return sample.with_fields(_default_id(fallback_id, sample.record))
