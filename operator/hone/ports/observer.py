"""Observer: is told what happens, for metrics. This one ignores it all."""

from hone.api.names import Object
from hone.ports.records import Key


class Observer:
    def saw(self, key: Key, obj: Object | None) -> None:
        """Note an object that a reconciler has just read. It is None if it is gone, or is now another replica's."""

    def reconciled(self, key: Key, seconds: float, error: Exception | None) -> None:
        """Note that one pass of a reconciler has ended."""

    def executed(self, namespace: str, result: str) -> None:
        """Note that an attempt has left its receipt."""

    def called(self, namespace: str, role: str, result: str, tokens: int) -> None:
        """Note that a request to a provider has been settled, for so many tokens."""

    def first_token(self, namespace: str, seconds: float) -> None:
        """Note that a model has begun to write a streamed reply, so long after it was asked."""

    def leads(self, leading: bool) -> None:
        """Note whether this replica reconciles Proposals, Activations and schedules. A lone operator always does."""
