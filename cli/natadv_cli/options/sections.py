"""The headings of `--help`: commands by job, and each command's options by job."""

from collections.abc import Mapping
from dataclasses import fields

from natadv_cli.options.model import SpecFlags

COMMAND_SECTIONS = {
    "Core tools": ("mask", "damage", "leafgrid", "classify", "edges", "fid", "check"),
    "More ways to change a sign": ("cover", "weather", "shadow", "laser", "reflect", "recolor"),
    "Study the results": ("compare", "survive", "explain", "review", "print"),
    "Your model": ("detect", "spec", "export", "doctor"),
    "Harden it": ("train", "purify", "restore"),
}

# By the names of the parameters. One that is listed nowhere is the command's own, and comes first.
_INPUTS = ("label", "box", "class_map", "mask", "per_frame", "min_size", "pass_through")
_SEARCH = ("search", "budget", "views", "target", "minimize")
_REPORTS = ("junit", "markdown", "html", "failures", "save_baseline")
_FLOORS = ("min_accuracy", "min_clean_accuracy", "min_worst_accuracy", "min_class_accuracy")
_TESTS = ("attacks", "strengths", "budget", "draws", "min_legibility", "seed", "generator")
_SHARED = {
    "Output": ("out", *_REPORTS, "json", "csv", "force"),
    "Inputs": _INPUTS,
    "Running": ("time", "fail_fast", "jobs", "device", "scheduler"),
    "Detectors and defenses": ("then", "confidence", "iou", "defense"),
}
_PREPROCESSING = tuple(field.name for field in fields(SpecFlags))


def option_sections(names: set[str]) -> Mapping[str, tuple[str, ...]]:
    """For a command with these parameters. A name such as `size` means other things elsewhere."""
    own: dict[str, tuple[str, ...]] = {}
    if names >= set(_FLOORS):
        own = {"Rules": (*_FLOORS, "critical", "baseline", "reviewed"), "Tests": _TESTS}
    elif "search" in names:
        own = {"Search, with -m": _SEARCH}
    spec = {"Preprocessing, in place of the model's spec": _PREPROCESSING}
    return own | _SHARED | (spec if names >= set(_PREPROCESSING) else {})
