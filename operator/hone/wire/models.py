"""The model routes that the gateway and the driver offer."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Literal, NamedTuple

from typing_extensions import TypedDict

Api = Literal["chat", "responses", "messages", "embeddings"]

ROOT = "/models"
PREFIX = f"{ROOT}/v1"
POD_HEADER, LEASE_HEADER = "Hone-Pod", "Hone-Lease"
QUEUED_HEADER = "Hone-Queued-Seconds"
"""The gateway's header for how long a call waited or was retried, which does not count as the agent's time."""
_OF_THE_CONNECTION = frozenset(
    {"host", "connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect", "proxy-connection"}
    | {"content-length", "content-encoding", "accept-encoding", "date", "server", "alt-svc", "cookie", "set-cookie"}
    | {name.lower() for name in (POD_HEADER, LEASE_HEADER, QUEUED_HEADER)}
)


class Piece(NamedTuple):
    """A provider's answer on its way to the caller, or the next part of one that is a stream."""

    status: int
    headers: Mapping[str, str]
    body: bytes
    queued: float
    """How long the call waited, or was retried, before the try that gave this answer."""
    broken: bool = False
    """Whether the stream ends here without being whole."""
    lost: bool = False
    """Whether the call failed on its way to or from the gateway, which so has no record of that."""


PassOn = Callable[[Piece], Awaitable[None]]


class Message(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


class ModelCall(TypedDict):
    """One model call as plain text, cut if it is long."""

    prompt: str
    reply: str


def end_to_end(headers: Mapping[str, str]) -> dict[str, str]:
    """Return a message's headers in lower case, without those that concern only the connection that it came on."""
    kept: dict[str, str] = {}
    for spelled, value in headers.items():
        if (name := spelled.lower()) not in _OF_THE_CONNECTION and value.isprintable():
            kept[name] = f"{kept[name]}, {value}" if name in kept else value
    return kept


def environment(origin: str, key: str, *, azure: bool = False) -> dict[str, str]:
    """What points the official clients, and most libraries built on them, at Hone."""
    return {
        "OPENAI_BASE_URL": f"{origin}/v1",
        "OPENAI_API_BASE": f"{origin}/v1",
        "OPENAI_API_KEY": key,
        "ANTHROPIC_BASE_URL": origin,
        "ANTHROPIC_API_KEY": key,
        # Only where it is needed, since some programs choose Azure whenever they find its variables.
        **({"AZURE_OPENAI_ENDPOINT": origin, "AZURE_OPENAI_API_KEY": key} if azure else {}),
    }
