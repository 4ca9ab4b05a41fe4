"""Reads how a configuration starts an MCP server."""

import re
from collections.abc import Collection

from hone.api.errors import quote
from hone_adapters.formats import mcp, packages
from hone_adapters.generators.catalog.finds import Launch, Release, Unavailable

ROOT = "${CLAUDE_PLUGIN_ROOT}"
REMOTE = "It is a remote server, so it runs from neither the profile nor the image, and cannot be pinned."


def read(server: mcp.Server, files: Collection[str]) -> Launch:
    """Read how a server starts, given its plug-in's `files`. Raises Unavailable if no profile could take it."""
    if not server.command:
        raise Unavailable(REMOTE if server.url else "It has no command.")
    env = {name: each.text for name, each in server.node.at("env").members().items()}
    words = [word.replace("$CLAUDE_PLUGIN_ROOT", ROOT) for word in server.command]
    if not (downloads := packages.downloaded(words)):
        program, *args = (
            f"{ROOT}/{word.removeprefix('./')}" if word.removeprefix("./") in files else word for word in words
        )
        return Launch({"command": program, "args": args, "env": env})
    package = downloads[0]
    if package.registry == "image":
        raise Unavailable(f"It runs the image {quote(package.name)}, and a sandbox cannot start containers.")
    if package.version is None or not is_version(package.version):
        raise Unavailable(f"It downloads {quote(package.name)} with no version, so it cannot be pinned.")
    at = next((n for n, word in enumerate(words) if re.match(re.escape(package.name) + r"[@=\[]", word)), None)
    if len(downloads) > 1 or at is None or words[at - 1] in ("-p", "--package", "--from", "--spec"):
        raise Unavailable(f"It starts {quote(package.name)} in a way that Hone cannot turn into an installed command.")
    return Launch({"args": words[at + 1 :], "env": env}, Release(package.registry, package.name, package.version))


def is_version(text: str) -> bool:
    """Whether the text names one release, and not a range, tag or commit."""
    return bool(re.fullmatch(r"\d[\w.!+-]{0,100}", text)) and not re.search(r"\.[xX](?:\.|$)|^[0-9a-f]{40}$", text)
