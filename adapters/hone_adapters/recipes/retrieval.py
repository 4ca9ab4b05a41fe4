"""Picks the examples nearest to an input, by content alone."""

import itertools
from typing import NamedTuple

from hone_adapters.ranking import Index
from hone_adapters.recipes.contracts import Values
from hone_adapters.recipes.examples import Example, Shelves, content

_NEAREST = 4


class Picked(NamedTuple):
    examples: list[Example]
    """The chosen examples: the tenant's before the baseline's, and of each the nearest first."""
    fell_back: bool
    """Whether the tenant had none that is near, so that the baseline's stood in."""


class Retriever:
    def __init__(self, shelves: Shelves) -> None:
        # An index for each, so that not even the weight of a word passes between tenants.
        self._indexes = {owner: Index(examples) for owner, examples in shelves.items() if examples}

    def pick(self, specialist: str, tenant: str | None, given: Values) -> Picked:
        query = content(given)
        own, shared = self._indexes.get((specialist, tenant)) if tenant else None, self._indexes.get((specialist, None))
        picked = list(itertools.islice(own.search(query), _NEAREST)) if own else []
        overruled = {example.identity for example in picked}
        others = (each for each in (shared.search(query) if shared else ()) if each.identity not in overruled)
        borrowed = list(itertools.islice(others, _NEAREST - len(picked)))
        return Picked(picked + borrowed, bool(tenant and borrowed and not picked))
