"""natadv spec"""

import json
import random
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from natadv_cli.options.inputs import Inputs
from natadv_cli.options.model import SpecFlags, say_remarks, spec_fields
from natadv_cli.output import console
from natadv_core.errors import InputError, naming, require_within
from natadv_core.text import listed

if TYPE_CHECKING:
    from natadv_core.data.sample import Sample
    from natadv_core.models.recipe_scores import BestRecipe
    from natadv_core.models.spec import Spec
    from natadv_core.runtime.session import Session

_MOST_FRAMES, _SHOWN_RIVALS = 25, 8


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
        bool, Option("--force", help="Replace the preprocessing and class order in that file.")
    ] = False,
) -> None:
    """Find a model's preprocessing and class order from its accuracy on labelled images.

    Flags fix the keys that you know. Example: natadv spec net.onnx signs/ -o net.json
    """
    from msgspec.structs import replace

    from natadv_core.models.graph import model_path
    from natadv_core.runtime.session import Runtime, Session

    require_within("--limit", limit, 2, 1_000_000)
    earlier, flags = {} if out is None else _earlier_spec(out), spec_fields(vars(known))
    session = Session(model_path(model), Runtime(inputs.device, threads=1))
    recipes, names = _search(session, inputs, limit, earlier, flags)
    found = replace(recipes.best.spec, doubt=recipes.doubt())
    order = None if list(found.labels or ()) == names else listed([*map(str, found.labels or ())])
    if order and "labels" in flags:
        raise InputError(
            f"{model} reads {recipes.tally} with its classes in "
            f"another order than --labels gives: {order}; drop --labels, or list them so"
        )
    if out is None:
        console.emit(found.to_json().encode())
    else:
        _write(found, out, earlier, force)
    _report(recipes, order)


def _search(
    session: Session, inputs: Inputs, limit: int, earlier: dict[str, Any], flags: dict[str, Any]
) -> tuple[BestRecipe, list[str]]:
    """What fits, and the class names that were known before."""
    from concurrent.futures import ThreadPoolExecutor

    from natadv_core.models.detection.spec_search import find_detector_spec
    from natadv_core.models.graph import Graph, named_as_scores
    from natadv_core.models.loading import is_detector
    from natadv_core.models.recipe_scores import SEARCHED, changes
    from natadv_core.models.spec import REQUIRED, make_spec
    from natadv_core.models.spec_search import find_spec
    from natadv_core.models.stated import stated_fields

    stored = stated_fields(session, earlier | flags)
    # A spec that is in doubt came from an earlier search, and so has no say in this one.
    remarks, doubt = stored.pop("remarks"), stored.pop("doubt", None)
    whole = stored.keys() >= set(REQUIRED) and not doubt
    # A whole recipe is put to the test. Of a part of one, only the rest is searched for.
    searched = {key for key in SEARCHED if whole or doubt or key in earlier}
    fields = {key: value for key, value in stored.items() if key not in searched} | flags
    stated = make_spec(stored, f"the spec of {session.path}") if whole else None
    say_remarks(session.path, remarks)
    detector = is_detector(session, stored.get("fit"), fields.get("output_name"))
    chosen, classes = _draw(inputs, min(limit, _MOST_FRAMES) if detector else limit, detector)
    with naming(session.path), ThreadPoolExecutor(inputs.workers) as pool:
        if detector:
            frames = [(frame.pixels, _boxes(frame)) for frame in chosen]
            recipes = find_detector_spec(session, frames, fields, stated, pool.map)
        else:
            output = fields.get("output_name") or named_as_scores(session.outputs)
            graph = Graph(session, fields.get("layout"), output)
            images, labels = [s.pixels for s in chosen], [s.label or "" for s in chosen]
            recipes = find_spec(graph, images, labels, fields, stated, pool.map, classes)
    if stated and (changed := changes(stated, recipes.best.spec)):
        console.say(f"what was written down for the model fits worse than with {changed}")
    return recipes, list(stored.get("labels") or ())


def _write(found: Spec, out: Path, earlier: dict[str, Any], force: bool) -> None:
    from natadv_core.io.files import write_file
    from natadv_core.models.spec import make_spec

    kept = make_spec(json.loads(found.to_json()) | earlier, str(out))
    changes = [
        "the order of its labels" if key == "labels" else f"{key} {getattr(found, key)}"
        for key in earlier
        if key != "doubt" and getattr(kept, key) != getattr(found, key)
    ]
    if changes and not force:
        raise InputError(
            f"{out} differs from what fits best ({', '.join(changes)}); pass --force to "
            "change it, or fix those keys with flags"
        )
    write_file(out, found.to_json().encode(), force=True)


def _earlier_spec(path: Path) -> dict[str, Any]:
    """The keys that the output file has already. Any other kind of file is refused."""
    from natadv_core.io.files import require_writable
    from natadv_core.models.spec import Spec, file_fields

    require_writable(path, force=True)
    with suppress(InputError):
        if (fields := file_fields(path)).keys() <= set(Spec.__struct_fields__):
            return fields
    raise InputError(f"{path} exists and is no spec; choose another file")


def _draw(inputs: Inputs, limit: int, frames: bool) -> tuple[list[Sample], set[str]]:
    """An even draw from a stream of any length, and all the labels that the stream had."""
    from natadv_cli import batch

    rng, chosen, classes = random.Random(0), list["Sample"](), set[str]()
    selection = inputs.selection(unit="frame" if frames else "sign")
    read = batch.each(
        inputs, lambda s: s if frames else s.labelled().cropped(), (), selection, "held-out"
    )
    for seen, sample in enumerate(s for _, s in read if not frames or _boxes(s)):
        classes.add(sample.label or "")
        if seen < limit:
            chosen.append(sample)
        elif (slot := rng.randint(0, seen)) < limit:
            chosen[slot] = sample
    if not chosen:
        raise InputError(
            "no labelled images; use class sub-folders, a manifest, or annotated frames"
        )
    return chosen, classes


def _boxes(frame: Sample) -> list[Any]:
    return [own["box"] for own in frame.record.get("annotations", ()) if "left_out" not in own]


def _report(recipes: BestRecipe, order: str | None) -> None:
    console.say(f"this spec reads {recipes.tally} correctly")
    if order:
        console.say(f"the model has its classes in this order: {order}")
    if rivals := recipes.differences():
        console.say("several fit about equally; check your training code, or add more images:")
    for rival in rivals[:_SHOWN_RIVALS]:
        console.say(f"  {rival}")
    if len(rivals) > _SHOWN_RIVALS:
        console.say(f"  and {len(rivals) - _SHOWN_RIVALS} more")
