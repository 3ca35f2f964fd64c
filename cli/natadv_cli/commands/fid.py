"""natadv fid"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from natadv_cli.options.common import DeviceOption, Force, TableOutput
from natadv_cli.options.inputs import Inputs, cores
from natadv_cli.options.model import SpecFlags, spec_fields
from natadv_cli.output import console
from natadv_core.errors import InputError, require_within
from natadv_core.io.files import require_writable, write_file

if TYPE_CHECKING:
    from natadv_core.metrics.feature_extractor import Extractor
    from natadv_core.metrics.feature_sets import FeatureSet
    from natadv_core.runtime.cache import Cache

_SHOWN = {
    "FID": "fid",
    "95% interval": "interval",
    "floor": "floor",
    "KID": "kid",
    "KID interval": "kid_interval",
    "A": "count_a",
    "B": "count_b",
    "extractor": "extractor",
}


def fid(
    a: Annotated[str, Argument(help="A folder, a manifest, - for stdin, or saved features.")],
    table: TableOutput,
    preprocessing: SpecFlags,
    b: Annotated[str | None, Argument(help="The same. Leave it out to only save features.")] = None,
    extractor: Annotated[str, Option(help="clip, inception, or an ONNX file.")] = "clip",
    weights: Annotated[
        Path | None, Option(help="A local copy of the safetensors of clip or inception.")
    ] = None,
    save_features: Annotated[
        list[Path] | None, Option(help="FILE.npz for A's features; a second time, for B's.")
    ] = None,
    resamples: Annotated[
        int | None, Option(help="For the interval and floor. Default: 1,000, fewer for large sets.")
    ] = None,
    seed: Annotated[int, Option(help="Fixes the resamples.")] = 0,
    cache: Annotated[bool, Option(help="Keep features and results for the next run.")] = True,
    device: DeviceOption = "auto",
    force: Force = False,
) -> None:
    """Measure how far apart two sets of images are, as FID and KID.

    FID is biased upward on small sets: read it against the floor, which is what two sets of
    these sizes from one source would score. Example: natadv fid worn/ real-worn/
    """
    sides, targets = [a] if b is None else [a, b], save_features or []
    _check_usage(sides, targets, force=force)
    require_within("--seed", seed, 0, 2**32 - 1)
    if resamples is not None:
        require_within("--resamples", resamples, 30, 100_000)

    from concurrent.futures import ThreadPoolExecutor

    from natadv_cli.output.record_writers import record_writer
    from natadv_core.metrics.feature_extractor import Extractor
    from natadv_core.metrics.feature_sets import distance
    from natadv_core.runtime.cache import Cache
    from natadv_core.runtime.session import Runtime

    writer, store = record_writer(table, _SHOWN), Cache(enabled=cache)
    flags = spec_fields(vars(preprocessing))
    sets = _feature_sets(
        sides, Extractor.load(extractor, Runtime(device, cores()), flags, weights), store
    )
    for target, features in zip(targets, sets, strict=False):
        write_file(target, features.to_bytes(), force=force)
        console.remark(f"wrote {target}")
    if len(sets) == 2:
        with ThreadPoolExecutor(cores()) as pool:
            record = distance(*sets, resamples=resamples, seed=seed, cache=store, spread=pool.map)
        writer.write(record)
        writer.close()
        if record["floor"] is None:
            console.say("these sets are too small for an interval or a floor; use 5 images or more")
        elif record["floor"] > 0.1 * record["fid"]:
            console.remark(f"sets this small score {record['floor']:.3g} even from one source")


def _check_usage(sides: list[str], targets: list[Path], *, force: bool) -> None:
    if sides.count("-") > 1:
        raise InputError("only one side can be stdin; name a folder for the other")
    if len(sides) == 1 and not targets:
        raise InputError("give a second set to compare with, or --save-features FILE.npz")
    if len(targets) > len(sides) or len(set(targets)) < len(targets):
        raise InputError("--save-features takes one file per side, each with its own name")
    for target in targets:
        if target.suffix.lower() != ".npz":
            raise InputError(f"--save-features {target}: name a .npz file")
        require_writable(target, force=force)


def _feature_sets(sides: list[str], extractor: Extractor, store: Cache) -> list[FeatureSet]:
    from natadv_cli import batch
    from natadv_core.metrics.feature_sets import SUFFIX, FeatureCollector, FeatureSet

    sets = {s: FeatureSet.load(Path(s)) for s in sides if Path(s).suffix.lower() == SUFFIX}
    made_by = {s: sets.get(s, extractor) for s in sides}
    if len({maker.fingerprint for maker in made_by.values()}) > 1:
        found = [f"{s} has {m.name} ({m.fingerprint})" for s, m in made_by.items()]
        raise InputError(f"{' but '.join(found)}; use one --extractor and spec for both")
    collector = FeatureCollector(extractor, store)
    for side in sides:
        if side not in sets:
            looked_up = batch.each(
                Inputs([side]), lambda sample: collector.look_up(sample.cropped())
            )
            sets[side] = collector.gather(found for _, found in looked_up)
        if (count := len(sets[side].values)) < 2:
            raise InputError(f"{side} has {count} usable image(s); a set needs two or more")
    return [sets[side] for side in sides]
