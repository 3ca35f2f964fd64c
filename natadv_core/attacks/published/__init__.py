"""The searches that the papers describe."""

from natadv_core.attacks.published.laser import laser_walk
from natadv_core.attacks.published.recolor import palette_search
from natadv_core.attacks.published.reflect import reflection_swarm
from natadv_core.attacks.published.shadow import shadow_swarm
from natadv_core.attacks.published.state import Published
from natadv_core.attacks.published.wear import style_search

PUBLISHED: dict[str, Published] = {
    "wear": style_search,
    "shadow": shadow_swarm,
    "laser": laser_walk,
    "reflect": reflection_swarm,
    "recolor": palette_search,
}
"""By perturbation. The leaf paper's grid has options, so it is built as a `LeafGrid`."""
