"""Clock: the operator's time, which tests replace."""

import time
from datetime import UTC, datetime


def epoch(time: str) -> float:
    """Read a timestamp as seconds since 1970."""
    return datetime.fromisoformat(time).timestamp()


def from_epoch(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def timestamp(time: datetime) -> str:
    """Write a time in UTC as Kubernetes does."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ")


def precise_timestamp(time: datetime) -> str:
    """Write a time in UTC to the microsecond, at a fixed width, so that timestamps sort in the order of time."""
    return time.strftime("%Y-%m-%dT%H:%M:%S.%fZ")


class Clock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    def monotonic(self) -> float:
        return time.monotonic()

    def timestamp(self) -> str:
        return timestamp(self.now())

    def precise_timestamp(self) -> str:
        return precise_timestamp(self.now())

    def since(self, timestamp: str) -> float:
        return (self.now() - datetime.fromisoformat(timestamp)).total_seconds()
