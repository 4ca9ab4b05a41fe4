"""Admission: since when the policies that check reviews, Activations and backups have been in force."""

from datetime import UTC, datetime

PROPOSALS = ("hone-proposals",)
ACTIVATIONS = ("hone-activations", "hone-reapplying")
JOURNAL = ("hone-journal",)


class Admission:
    """The default, for use without a cluster, where the records have always made these checks themselves."""

    async def since(self, policies: tuple[str, ...], *, fresh: bool = True) -> datetime | None:
        """Return since when all the policies have been enforced without a break, or None if one is not enforced now.

        Unless `fresh`, the answer may be some seconds old.
        """
        return datetime.min.replace(tzinfo=UTC)
