"""Pascal VOC data sets: an XML file for each image."""

from pathlib import Path
from xml.etree import ElementTree

from natadv_core.data.annotation import Annotation, to_box
from natadv_core.errors import InputError
from natadv_core.io.annotations.frames import DataSet, Frame, ImageFinder
from natadv_core.io.files import read_bytes

CORNERS = ("xmin", "ymin", "xmax", "ymax")


def voc_files(folder: Path) -> list[Path]:
    """The annotations in a folder, or in its usual sub-folder for them. Empty if it has none."""
    for place in (folder / name for name in ("", "Annotations", "annotations", "voc", "labels")):
        files = sorted(path for path in place.glob("*.xml") if not path.name.startswith("."))
        if any(b"<annotation" in read_bytes(file, 4096) for file in files[:3]):
            return files
    return []


def read_voc(root: Path, files: list[Path]) -> DataSet:
    finder = ImageFinder(files[0].parent)
    return DataSet("voc", root, [_frame(file, finder) for file in files])


def _frame(file: Path, finder: ImageFinder) -> Frame:
    """The file's own name is the surer guide to its image: `filename` is often out of date."""
    try:
        root = ElementTree.fromstring(read_bytes(file))
        annotations = [
            Annotation(
                to_box([own.findtext(f"bndbox/{corner}") for corner in CORNERS]),
                (own.findtext("name") or "").strip(),
            )
            for own in root.findall("object")
        ]
    except ElementTree.ParseError as error:
        return Frame(file, fault=InputError(f"it is not valid XML ({error}); mend it"))
    except InputError as error:
        return Frame(file, fault=error)
    return finder.frame(
        [f"{file.stem}.jpg", (root.findtext("filename") or "").strip()], annotations
    )
