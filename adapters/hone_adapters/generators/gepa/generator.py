"""Reflective evolution with a Pareto front, by the gepa library."""

from functools import partial

from hone.api.generators import GepaOptions
from hone_adapters.generators.rewriting.hill_climb import Climb
from hone_adapters.generators.rewriting.rewriter import Rewriter
from hone_adapters.generators.support.threads import in_thread


class Gepa(Rewriter[GepaOptions]):
    member, options_type = "gepa", GepaOptions
    passes = 2

    async def rewrite(self, options: GepaOptions, climb: Climb) -> None:
        # The operator loads every adapter, and has no use for the library.
        from hone_adapters.generators.gepa.adapter import evolve

        await in_thread(partial(evolve, options, climb))
