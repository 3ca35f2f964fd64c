"""How a folder is laid out: in classes, in splits, with a table, or as annotated folders."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from natadv_core.data.sample import PIXEL_FIELDS
from natadv_core.errors import InputError
from natadv_core.io.annotations.formats import as_read, read_annotated_folder
from natadv_core.io.annotations.frames import DataSet, Frame
from natadv_core.io.annotations.tables import has_tracks
from natadv_core.io.files import read_bytes
from natadv_core.io.folders import IMAGE_SUFFIXES, is_folder
from natadv_core.io.manifest import Manifest, is_manifest, read_manifest
from natadv_core.io.records import stored_record
from natadv_core.io.splits import Splits, left_out, split_named, splits_to_read
from natadv_core.text import counted, listed

_WRAPPERS = ("images", "imgs", "img", "data", "dataset", "jpegimages", "mydata")
_TABLES = (
    "*.csv",
    "*.tsv",
    "metadata.jsonl",
    "*annotation*.txt",
    "train.txt",
    "val*.txt",
    "test.txt",
)
_NO_TRUTH = ("submission", "predict", "result")
_MEASURES = tuple(f"{name}." for name in PIXEL_FIELDS)  # columns of natadv's own tables
_LARGEST_TABLE = 200_000_000  # bytes


@dataclass(frozen=True)
class Images:
    """Image files, each with the name of its class's folder, if it lies in one."""

    labels: dict[Path, str | None]


type Part = DataSet | Manifest | Images


@dataclass(frozen=True)
class Layout:
    """What a folder holds: parts, each with its split."""

    parts: list[tuple[str | None, Part]]
    remarks: list[str] = field(default_factory=list)
    explicit: bool = True
    """Whether it has annotations, tables or splits, and so is no class of the folder above."""

    @property
    def labelled(self) -> bool:
        return any(not isinstance(p, Images) or any(p.labels.values()) for _, p in self.parts)


def read_layout(
    folder: Path, images: list[Path], splits: Splits, above: tuple[Manifest, ...] = ()
) -> Layout:
    """`images` are all those in the folder. `above` are tables that may list them from outside."""
    depth, groups = len(folder.parts), defaultdict[str | None, list[Path]](list)
    for image in images:
        groups[image.parts[depth] if len(image.parts) > depth + 1 else None].append(image)
    names = {image: name for name, own in groups.items() for image in own}
    plain = Images({image: names[image] for image in images})
    if data_set := read_annotated_folder(folder, images, splits):
        # Those formats cannot say which frames show one sign, so a table that does is preferred.
        tracks = tuple(filter(has_tracks, _tables(folder, ("*.csv",))[0]))
        return _of_table(folder, plain, tracks) or Layout([(None, data_set)])
    found, unused = _tables(folder, _TABLES)
    tables = (*found, *above)
    if layout := _of_splits(folder, groups, splits, tables) or _of_table(folder, plain, tables):
        return layout
    inner = {name: read_layout(folder / name, own, splits) for name, own in groups.items() if name}
    explicit = [name for name, own in inner.items() if own.explicit and not _is_class(name, own)]
    if len(explicit) == len(groups) > 0:
        return _joined(folder, list(inner.values()), images)
    remarks = [f"{folder}: the annotations in {listed(explicit)} are not used; name that folder"]
    remarks = unused + remarks * bool(explicit)
    if is_folder(folder / "labels") and any((folder / "labels").rglob("*.txt")):
        remarks.append(f"{folder}: labels/ is not used; add a data.yaml or classes.txt with names")
    if len(inner) == len(groups) == 1 and _is_wrapper(folder, name := next(iter(inner))):
        return replace(inner[name], remarks=remarks + inner[name].remarks)
    return Layout([(None, plain)], remarks, explicit=False)


def _is_wrapper(folder: Path, name: str) -> bool:
    """Whether the only sub-folder is no class, as those that archives leave."""
    return name.casefold() in _WRAPPERS or (name == folder.absolute().name and not name.isdecimal())


def _is_class(name: str, layout: Layout) -> bool:
    """Whether a table only says that all the folder's images have its name, as in GTSRB."""
    labels = {
        own.name
        for _, part in layout.parts
        if isinstance(part, DataSet) and part.format == "csv"
        for frame in part.frames
        for own in frame.annotations
    }
    return name.isdecimal() and {(label or "").lstrip("0") for label in labels} == {
        name.lstrip("0")
    }


def _of_splits(
    folder: Path, groups: dict[str | None, list[Path]], splits: Splits, tables: tuple[Manifest, ...]
) -> Layout | None:
    named = {name: split_named(name or "") for name in groups}
    kinds = set(named.values()) - {None}
    if not groups or len(kinds) < min(2, len(groups)):
        return None
    layouts = {
        name: read_layout(folder / name, own, splits, tables)
        if name
        else Layout([(None, Images(dict.fromkeys(own)))])
        for name, own in groups.items()
    }
    # A split without labels, such as a competition's test images, cannot stand in for the rest.
    usable = [name for name in groups if layouts[name].labelled] or list(groups)
    kept = splits_to_read({named[name] for name in usable}, splits)
    chosen = [n for n in groups if splits in ("usual", "all") or (n in usable and named[n] in kept)]
    left = {name or "the folder itself": own for name, own in groups.items() if name not in chosen}
    remarks = [left_out(folder, sum(map(len, left.values())), list(left))] if left else []
    return Layout(
        [(split or named[name], part) for name in chosen for split, part in layouts[name].parts],
        remarks + [remark for name in chosen for remark in layouts[name].remarks],
    )


def _tables(folder: Path, patterns: Sequence[str]) -> tuple[list[Manifest], list[str]]:
    """Those that give images their labels or boxes, and remarks on others that list images."""
    tables, remarks = [], []
    for path in sorted({path for pattern in patterns for path in folder.glob(pattern)}):
        if path.name.startswith(".") or any(word in path.name.lower() for word in _NO_TRUTH):
            continue
        try:
            if path.stat().st_size > _LARGEST_TABLE or not is_manifest(path):
                continue
            table = read_manifest(path)
        except (InputError, OSError) as error:
            remarks += [f"{path} is not used: {error}"] if _names_images(path) else []
            continue
        rows = [row for _, row in table.rows]
        if any(key.startswith(_MEASURES) for row in rows[:1] for key in row):
            continue
        if table.box or any("label" in row for row in rows):
            tables.append(table)
        else:
            remarks += table.remarks
    return tables, remarks


def _names_images(path: Path) -> bool:
    with suppress(InputError):
        start = read_bytes(path, 4096).decode(errors="ignore").replace("\0", "").lower()
        return any(suffix in start for suffix in IMAGE_SUFFIXES)
    return False


def _of_table(folder: Path, plain: Images, tables: tuple[Manifest, ...]) -> Layout | None:
    """By the table that lists most of the images, unless their folders tell the same."""
    files = {_place(image): image for image in plain.labels} if tables else {}
    listings, inside = [], _place(folder) + os.sep
    for table in tables:
        places = {n: _place(table.path.parent / row.get("image", "")) for n, row in table.rows}
        rows = [
            (n, row) for n, row in table.rows if places[n].startswith(inside) or n in table.faults
        ]
        labels = {(places[n], row.get("label")) for n, row in rows if places[n] in files}
        if 2 * len({place for place, _ in labels}) > len(files):
            listings.append((replace(table, rows=rows), labels))
    if not listings:
        return None
    table, labels = max(listings, key=lambda listing: listing[0].box is not None)
    if table.box is None and "label" in (stored_record(next(iter(plain.labels))) or ()):
        return None  # natadv's results keep their own
    pairs = {(plain.labels[files[place]], label) for place, label in labels}
    folders = {name for name, _ in pairs}
    if None not in folders and 1 < len(folders) == len(pairs) == len({own for _, own in pairs}):
        return None
    if any(others != labels for _, others in listings):
        names = listed([own.path.name for own, _ in listings])
        remark = f"{folder}: the tables {names} differ, and are not used; name one of them"
        return Layout([(None, plain)], [remark], explicit=False)
    rest = [files[place] for place in sorted(files.keys() - {place for place, _ in labels})]
    part, remark = as_read(table), f"{folder}: labels from {table.path.name}"
    if isinstance(part, DataSet):
        return Layout([(None, replace(part, frames=[*part.frames, *map(Frame, rest)]))], [remark])
    return Layout([(None, part), (None, Images(dict.fromkeys(rest)))], [remark])


def _joined(folder: Path, layouts: list[Layout], images: list[Path]) -> Layout:
    """Several annotated folders, side by side."""
    parts = [part for layout in layouts for part in layout.parts]
    remarks = [remark for layout in layouts for remark in layout.remarks]
    sets = [part for _, part in parts if isinstance(part, DataSet)]
    read = {_place(frame.path) for own in sets for frame in own.frames}
    said = remarks or any(own.remarks for own in sets) or len(sets) < len(parts)
    if not said and (lost := sum(_place(image) not in read for image in images)):
        remarks.append(f"{folder}: left out {counted(lost, 'image')} without annotations")
    return Layout(parts, remarks)


def _place(path: Path) -> str:
    return os.path.normpath(path.absolute())
