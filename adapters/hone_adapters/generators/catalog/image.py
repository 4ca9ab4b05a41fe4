"""What the agent's image has. Hone cannot look inside it, so this is what the run declares."""

import posixpath
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion

from hone.api.catalog import Installed, InstalledPackage
from hone.api.errors import quote
from hone.wire.generator import Catalog
from hone_adapters.generators.catalog import launches, requirements
from hone_adapters.generators.catalog.finds import Find, Release


class Fit(NamedTuple):
    lacking: list[str]
    """Each thing to install, with where to declare it."""
    releases: list[Release]
    """The releases that the find would run. A version that is not known is empty."""
    unread: list[str]
    variables: list[str]
    """The variables that the find needs and the agent's environment lacks."""


class Image:
    def __init__(self, installed: Installed, agent: Catalog) -> None:
        self._installed, self._variables = installed, agent["variables"]
        commands = [agent["program"], *installed.commands]
        self._commands = {*commands, *map(posixpath.basename, commands)}

    def fit(self, find: Find) -> Fit:
        needed = requirements.of(find)
        fit = Fit([], [], needed.unread, sorted(needed.variables.difference(self._variables)))
        fit.lacking.extend(f"the command {quote(each)} (commands)" for each in sorted(needed.commands - self._commands))
        for wanted in needed.packages:
            self._fit_package(wanted, fit)
        for module in sorted(needed.modules):
            if provider := self._provider(module):
                fit.releases.append(Release("pypi", provider.name, provider.version))
            elif all(canonicalize_name(each.name) != canonicalize_name(module) for each in needed.packages):
                fit.lacking.append(f"the package with the Python module {quote(module)} (packages, with imports)")
        if release := find.release:
            fit.releases.append(release)
            if not self.command(release):
                fit.lacking.append(f"{release} (packages, with its command)")
        if find.surface == "tools" and find.name not in self._installed.tools:
            fit.lacking.append(f"code that carries out the tool {quote(find.name)} (tools)")
        return fit._replace(releases=list(dict.fromkeys(fit.releases)))

    def command(self, release: Release) -> list[str]:
        package = self._package(release.registry, release.name)
        return package.command if package and package.version == release.version else []

    def _fit_package(self, wanted: Release, fit: Fit) -> None:
        package = self._package(wanted.registry, wanted.name)
        if package and _satisfies(package.version, wanted):
            fit.releases.append(wanted._replace(version=package.version))
        else:
            exact = wanted.version.removeprefix("==")
            fit.releases.append(wanted._replace(version=exact if launches.is_version(exact) else ""))
            fit.lacking.append(f"{wanted} (packages)")

    def _package(self, registry: str, name: str) -> InstalledPackage | None:
        same = canonicalize_name if registry == "pypi" else str
        return next((p for p in self._installed.packages if (p.registry, same(p.name)) == (registry, same(name))), None)

    def _provider(self, module: str) -> InstalledPackage | None:
        return next((p for p in self._installed.packages if module in p.imports), self._package("pypi", module))


def _satisfies(version: str, wanted: Release) -> bool:
    if wanted.registry == "npm":
        # A range is left to the trial.
        return version == wanted.version or not launches.is_version(wanted.version)
    try:
        return SpecifierSet(wanted.version).contains(version, prereleases=True)
    except InvalidVersion:
        return False
