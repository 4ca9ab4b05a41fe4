"""Reflective evolution with a Pareto front, by the gepa library."""

from functools import partial

from hone.api.generators import GepaOptions
from hone_adapters.generators.rewriting.rewriter import Rewriter
from hone_adapters.generators.rewriting.text_search import TextSearch
from hone_adapters.generators.support.threads import in_thread


class Gepa(Rewriter[GepaOptions]):
    member, options_type = "gepa", GepaOptions
    passes = 2

    async def rewrite(self, options: GepaOptions, text_search: TextSearch) -> None:
        # The operator loads every adapter, and has no use for the library.
        from hone_adapters.generators.gepa.adapter import evolve

        await in_thread(partial(evolve, options, text_search))
