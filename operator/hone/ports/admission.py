"""Admission: since when the policies that check reviews, Activations and backups have been in force."""

from datetime import UTC, datetime

PROPOSALS = ("hone-proposals",)
ACTIVATIONS = ("hone-activations", "hone-reapplying")
JOURNAL = ("hone-journal",)


class Admission:
    """Without a cluster, the records make their own checks, and always have."""

    async def since(self, policies: tuple[str, ...], *, fresh: bool = True) -> datetime | None:
        """From when all of them have been enforced without a break; None if one is not enforced now.

        Unless `fresh`, the answer may be some seconds old.
        """
        return datetime.min.replace(tzinfo=UTC)
