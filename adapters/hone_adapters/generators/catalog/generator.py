"""Searches the run's sources for each missing capability, and submits the finds that pass their checks."""

from hone.api.catalog import CatalogSpec
from hone.api.errors import BadInput, InvalidSpec, count, quote
from hone.api.generators import GeneratorSpec
from hone.api.observation import Diagnosed
from hone.io.text import encodable
from hone.ports.adapters import Fetching, GeneratorFailed, NoAllowance, Offer, Search, Situation
from hone.wire import limits
from hone_adapters.generators.catalog import spdx
from hone_adapters.generators.catalog.finds import NOUNS, Find
from hone_adapters.generators.catalog.needs import Need, needs
from hone_adapters.generators.catalog.sources import Sources
from hone_adapters.generators.catalog.vetting import Vetting

_VETTED_A_QUERY = 8


class Catalog:
    automatic = False
    searches_catalog = True

    def offer(self, spec: GeneratorSpec, situation: Situation) -> Offer:
        if not (catalog := situation.catalog):
            raise InvalidSpec(
                "The generator catalog has nowhere to look. List its sources in the run's catalog.sources."
            )
        _require_spdx(catalog)
        if wanted := needs(catalog.query, situation.findings, situation.globs):
            sources = count(len(catalog.sources), "source")
            return Offer(catalog.candidates, f"{wanted[0].why}, so it searches {sources}.", executions=0)
        if needs(catalog.query, situation.findings, NOUNS):
            return Offer(0, f"It could add to none of {', '.join(NOUNS)} what is missing. Name one in target.surfaces.")
        return Offer(0, "No finding shows a missing capability. Give the run evidence, or set catalog.query.")

    async def generate(self, spec: GeneratorSpec, search: Search) -> None:
        assert isinstance(search, Fetching)
        await _Hunt(search, search).run()


def _require_spdx(catalog: CatalogSpec) -> None:
    named = {f"licences[{n}]": each for n, each in enumerate(catalog.licences)}
    named |= {f"sources[{n}].licence": each.licence for n, each in enumerate(catalog.sources) if each.licence}
    for where, licence in named.items():
        if not (valid := spdx.expression(licence)) or " AND " in valid or " OR " in valid:
            raise InvalidSpec(
                f"catalog.{where}: {quote(licence)} is not one SPDX identifier. "
                "Write one such as Apache-2.0, or LicenseRef-NAME for terms of your own."
            )


class _Hunt:
    def __init__(self, search: Search, gateway: Fetching) -> None:
        self._search, self._gateway, context = search, gateway, search.context
        spec = CatalogSpec.model_validate(context["catalog"]["spec"])
        self._needs = needs(spec.query, map(Diagnosed.received, context["findings"]), context["globs"])
        self._sources, self._vetting = Sources(spec, gateway), Vetting(spec, context, gateway)
        self._accepted: dict[tuple[str, str], bool] = {}
        """Whether each find that was vetted was accepted as a candidate."""
        self._tried: list[str] = []
        self._skipped: list[str] = []
        self._remarks: list[str] = []
        self._left = context["allowance"]["candidates"]

    async def run(self) -> None:
        try:
            for index, need in enumerate(self._needs):
                # So that the first need does not take every candidate.
                await self._meet(need, max(1, self._left // (len(self._needs) - index)))
        except NoAllowance as error:
            self._remarks.append(f"The search stopped early. {error} Raise catalog.candidates, or the budget.")
        await self._gateway.note(self._notes())
        if not self._tried and self._sources.faults:
            raise GeneratorFailed(next(iter(self._sources.faults.values())))

    async def _meet(self, need: Need, most: int) -> None:
        """Try the need's queries from the narrowest, and stop at the first that gives an accepted candidate."""
        matched = False
        for query in need.queries:
            finds, met, vetted = await self._sources.search(need, query), 0, 0
            for index, find in enumerate(finds):
                if met >= most or vetted >= _VETTED_A_QUERY:
                    rest = f"{len(finds) - index:,} more matched {quote(' '.join(query))}, less closely or later"
                    self._remarks.append(f"{rest}, and were not checked. Set a narrower catalog.query to reach one.")
                    break
                if (key := (find.name, find.origin)) not in self._accepted:
                    self._accepted[key], vetted = await self._try(find, need, " ".join(query)), vetted + 1
                met += self._accepted[key]
            if met:
                return
            matched |= bool(finds)
        if not matched:
            asked = ", ".join(quote(" ".join(query)) for query in need.queries) or "it"
            self._remarks.append(f"{need.why}, and nothing matched {asked}. Add a source, or set catalog.query.")

    async def _try(self, find: Find, need: Need, query: str) -> bool:
        vetted, what = await self._vetting.vet(find, need.server), f"the {NOUNS[find.surface]} {quote(find.name)}"
        if vetted.blocking:
            self._skipped.append(f"Skipped {what}: {' '.join(map(str, vetted.blocking))} It is {find.origin}.")
            return False
        lines = [
            f"Adds {what}, from {find.origin}.",
            f"{need.why}. It matched {quote(query)}.",
            *map(str, vetted.checks),
        ]
        try:
            submitted = await self._search.submit({"set": vetted.changes}, "\n".join(lines))
        except BadInput as error:
            self._skipped.append(f"Skipped {what}: {error} It is {find.origin}.")
            return False
        self._left -= 1
        self._tried.append(f"Submitted {what}, from {find.origin}. {submitted['reason']}".rstrip())
        return submitted["accepted"]

    def _notes(self) -> list[str]:
        faults, remarks = self._sources.faults.values(), [*self._remarks, *self._sources.remarks]
        said = [*faults, *self._tried, *dict.fromkeys(self._skipped), *remarks]
        notes = [encodable(note) for note in said]
        if len(notes) > limits.NOTES:
            return [*notes[: limits.NOTES - 1], f"And {len(notes) - limits.NOTES + 1} more notes."]
        return notes
