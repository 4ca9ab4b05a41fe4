"""`hone live`: shows the live measurement of each change."""

from hone.api import names
from hone.cli import views
from hone.cli.options import Options


async def live(options: Options) -> None:
    """Show what each change does in production or its canary. With --local this looks afresh, and may revert."""
    async with options.backend() as backend:
        async with backend.deciding():
            pass
        found = await backend.records.find(names.ACTIVATION, backend.namespace)
    measured = [each for each in found if each["status"].keys() & {"live", "canary"}]
    if not measured:
        options.note("No Activation is measured live. To have one measured, give its run spec.live.")
    options.say("\n\n".join(views.outcome(each, options) for each in measured), {"items": measured})
