"""Listing the images in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

IMAGE_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jfif", ".ppm", ".pgm", ".pnm", ".bmp", ".gif", ".tif", ".tiff"}
    | {".webp", ".avif", ".heic", ".heif"}  # the last two are reported, not silently skipped
)


def is_image_name(name: str) -> bool:
    return name[name.rfind(".") :].lower() in IMAGE_SUFFIXES


def is_file(path: str | Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113, since Path.is_file raises on too long a name


def is_folder(path: str | Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112, since Path.is_dir raises on a forbidden path


def image_files(
    folder: Path, above: frozenset[Path] = frozenset(), *, deep: bool = True
) -> Iterator[Path]:
    """Images at any depth, in name order, without hidden files or loops of links.

    A sub-folder that cannot be listed stands for its images, and fails when it is read.
    """
    if (real := folder.resolve()) in above:
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        path = folder / entry.name
        if entry.name.startswith("."):
            continue
        if is_folder(path):
            try:
                yield from image_files(path, above | {real}) if deep else ()
            except OSError:
                yield path
        elif path.suffix.lower() in IMAGE_SUFFIXES:
            yield path
