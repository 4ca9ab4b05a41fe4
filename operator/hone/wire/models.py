"""The model routes that the gateway and the driver offer."""

from typing import Literal

from typing_extensions import TypedDict

Api = Literal["chat", "responses", "messages", "embeddings"]

ROUTES: dict[str, Api] = {
    "chat/completions": "chat",
    "responses": "responses",
    "messages": "messages",
    "embeddings": "embeddings",
}
"""The API of each route, by its path after /v1/."""

ROOT = "/models"
PREFIX = f"{ROOT}/v1"
POD_HEADER, LEASE_HEADER = "Hone-Pod", "Hone-Lease"
QUEUED_HEADER = "Hone-Queued-Seconds"
"""The gateway's header for how long a call waited or was retried, which does not count as the agent's time."""
PASSED_HEADERS = ("anthropic-version", "anthropic-beta", "openai-beta", "user-agent")
"""The only headers that reach the provider: with some proxies, another could redirect a call, and the key with it."""


class Message(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


class Transcript(TypedDict):
    """One model call as plain text, cut if it is long."""

    prompt: str
    reply: str


def environment(origin: str, key: str) -> dict[str, str]:
    """What points the official clients, and most libraries built on them, at Hone."""
    return {
        "OPENAI_BASE_URL": f"{origin}/v1",
        "OPENAI_API_BASE": f"{origin}/v1",
        "OPENAI_API_KEY": key,
        "ANTHROPIC_BASE_URL": origin,
        "ANTHROPIC_API_KEY": key,
    }
