"""What one `hone ui` serves, and what it remembers while it runs."""

import secrets
from collections.abc import Awaitable, Callable, Iterable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from hone.api.reports import Compared
from hone.app.client.backend import Backend

T = TypeVar("T")


@dataclass(frozen=True)
class Asked(Generic[T]):
    """An answer that a page can do without. With no value, `why` says what kept it."""

    value: T | None = None
    why: str = ""


@dataclass(frozen=True)
class Site:
    backend: Callable[[], AbstractAsyncContextManager[Backend]]
    place: str
    """The namespace or the folder, in words."""
    with_flags: Callable[[str, Iterable[str]], str]
    """Adds this backend's options to the given commands in a message."""
    expected: tuple[type[Exception], ...]
    explain: Callable[[Exception], str]
    token: str = field(default_factory=secrets.token_urlsafe, repr=False)
    opened: dict[str, list[Compared]] = field(default_factory=dict, repr=False)
    """Held-back tasks by their run's UID, so that turning a page is not another opening."""

    async def ask(self, answer: Awaitable[T]) -> Asked[T]:
        try:
            return Asked(await answer)
        except self.expected as error:
            return Asked(why=self.explain(error))
