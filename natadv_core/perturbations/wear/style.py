"""The layout of a wear style: a logit per kind, then a grid of offsets per kind."""

from natadv_core.choices import WEAR_KINDS

GRID = 16
STYLE_SIZE = len(WEAR_KINDS) * (1 + GRID * GRID)
