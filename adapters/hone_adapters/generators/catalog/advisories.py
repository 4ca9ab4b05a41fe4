"""Checks a find for known vulnerabilities, by OSV's POST /v1/query."""

from collections.abc import Sequence

from hone.api.catalog import CatalogSpec
from hone.api.errors import quote
from hone.ports.adapters import Fetching
from hone_adapters.generators.catalog.finds import Check, Find, Release, Unavailable
from hone_adapters.generators.catalog.remote import Remote

_ECOSYSTEMS = {"npm": "npm", "pypi": "PyPI"}
_PAGES, _SHOWN = 20, 3


async def check(find: Find, releases: Sequence[Release], spec: CatalogSpec, gateway: Fetching) -> Check:
    """Look up the find's commit and the `releases` that it runs. One with no version is not in the image."""
    asked: dict[str, dict[str, object]] = {"its commit": {"commit": find.commit}} if find.commit else {}
    for each in releases:
        if not each.version:
            return Check("advisories", "unavailable", f"The version of {each} is not known until it is installed.")
        asked[str(each)] = {
            "package": {"name": each.name, "ecosystem": _ECOSYSTEMS[each.registry]},
            "version": each.version,
        }
    if not asked:
        return Check("advisories", "passed", "It has no commit and names no package, so OSV was not asked.")
    if not spec.osv:
        return Check("advisories", "unavailable", "The run names no server with OSV's API. Set catalog.osv.")
    for what, query in asked.items():
        try:
            known = await _advisories(Remote(gateway, "catalog.osv"), query)
        except Unavailable as error:
            return Check("advisories", "unavailable", str(error))
        if known:
            listed = ", ".join(map(quote, known[:_SHOWN])) + ", and more" * (len(known) > _SHOWN)
            return Check("advisories", "failed", f"OSV has {listed} for {what}. Use a mended release.")
    return Check("advisories", "passed", f"OSV has none for {', '.join(asked)}.")


async def _advisories(osv: Remote, query: dict[str, object]) -> list[str]:
    """Return the ids of the advisories in force, from the first page with any. An empty page may have a successor."""
    for _ in range(_PAGES):
        page = await osv.json("v1/query", body=query)
        # "No advisories" is {}, so any other object must not be taken for it.
        other = page.value.keys() - {"next_page_token"} and not page.has("vulns")
        if other or not isinstance(page.value.get("vulns", []), list):
            raise osv.strange()
        if standing := [each.at("id").text for each in page.at("vulns").elements() if not each.at("withdrawn").text]:
            return standing
        if not (token := page.at("next_page_token").value):
            return []
        query = query | {"page_token": token}
    raise Unavailable(f"{osv.name}: It had not finished after {_PAGES} pages. Run again later.")
