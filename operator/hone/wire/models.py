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
"""By their path after /v1/."""

ROOT = "/models"
PREFIX = f"{ROOT}/v1"
POD_HEADER, LEASE_HEADER = "Hone-Pod", "Hone-Lease"
QUEUED_HEADER = "Hone-Queued-Seconds"
"""On every answer of the gateway's own: how long the call waited or was retried, which is not the agent's time."""
PASSED_HEADERS = ("anthropic-version", "anthropic-beta", "openai-beta", "user-agent")
"""Only these reach the provider: some proxies let a header choose where a call goes, and the key would go with it."""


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
