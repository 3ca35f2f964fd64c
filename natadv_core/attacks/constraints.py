"""The terms on which an attack runs."""

from dataclasses import dataclass

from natadv_core.errors import InputError, require_within

MAX_QUERIES = 1_000_000
MAX_ADAPTIVE_QUERIES = 20_000
"""The adaptive search remembers every candidate, at about 20 KB each."""
MAX_VIEWS = 256
_USUAL_QUERIES, _USUAL_PASSES = 450, 80


@dataclass(frozen=True)
class Constraints:
    """What a search may spend, and what it has to reach."""

    budget: int | None = _USUAL_QUERIES
    """Images that the classifier may score per sign, the clean one and every view included."""
    views: int = 0
    """Viewing conditions under which a misreading should hold."""
    target: str | None = None
    """The only class that counts as a misreading."""
    judged: bool = True
    """Whether a misreading counts only if a person would rule it out."""
    best_pace: float | None = None
    """In clean margins per budget. A search gives up once even this would not reach its goal."""
    passes: int = 0
    """Where the model scores several images a pass, the budget grows to this many passes."""

    @classmethod
    def given(
        cls,
        budget: int | None,
        views: int,
        target: str | None,
        judge: bool | None,
        floor: float | None,
        *,
        adaptive: bool = True,
    ) -> Constraints:
        """From a user's options. A published search has no budget or judge unless one is given,
        and a `floor` of 0 on legibility asks for no judge either.
        """
        judged = adaptive and floor != 0 if judge is None else judge
        usual = cls(_USUAL_QUERIES, views, target, judged, passes=_USUAL_PASSES)
        own = usual if adaptive and budget is None else cls(budget, views, target, judged)
        own._require_valid(adaptive=adaptive)
        return own

    def _require_valid(self, *, adaptive: bool) -> None:
        require_within("`views=`", self.views, 0, MAX_VIEWS)
        if self.budget is not None:
            most, least = MAX_ADAPTIVE_QUERIES if adaptive else MAX_QUERIES, 4 * self.views + 3
            require_within("`budget=`", self.budget, 1, most)
            if self.views and self.budget < least:
                raise InputError(
                    f"`views={self.views}` needs a `budget=` of {least} or more, to confirm one"
                )
