"""Runs the licence, advisory and compatibility checks that a find must pass before it is submitted."""

from typing import NamedTuple

from hone.api.catalog import CatalogSpec
from hone.ports.adapters import Fetching
from hone.profiles.profile import Profile
from hone.wire.generator import Context
from hone_adapters.generators.catalog import advisories, licences
from hone_adapters.generators.catalog.finds import Check, Find
from hone_adapters.generators.catalog.image import Fit, Image
from hone_adapters.generators.catalog.placing import NoPlace, Placer


class Vetted(NamedTuple):
    checks: list[Check]
    changes: dict[str, str]

    @property
    def blocking(self) -> list[Check]:
        return [check for check in self.checks if check.result != "passed"]


class Vetting:
    def __init__(self, spec: CatalogSpec, context: Context, gateway: Fetching) -> None:
        self._spec, self._gateway, self._image = spec, gateway, Image(spec.installed, context["catalog"])
        self._placer = Placer(Profile.of(context["baseline"]), context["globs"], tree=context["catalog"]["tree"])

    async def vet(self, find: Find, called: str) -> Vetted:
        """Run all three checks, so that nobody installs something only to learn that its licence is refused."""
        if find.obstacle:
            return Vetted([Check("compatibility", "failed", find.obstacle)], {})
        fit = self._image.fit(find)
        try:
            changes = self._placer.place(find, called, self._image.command(find.release) if find.release else [])
            compatible = _compatibility(fit)
        except NoPlace as error:
            changes, compatible = {}, Check("compatibility", "failed", str(error))
        licence = await licences.check(find, self._spec, self._gateway)
        return Vetted(
            [licence, await advisories.check(find, fit.releases, self._spec, self._gateway), compatible], changes
        )


def _compatibility(fit: Fit) -> Check:
    todo = []
    if fit.lacking:
        todo.append(f"Install in the agent's image, and list under catalog.installed: {'; '.join(fit.lacking)}.")
    if fit.variables:
        todo.append(f"Set {', '.join(fit.variables)} in agent.env.")
    if todo:
        return Check("compatibility", "failed", " ".join(todo))
    if fit.unread:
        return Check("compatibility", "unavailable", f"It depends on {fit.unread[0]}. Add it by hand.")
    return Check("compatibility", "passed", "It names nothing beyond the profile and what the run says the image has.")
