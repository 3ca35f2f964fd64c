"""The terms on which an attack runs."""

from dataclasses import dataclass

from natadv_core.choices import SearchName

MAX_QUERIES = 1_000_000
MAX_ADAPTIVE_QUERIES = 20_000
"""The adaptive search remembers every candidate, at about 20 KB each."""


@dataclass(frozen=True)
class Rules:
    search: SearchName = "adaptive"
    budget: int | None = 450
    """Images that the classifier may score per sign, the clean one included."""
    floor: float | None = 0.8
    """The least legibility. A candidate under it is dropped before it costs a query."""
    seed: int = 0

    @classmethod
    def of(cls, search: SearchName, budget: int | None, floor: float | None, seed: int) -> "Rules":
        """Fill in what was not given. A published search has no limits but its own."""
        if search == "adaptive":
            budget, floor = budget or cls.budget, cls.floor if floor is None else floor
        return cls(search, budget, floor or None, seed)
