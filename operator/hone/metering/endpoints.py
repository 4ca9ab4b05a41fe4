"""Builds the URL and the headers of a call to a provider."""

import re
from typing import Literal
from urllib.parse import urlsplit

from hone.wire.models import ROUTES, Api

ANTHROPIC_VERSION = "2023-06-01"

_PATHS = {api: path for path, api in ROUTES.items()}
_VERSION = re.compile(r"/v[0-9]+[a-z0-9]*(/|$)")
_OPENAI_HOSTS = (".api.openai.com", ".openai.azure.com", ".cognitiveservices.azure.com")


def url(base_url: str, api: Api) -> str:
    """Return the URL to call. The base may have the version, as OpenAI's client wants, or lack it, as Anthropic's."""
    base = urlsplit(base_url.strip())
    path = base.path.rstrip("/")
    for route in ROUTES:
        path = path.removesuffix(f"/{route}")
    # Some hosts have the version in the middle, as in /v1beta/openai. Anthropic's routes always follow it.
    versioned = path.endswith("/v1") if api == "messages" else _VERSION.search(path) or "/deployments/" in path
    return base._replace(path=f"{path}{'' if versioned else '/v1'}/{_PATHS[api]}", fragment="").geturl()


def headers(api: Api, key: str | None) -> dict[str, str]:
    sent = {"content-type": "application/json"}
    if api == "messages":
        sent["anthropic-version"] = ANTHROPIC_VERSION
    # A key that came from a file often ends in a newline.
    if key := (key or "").strip():
        sent |= {"x-api-key": key} if api == "messages" else {"authorization": f"Bearer {key}"}
    return sent


def openai_hosted(base_url: str) -> bool:
    return f".{urlsplit(base_url.strip()).hostname}".endswith(_OPENAI_HOSTS)


def speaks(base_url: str) -> Literal["openai", "anthropic"]:
    base = urlsplit(base_url.strip())
    named = f".{base.hostname}".endswith(".anthropic.com") or "anthropic" in base.path.split("/")
    return "anthropic" if named else "openai"
