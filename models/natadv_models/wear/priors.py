"""What is known of weathering: the generator's weights before training.

Each layer is a coat that covers the sign wherever exposure has passed the layer's onset. Onset,
opacity and colour are sums over the surface's fields and materials, keyed by name; "base" is the
constant term. Colours are reflectances, to be lit like the photo.
"""

from dataclasses import dataclass, field

Colour = tuple[float, float, float]


@dataclass(frozen=True)
class Layer:
    """One coat of one kind of wear."""

    kind: str
    onset: dict[str, float]
    ramp: float
    """The exposure over which the coat goes from absent to whole, in a perfectly sharp photo."""
    opacity: dict[str, float]
    colour: dict[str, Colour | float] = field(default_factory=dict)
    """Besides fields: "paint" is the sign's own colour, and "bleached" that without its pigment."""
    runs: float = 0.0
    """How much of the exposure one cell above is washed down into each cell."""


# Ink lets go before the white sheeting under it does, so a flake ends where its printed shape does.
_PEEL = {"flakes": 0.17, "mottle": 0.06, "grain": 0.02, "rim": -0.24, "lightness": 0.36}
# Water reaches the metal only at the cut edge and the bolt holes.
_RUST = {"blotch": -0.11, "mottle": 0.11, "grain": 0.06, "rim": -0.72, "bolts": -1.25}

# From the paint outward.
LAYERS = (
    Layer(  # sunlight destroys the pigment, the top first
        "fade",
        onset={"base": 0.06, "cloud": 0.035, "streaks": 0.014, "mottle": 0.012, "depth": 0.04},
        ramp=0.85,
        opacity={"base": 0.92},
        colour={"bleached": 1.0},
    ),
    Layer(  # the binder turns to a white powder, which rain thins in stripes
        "chalk",
        onset={"base": 0.16, "cloud": -0.08, "streaks": 0.06, "mottle": 0.04, "grain": 0.03},
        ramp=0.9,
        opacity={"base": 0.56, "streaks": -0.07, "mottle": -0.06, "grain": -0.04},
        colour={"base": (0.88, 0.87, 0.84)},
    ),
    Layer(  # pale sheeting shows in a crack through dark ink, and dirt in one through white
        "cracks",
        onset={"base": 0.3, "cloud": 0.1, "mottle": 0.07, "rim": -0.08},
        ramp=0.25,
        opacity={"cracks": 1.0},
        colour={"base": (0.72, 0.7, 0.66), "lightness": -0.42, "mottle": 0.08},
    ),
    Layer(
        "scratches",
        onset={"base": 0.25, "blotch": 0.1, "mottle": -0.07, "grain": 0.06},
        ramp=0.3,
        opacity={"scratches": 0.95},
        colour={"base": (0.9, 0.89, 0.87), "lightness": -0.24},
    ),
    Layer(  # the lifted edge of the paint: shadowed above a bare patch, lit below it
        "peel",
        onset={"base": 0.56} | _PEEL,
        ramp=0.004,
        opacity={"base": 0.95},
        colour={"base": (0.7, 0.69, 0.66), "relief": -0.28, "grain": 0.03},
    ),
    Layer(  # the white sheeting, or the grey of its glass beads
        "peel",
        onset={"base": 0.58} | _PEEL,
        ramp=0.012,
        opacity={"base": 1.0},
        colour={
            "base": (0.86, 0.85, 0.82),
            "metal": 0.07,
            "mottle": 0.035,
            "grain": 0.025,
            "streaks": 0.02,
            "cloud": (0.02, 0.024, 0.03),
            "cracks": -0.12,
        },
    ),
    Layer(  # the stain that runs down from rust
        "rust",
        onset={
            "base": 0.72,
            "streaks": 0.14,
            "blotch": -0.05,
            "mottle": 0.03,
            "grain": 0.015,
            "rim": -0.5,
            "bolts": -0.55,
            "drips": -0.9,
        },
        ramp=0.55,
        opacity={"base": 0.78, "streaks": -0.13},
        colour={"base": (0.36, 0.17, 0.05), "paint": (0.36, 0.22, 0.08)},
        runs=0.85,
    ),
    Layer(
        "rust",
        onset={"base": 1.02} | _RUST,
        ramp=0.09,
        opacity={"base": 0.97},
        colour={
            "base": (0.46, 0.24, 0.13),
            "mottle": (0.075, 0.035, 0.012),
            "grain": (0.06, 0.035, 0.02),
            "cloud": (0.04, 0.02, 0.005),
            "bolts": -0.08,
        },
    ),
    Layer(  # road dirt, soot and algae, thickest low down and along the rim
        "grime",
        onset={
            "base": 0.24,
            "cloud": 0.06,
            "streaks": -0.085,
            "mottle": 0.045,
            "grain": 0.045,
            "depth": -0.06,
            "rim": -0.18,
            "drips": -0.12,
            "cracks": -0.1,
        },
        ramp=0.85,
        opacity={"base": 0.84, "streaks": 0.1, "mottle": -0.09, "grain": -0.06},
        colour={"base": (0.13, 0.12, 0.08), "soil": (0.04, 0.005, 0.0), "paint": 0.05},
        runs=0.5,
    ),
    Layer(
        "lichen",
        onset={
            "base": 1.02,
            "colonies": -0.85,
            "cloud": -0.07,
            "grain": 0.09,
            "mottle": 0.05,
            "rim": -0.15,
        },
        ramp=0.05,
        opacity={"base": 0.93},
        colour={
            "base": (0.72, 0.71, 0.45),
            "species": (0.07, -0.02, -0.13),
            "grain": 0.12,
            "colonies": -0.22,
            "mottle": (0.04, 0.03, 0.0),
        },
    ),
)

# Per kind, for a random style: the mean logit of exposure, its spread from sign to sign, its
# spread across one sign, and the ceiling that it nears. Opaque kinds have low ceilings, so that
# chance alone seldom buries a sign.
EXPOSURE = {
    "fade": (0.8, 1.3, 0.35, 3.0),
    "chalk": (-1.5, 1.0, 0.4, 0.6),
    "cracks": (-1.6, 1.4, 0.6, 1.0),
    "scratches": (-1.1, 1.0, 0.6, 1.2),
    "peel": (-2.0, 1.3, 0.45, -0.3),
    "rust": (-1.9, 1.4, 0.4, -0.05),
    "grime": (-1.1, 1.0, 0.35, 0.2),
    "lichen": (-2.6, 1.7, 0.6, 0.3),
}

FADE_RATES = (1.4, 0.8, 0.7)
"""How readily red, yellow and blue pigment go. Black is carbon, and stays."""
