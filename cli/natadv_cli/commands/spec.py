"""natadv spec"""

import json
import random
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from natadv_cli.options.inputs import Inputs
from natadv_cli.options.model import SpecFlags, spec_fields
from natadv_cli.output import console
from natadv_core.errors import InputError, naming, require_within

if TYPE_CHECKING:
    from natadv_core.data.sample import Sample
    from natadv_core.models.spec_search import BestRecipe

_SEARCHED = ("channels", "range", "mean", "std", "resize", "size", "crop", "fit", "boxes")
_MOST_FRAMES = 25


def spec(
    model: Annotated[str, Argument(help="The ONNX classifier or detector.")],
    inputs: Inputs,
    known: SpecFlags,
    limit: Annotated[int, Option(help="Use at most this many images, drawn at random.")] = 1500,
    out: Annotated[
        Path | None,
        Option("--out", "-o", help="Write the spec here, and keep the keys that the file has."),
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Replace the preprocessing in that file. Its labels stay.")
    ] = False,
) -> None:
    """Find a model's preprocessing from its accuracy on labelled images.

    Flags fix the keys that you know. Example: natadv spec net.onnx signs/ -o net.json
    """
    from concurrent.futures import ThreadPoolExecutor

    from natadv_core.io.files import write_file
    from natadv_core.models.detection.spec_search import find_detector_spec
    from natadv_core.models.graph import Graph, model_path
    from natadv_core.models.loading import is_detector
    from natadv_core.models.spec import REQUIRED, file_fields, make_spec, metadata_fields
    from natadv_core.models.spec_search import find_spec
    from natadv_core.runtime.session import Runtime, Session

    require_within("--limit", limit, 2, 1_000_000)
    earlier = {} if out is None else _earlier_spec(out)
    session = Session(model_path(model), Runtime(inputs.device, threads=1))
    stored = metadata_fields(session.path, session.metadata)
    stored |= file_fields(session.path.with_suffix(".json")) | earlier
    fields = {k: v for k, v in stored.items() if k not in _SEARCHED} | spec_fields(vars(known))
    whole = stored.keys() >= set(REQUIRED)
    stated = make_spec(stored | fields, f"the spec of {model}") if whole else None
    detector = is_detector(session, fields.get("fit", stored.get("fit")), fields.get("output_name"))
    chosen = _draw(inputs, min(limit, _MOST_FRAMES) if detector else limit, detector)
    with naming(model), ThreadPoolExecutor(inputs.workers) as pool:
        if detector:
            frames = [(frame.pixels, _boxes(frame)) for frame in chosen]
            recipes = find_detector_spec(session, frames, fields, pool.map)
        else:
            graph = Graph(session, fields.get("layout"), fields.get("output_name"))
            images, labels = [s.pixels for s in chosen], [s.label or "" for s in chosen]
            recipes = find_spec(graph, images, labels, fields, stated, pool.map)
    found = recipes.best.spec
    if out is None:
        console.emit(found.to_json().encode())
    else:
        kept = make_spec(json.loads(found.to_json()) | earlier, str(out))
        changes = [
            f"{k} {getattr(found, k)}" for k in earlier if getattr(kept, k) != getattr(found, k)
        ]
        if changes and not force:
            raise InputError(
                f"{out} differs from what fits best ({', '.join(changes)}); pass --force to "
                "change it, or fix those keys with flags"
            )
        write_file(out, found.to_json().encode(), force=True)
    _report(recipes)


def _earlier_spec(path: Path) -> dict[str, Any]:
    """The keys that the output file has already. Any other kind of file is refused."""
    from natadv_core.io.files import require_writable
    from natadv_core.models.spec import Spec, file_fields

    require_writable(path, force=True)
    with suppress(InputError):
        if (fields := file_fields(path)).keys() <= set(Spec.__struct_fields__):
            return fields
    raise InputError(f"{path} exists and is no spec; choose another file")


def _draw(inputs: Inputs, limit: int, frames: bool) -> list["Sample"]:
    """An even draw from a stream of any length: folders come sorted by class."""
    from natadv_cli import batch

    rng, chosen = random.Random(0), list["Sample"]()
    selection = inputs.selection(unit="frame" if frames else "sign")
    read = batch.each(inputs, lambda s: s if frames else s.labelled().cropped(), (), selection)
    for seen, sample in enumerate(s for _, s in read if not frames or _boxes(s)):
        if seen < limit:
            chosen.append(sample)
        elif (slot := rng.randint(0, seen)) < limit:
            chosen[slot] = sample
    if not chosen:
        raise InputError(
            "no labelled images; use class sub-folders, a manifest, or annotated frames"
        )
    return chosen


def _boxes(frame: "Sample") -> list[Any]:
    return [own["box"] for own in frame.record.get("annotations", ()) if "left_out" not in own]


def _report(recipes: "BestRecipe") -> None:
    best = recipes.best
    console.say(f"this spec reads {best.correct} of {recipes.total} images correctly")
    if recipes.rivals:
        console.say("several fit about equally; check your training code, or add more images:")
    # A rival in channels or scaling matters more than another resize, so those come first.
    for rival in sorted(recipes.rivals, key=lambda t: t.spec.resize != best.spec.resize)[:8]:
        changed = [key for key in _SEARCHED if getattr(rival.spec, key) != getattr(best.spec, key)]
        changes = ", ".join(f"{key} {getattr(rival.spec, key)}" for key in changed)
        console.say(f"  {rival.correct} with {changes}")
    if len(recipes.rivals) > 8:
        console.say(f"  and {len(recipes.rivals) - 8} more")
