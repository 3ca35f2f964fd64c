"""Finding the folder from which a manifest's paths start, and the suffix that they lack."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from natadv_core.errors import InputError
from natadv_core.io.delimited import heading
from natadv_core.io.folders import is_file, is_folder, is_image_name
from natadv_core.io.splits import split_named

_SUFFIXES = ("", ".jpg", ".png", ".jpeg", ".ppm", ".JPG", ".PNG", ".bmp", ".webp", ".tif")
_TRIED = 8


def locator(manifest: Path, names: Sequence[str]) -> Callable[[str], str] | None:
    """From a name in the manifest to a path from its folder. None if no such files are found.

    One rule serves all rows, so that a missing file is never replaced by its namesake elsewhere.
    """
    near, tried = manifest.parent, names[:: max(1, len(names) // _TRIED)]
    if any(is_file(near / name) for name in tried):
        return str

    def rule(folder: str, dropped: int) -> Callable[[str], str]:
        def place(name: str) -> str:
            path = PurePosixPath(folder, *PurePosixPath(name.lstrip("/")).parts[dropped:])
            options = [] if is_image_name(name) else [f"{path}{suffix}" for suffix in _SUFFIXES]
            return next((own for own in options if is_file(near / own)), str(path))

        return place

    groups = list(_folders(manifest))
    # Paths from another machine lose their first parts.
    for dropped in range(max((name.count("/") for name in tried), default=0) + 1):
        for folders in groups:
            found = [
                folder
                for folder in folders
                if 2 * sum(is_file(near / rule(folder, dropped)(n)) for n in tried) > len(tried)
            ]
            if len(found) > 1:
                raise InputError(
                    f"its images could be those in {found[0]} or in {found[1]}; put it into the "
                    "right folder, or start its paths with that"
                )
            if found:
                return rule(found[0], dropped)
    return None


def _folders(manifest: Path) -> Iterator[list[str]]:
    """Groups of equally likely ones, from the manifest's folder."""
    inner = [
        path.relative_to(manifest.parent)
        for pattern in ("[!.]*/", "[!.]*/[!.]*/")
        for path in sorted(manifest.parent.glob(pattern))
    ]
    split = split_named(manifest.stem)

    def splits(folder: Path) -> set[str | None]:
        return set(map(split_named, folder.parts)) - {None}

    yield ["."]
    yield [f.as_posix() for f in inner if heading(f.name) == heading(manifest.stem)]
    yield [f.as_posix() for f in inner if splits(f) == {split}]
    yield [f.as_posix() for f in inner if split is None or not splits(f)]
    yield [name for name in ("..", "../images") if is_folder(manifest.parent / name)]
