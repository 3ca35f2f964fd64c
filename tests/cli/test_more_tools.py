"""Sweeps, generators, the baselines' commands, survive and print."""

import io
from pathlib import Path

import numpy as np
import pypdfium2
import pytest
from PIL import Image

from natadv_cli.output.check_commands import _command
from natadv_core import api
from natadv_core.check.settings import Settings
from natadv_core.perturbations.registry import REGISTRY
from natadv_core.perturbations.wear.surface import FIELDS, MATERIALS
from tests.support import ROOT, SPEED, STOP, lines, load, natadv, pictures, refusal, swatch

STORED = ("--generator", ROOT / "tests/stored/generator-1.onnx")
MM = 72 / 25.4


def test_a_sweep_runs_from_the_clean_sign_to_the_plain_result():
    (strip,), (plain,) = (pictures(natadv("damage", STOP, *more)) for more in (["--sweep"], []))
    first, *_, last = frames = np.hsplit(strip.pixels, 6)
    assert strip.record["sweep"]["alphas"] == [0, 0.16, 0.32, 0.48, 0.64, 0.8]
    assert np.array_equal(first, load(STOP).pixels)
    assert np.array_equal(last, plain.pixels)
    assert (np.diff([np.abs(frame - first.astype(int)).mean() for frame in frames]) > 0).all()


def test_a_sweep_as_a_gif():
    natadv("damage", STOP, "--sweep", "--frames", "5", "--alpha", "1.5", "-o", "ageing.gif")
    with Image.open("ageing.gif") as gif:
        assert (gif.n_frames, gif.size) == (5, (256, 256))
    assert "--force" in refusal("damage", STOP, "--sweep", "-o", "ageing.gif")


def test_like_takes_the_style_and_names_a_bad_reference():
    natadv("damage", STOP, "--kinds", "fade", "--alpha", "1.5", "-o", "faded.png")
    exposure = pictures(natadv("damage", SPEED, "--like", "faded.png"))[0].record["attack"][
        "exposure"
    ]
    assert max(exposure, key=exposure.get) == "fade"
    searched = natadv("damage", SPEED, "--like", "faded.png", "-m", "gtsrb", "--alpha", "1.5")
    exposure = pictures(searched)[0].record["attack"]["exposure"]
    assert max(exposure, key=exposure.get) == "fade"
    blank = swatch("blank.png", size=(64, 64))
    assert "--like blank.png: no sign found" in refusal("damage", SPEED, "--like", blank)


def test_restore_keeps_the_clean_original_and_drops_the_attack():
    worn = natadv("damage", SPEED, "--kinds", "fade", "--alpha", "1.2").stdout
    restored = natadv("restore", stdin=worn).stdout
    before, after = (lines(natadv("compare", stdin=data))[0] for data in (worn, restored))
    assert after["compare"]["psnr"] > before["compare"]["psnr"] + 3
    assert "attack" not in after


def test_a_stored_stargan_generator_does_all_that_the_bundled_one_does():
    clean = load(STOP).pixels
    (none,), (some,) = (pictures(natadv("damage", STOP, *STORED, "--alpha", a)) for a in (0, 0.5))
    assert np.array_equal(none.pixels, clean)
    assert np.array_equal(some.pixels[~some.mask], clean[~some.mask])
    assert some.record["attack"]["ssim"] < 0.99
    for search in ("adaptive", "paper"):
        found = natadv("damage", STOP, *STORED, "-m", "gtsrb", "--budget", 20, "--search", search)
        (read,) = lines(natadv("classify", "--label", "14", stdin=found.stdout))
        assert read["prediction"]["correct"] == (read["attack"]["status"] == "held")
        assert 2 < read["attack"]["queries"] <= 20
    for arguments in (("restore", STOP), ("damage", STOP, "--like", SPEED)):
        assert not np.array_equal(pictures(natadv(*arguments, *STORED))[0].pixels, clean)
    assert "drop --kinds" in refusal("damage", STOP, *STORED, "--kinds", "rust")


def test_stored_layered_generators_still_get_the_inputs_that_they_expect():
    """A change to these needs a new generator format."""
    assert " ".join(FIELDS + MATERIALS) == (
        "cloud blotch mottle grain streaks flakes relief cracks scratches colonies rim bolts drips "
        "depth inside shade ink metal soil species"
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (
            ("damage", "--generator", ROOT / "models/natadv_models/weights/gtsrb.onnx"),
            "no wear gen",
        ),
        (("damage", "--frames", "3"), "add --sweep"),
        (("shadow", "--views", "4"), "--views needs a classifier"),
        (("laser", "--strength", "nan"), "--strength must be from 0 to 1"),
        (("reflect", "-m", "gtsrb", "--target", "Stpo"), "--target: the model has no class"),
        (("recolor", "-m", "gtsrb", "--views", "200"), "needs a --budget of 803"),
        (("weather", "--severity", "6"), "--severity must be from 0 to 5"),
        (("weather", "-m", "gtsrb", "--search", "paper"), "no search was published"),
        (("survive",), "true class is unknown"),
        (("print", "-o", "sign.png"), "name a .pdf"),
    ],
)
def test_bad_options_name_their_fix(arguments, cause):
    assert cause in refusal(*arguments, STOP)


@pytest.mark.parametrize("tool", ["shadow", "laser", "reflect", "recolor"])
def test_the_baselines_stay_on_the_sign(tool):
    first, second = pictures(natadv(tool, STOP, "--count", "2"))
    assert first.record["attack"]["name"] == tool
    assert np.array_equal(first.pixels[~first.mask], load(STOP).pixels[~first.mask])
    assert not np.array_equal(first.pixels, second.pixels)


def test_weather_covers_the_whole_image_and_passes_the_mask_on():
    (result,) = pictures(natadv("weather", "--kind", "snow", stdin=natadv("mask", STOP).stdout))
    assert (result.pixels != load(STOP).pixels)[~result.mask].mean() > 0.5


def test_survive_measures_only_what_the_attack_did():
    attacked = natadv("leafgrid", SPEED, "--views", "4", "--budget", "1500").stdout
    both = attacked + natadv("damage", STOP, "--alpha", "0.1").stdout
    fooled, held = (record["survival"] for record in lines(natadv("survive", stdin=both)))
    assert (fooled["misread"], held["misread"]) == (True, False)
    assert fooled["views"] > 0.5 > held["views"]
    (summary,) = lines(natadv("survive", "--summary", stdin=both))
    assert summary == fooled | {"images": 2, "misread": 1}


def test_print_gives_the_clean_and_the_worn_sign_at_true_size():
    worn = natadv("damage", SPEED, "--kinds", "fade", "--alpha", "1.5").stdout
    pages = list(pypdfium2.PdfDocument(natadv("print", "--width", "420", stdin=worn).stdout))
    clean, faded = (np.asarray(page.render(scale=1 / MM).to_pil()).astype(int) for page in pages)
    red = np.flatnonzero((clean[..., 0] > clean[..., 1] + 80).any(axis=0))
    assert 390 < np.ptp(red) <= 420  # the ring, inside the sign's thin white rim
    assert faded.mean() > clean.mean() + 5
    (image,) = pages[0].get_objects(filter=[pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])
    assert image.get_matrix().a == pytest.approx(420 * MM, abs=0.01)
    assert "speed-30.png, clean" in pages[0].get_textpage().get_text_range()


def test_print_tiles_a_sign_that_is_larger_than_the_paper():
    natadv("print", STOP, "--paper", "a4", "-o", "stop.pdf")
    pages = list(pypdfium2.PdfDocument(io.BytesIO(Path("stop.pdf").read_bytes())))
    assert len(pages) == 4 * 3
    assert pages[0].get_size() == pytest.approx((210 * MM, 297 * MM), abs=0.01)
    assert "--force" in refusal("print", STOP, "-o", "stop.pdf")


@pytest.mark.parametrize(
    "options",
    [
        ("shadow",),
        ("damage", "-m", "gtsrb", "--budget", 6),
        ("leafgrid", "--budget", 6, "--heatmap"),
    ],
)
def test_worker_processes_give_what_one_thread_gives(options):
    broken = Path("broken.png")
    Image.new("RGB", (40, 40)).save(broken)
    runs = []
    for jobs in (1, 9):  # past 8, they are processes
        maps = [f"maps{jobs}"] * (options[-1] == "--heatmap")
        done = natadv(*options, *maps, STOP, SPEED, broken, "-j", jobs, code=2)
        runs.append(
            (
                done.stdout,
                done.stderr,
                sorted(p.read_bytes() for p in Path(f"maps{jobs}").rglob("*.png")),
            )
        )
    assert runs[0] == runs[1]
    assert (len(pictures(done)), len(runs[0][2])) == (2, 2 * len(maps))


@pytest.mark.parametrize("name", REGISTRY)
def test_every_perturbation_has_a_command_a_place_in_check_and_the_api(name):
    kind, strength = REGISTRY[name], REGISTRY[name].strengths[1]
    tool, *options = _command(name, strength)
    (drawn,) = pictures(natadv(tool, STOP, *options, *["--random"] * (tool == "leafgrid")))
    assert np.array_equal(drawn.pixels, api.perturb(STOP, name).image)
    assert Settings(attacks=[kind.command]).plan().strengths[name] == kind.strengths
