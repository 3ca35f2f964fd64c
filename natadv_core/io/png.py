"""PNG at the level of chunks: splitting a run of files, and carrying extra chunks."""

import struct
import zlib
from collections.abc import Iterator
from typing import IO

from natadv_core.errors import InputError

SIGNATURE = b"\x89PNG\r\n\x1a\n"
MAX_BYTES = 1 << 30
"""The most that one image, with its record, may take in a stream."""

_CHUNK_HEAD = struct.Struct(">I4s")
_CRC_BYTES = 4
_HEADER_END = len(SIGNATURE) + _CHUNK_HEAD.size + 13 + _CRC_BYTES
_CUT_OFF = "the PNG is cut off; check the command or download that wrote it"


def split_run(stream: IO[bytes], start: bytes) -> Iterator[bytes]:
    """Yield each PNG as soon as its last byte arrives. `start` is the signature, already read."""
    while start.strip(b"\0 \r\n"):
        if start != SIGNATURE:
            cut = SIGNATURE.startswith(start)
            raise InputError(_CUT_OFF if cut else "other data follows a PNG; pipe PNGs only")
        yield _read_one(stream)
        start = stream.read(len(SIGNATURE))
    if stream.read(MAX_BYTES if start else 0).strip(b"\0 \r\n"):
        raise InputError("other data follows a PNG; pipe PNGs only")


def _read_one(stream: IO[bytes]) -> bytes:
    parts, total, kind = [SIGNATURE], 0, b""
    while kind != b"IEND":
        head = _read_exactly(stream, _CHUNK_HEAD.size)
        length, kind = _CHUNK_HEAD.unpack(head)
        total += length + _CHUNK_HEAD.size + _CRC_BYTES
        if total > MAX_BYTES or not kind.isalpha():
            raise InputError("the PNG is damaged, or larger than 1 GiB; save it again")
        parts += [head, _read_exactly(stream, length + _CRC_BYTES)]
    return b"".join(parts)


def _read_exactly(stream: IO[bytes], count: int) -> bytes:
    data = stream.read(count)
    if len(data) < count:
        raise InputError(_CUT_OFF)
    return data


def chunks(png: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """The kind and content of each chunk, checked against its checksum."""
    view, offset, kind = memoryview(png), len(SIGNATURE), b""
    while kind != b"IEND":
        if offset + _CHUNK_HEAD.size > len(png):
            raise InputError(_CUT_OFF)
        length, kind = _CHUNK_HEAD.unpack_from(png, offset)
        end = offset + _CHUNK_HEAD.size + length
        if zlib.crc32(view[offset + 4 : end]).to_bytes(_CRC_BYTES) != png[end : end + _CRC_BYTES]:
            raise InputError("the PNG is damaged or cut off (wrong checksum); save it again")
        yield kind, view[end - length : end]
        offset = end + _CRC_BYTES


def is_bare(data: bytes) -> bool:
    """Whether it is a PNG that holds pixels and nothing else."""
    if not data.startswith(SIGNATURE) or data[-8:-4] != b"IEND":
        return False
    return {kind for kind, _ in chunks(data)} == {b"IHDR", b"IDAT", b"IEND"}


def with_chunks(png: bytes, extra: dict[bytes, bytes]) -> bytes:
    """Add chunks ahead of the pixels, where readers find them without decoding."""
    parts = [png[:_HEADER_END]]
    for kind, content in extra.items():
        checksum = zlib.crc32(content, zlib.crc32(kind)).to_bytes(_CRC_BYTES)
        parts += [_CHUNK_HEAD.pack(len(content), kind), content, checksum]
    return b"".join([*parts, png[_HEADER_END:]])
