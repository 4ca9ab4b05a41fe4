"""Refuses a key that a generator's options name, if it cannot change."""

from collections.abc import Mapping

from hone.api.errors import InvalidSpec, found, quote
from hone.profiles.profile import Profile


def require_changeable(key: str, baseline: Profile, surfaces: Mapping[str, str], where: str) -> None:
    if key not in baseline.data:
        raise InvalidSpec(f"{where}: the profile has no text key {quote(key)}. {found(key, sorted(baseline.data))}")
    if key not in surfaces:
        raise InvalidSpec(
            f"{where}: {quote(key)} is in no surface, so it cannot change. To allow it, name it in target.surfaces."
        )
