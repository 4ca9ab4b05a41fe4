"""Checks that a find's licence is one that the run allows."""

from hone.api.catalog import CatalogSpec
from hone.api.errors import quote
from hone.ports.adapters import Fetching
from hone_adapters.generators.catalog import spdx
from hone_adapters.generators.catalog.finds import Check, Find, Release, Terms, Unavailable
from hone_adapters.generators.catalog.remote import Remote

# Those of PyPI's classifiers that mean one licence.
_CLASSIFIERS = {"MIT License": "MIT", "ISC License (ISCL)": "ISC", "The Unlicense (Unlicense)": "Unlicense"}


async def check(find: Find, spec: CatalogSpec, gateway: Fetching) -> Check:
    try:
        licences = _of_files(find.terms) if find.terms else []
        licences += [await _of_release(find.release, spec, gateway)] if find.release else []
    except Unavailable as error:
        return Check("licence", "unavailable", str(error))
    allowed = {spdx.expression(each) or each for each in spec.licences}
    if refused := [each for each in licences if not spdx.permits(allowed, each)]:
        return Check("licence", "failed", f"{refused[0]} is not allowed. To allow it, add it to catalog.licences.")
    return Check("licence", "passed", f"{' and '.join(dict.fromkeys(licences))}.")


def _of_files(terms: Terms) -> list[str]:
    stated, written = spdx.expression(terms.stated), spdx.recognised(terms.text or "")
    if stated:
        return [stated]
    # Words such as "Proprietary" are not outweighed by a file beside them, unless they point to it.
    if terms.stated and not (written and "LICEN" in terms.stated):
        raise Unavailable(
            f"It states {quote(terms.stated, 100)}, which is not SPDX. Read its terms, and add it by hand."
        )
    if terms.text is not None and not written:
        raise Unavailable("Its licence file is not a text that Hone knows. Read its terms, and add it by hand.")
    if known := written or spdx.expression(terms.assumed):
        return [known]
    raise Unavailable("It states no licence. If you know it, set the source's licence.")


async def _of_release(release: Release, spec: CatalogSpec, gateway: Fetching) -> str:
    """Ask the package's own registry for a release's licence, since server.json has no field for it."""
    remote = Remote(gateway, f"catalog.{release.registry}")
    if remote.name not in spec.addresses():
        raise Unavailable(f"Only its registry knows the licence of {release}. Set {remote.name}.")
    if release.registry == "npm":
        field = (await remote.json(f"{release.name}/{release.version}")).at("license")
        said = [field.text or field.at("type").text]
    else:
        info = (await remote.json(f"pypi/{release.name}/{release.version}/json")).at("info")
        named = [
            each.rpartition(" :: ")[2] for each in info.at("classifiers").strings() if each.startswith("License ::")
        ]
        text, classified = info.at("license").text, " AND ".join(_CLASSIFIERS.get(each, "?") for each in named)
        said = [info.at("license_expression").text or spdx.recognised(text) or text]
        said += [classified] if not text or text in _CLASSIFIERS else []
    if known := next(filter(None, map(spdx.expression, said)), None):
        return known
    raise Unavailable(f"For {release} its registry states {quote(said[0])}, which is not SPDX. Add it by hand.")
