"""How alike the signs of two classes look, as far as their names tell."""

import re
from enum import IntEnum
from functools import cache


class Likeness(IntEnum):
    """The more alike two signs are, the less damage leaves a person unsure between them."""

    UNLIKE = 0
    """Another shape or colour, or no sign at all."""
    SAME_FRAME = 1
    """The same shape and colours, around another picture."""
    SMALL_PICTURES = 2
    """Two warnings, whose pictures soon become the same dark blot."""
    ONE_STROKE = 3
    """As 30 and 80."""
    UNKNOWN = 4
    """Neither name tells, so the judge goes by the look of the true sign."""


# The first pattern that matches a name gives its family. Names are in lower case, without spaces.
_FAMILIES = {
    "stop": r"^stop(sign)?$",
    "yield": r"^(yield|giveway)(sign)?$",
    "priority": r"^priorityroad$",
    "no entry": r"^(noentry|donotenter)$",
    "end": r"^endof|restrictionends",
    "numeral": r"limit|speed|kmh|mph",
    "prohibition": r"^no(passing|overtaking|vehicles|traffic|trucks|parking)|prohibited",
    "warning": r"caution|danger|warning|beware|curve|bend|bump|uneven|slippery|narrow|roadwork|"
    r"construction|signal|trafficlight|pedestrian|crossing|school|animal|snow|intersection|merge|"
    r"lane|(stop|yield)ahead",
    "direction": r"^(turn|keep|go|aheadonly|straight)|roundabout",
}
_NUMBERED = {"numeral", "end"}
# America has directions on yellow diamonds and on white boards, like its warnings and limits.
_SHARING_A_FRAME = ({"numeral", "prohibition", "end"}, {"warning", "direction"})


def likeness(truth: str, read: str | None) -> Likeness:
    """`read` is None for a sign that was missed."""
    if read is None:
        return Likeness.UNLIKE
    families = {_family(truth), _family(read)}
    known = {family for family in families if family}
    if not known:
        return Likeness.UNKNOWN
    if len(known) == 1 and known <= _NUMBERED:
        return Likeness.ONE_STROKE
    if known == {"warning"}:
        return Likeness.SMALL_PICTURES
    if len(known) == 1 or any(known <= shared for shared in _SHARING_A_FRAME):
        return Likeness.SAME_FRAME
    return Likeness.UNLIKE


@cache
def _family(name: str) -> str | None:
    plain = re.sub(r"^\d+(?=\D)", "", re.sub(r"[\W_]+", "", name.casefold()))  # as in 14_stop
    return next((family for family, words in _FAMILIES.items() if re.search(words, plain)), None)
