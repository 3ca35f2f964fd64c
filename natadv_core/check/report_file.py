"""Opening a stored report, of this format or an earlier one."""

from pathlib import Path
from typing import Any

import msgspec

from natadv_core.check.report import FORMAT, Report
from natadv_core.data.sample import Record
from natadv_core.errors import InputError
from natadv_core.io.files import read_bytes
from natadv_core.io.records import loads


def read_report(path: Path) -> Report:
    data, advice = read_bytes(path), "save the JSON that `natadv check` writes"
    try:
        record = loads(data)
        found = msgspec.convert(record.get("format", FORMAT), int, strict=False)
        if found <= FORMAT:
            return msgspec.convert(
                _from_format_1(record) if found == 1 else record, Report, strict=False
            )
    except (InputError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is no whole report ({error}); {advice}") from error
    raise InputError(f"{path} is in report format {found}; upgrade natadv")


def _from_format_1(record: Record) -> Record:
    """Format 1 names no method, and holds each image's results as a row of counts."""
    plan, models = record["settings"], record["models"]
    method = {
        "draws": "weakened" if float(plan["min_legibility"]) else "as drawn",
        "search": "adaptive 1",
        "budget": plan["budget"],
    }
    for model in models:
        for test in model["tests"]:
            test |= {"method": method, "applied": None, "illegible": None}
    for sign in record["signs"]:
        rows = zip(models, sign.pop("correct"), strict=True)
        sign["results"] = [_sign_result(model, row, int(plan["draws"])) for model, row in rows]
    return record | {"coverage": [], "failures": []}


def _sign_result(model: Record, row: list[Any], draws: int) -> Record:
    """The row is 1 or 0 when clean, then the correct draws per test, then 1 or 0 per test."""
    names, count = ("misread", "correct"), len(model["tests"])
    clean, *rest = map(int, row)
    tests = [
        {
            "attack": test["attack"],
            "strength": test["strength"],
            "draws": ["correct"] * right + ["misread"] * (draws - right),
            "worst": names[held],
            "alone": names[held],
        }
        for test, right, held in zip(model["tests"], rest[:count], rest[count:], strict=True)
    ]
    return {"model": model["name"], "clean": names[clean], "tests": tests}
