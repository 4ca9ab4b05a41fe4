"""Says why a key cannot change."""

import contextlib
from collections.abc import Iterator, Mapping

from hone.api.errors import InvalidSpec, found, quote
from hone.ports.adapters import GeneratorFailed
from hone.profiles.profile import Profile
from hone_adapters.formats.nodes import Unreadable


@contextlib.contextmanager
def editing(key: str) -> Iterator[None]:
    """End the generator with the key and line, if an edit in place is refused."""
    try:
        yield
    except Unreadable as error:
        raise GeneratorFailed(f"{key} {error}") from None


def require_changeable(key: str, baseline: Profile, surfaces: Mapping[str, str], where: str) -> None:
    if key not in baseline.data:
        raise InvalidSpec(f"{where}: the profile has no text key {quote(key)}. {found(key, sorted(baseline.data))}")
    if key not in surfaces:
        raise InvalidSpec(
            f"{where}: {quote(key)} is in no surface, so it cannot change. To allow it, name it in target.surfaces."
        )
