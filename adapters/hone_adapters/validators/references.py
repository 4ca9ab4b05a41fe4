"""Checks that the files and servers that one key names exist in the profile."""

import re
from collections.abc import Iterator
from functools import cached_property

from hone.profiles.checks import Change, Fault
from hone.profiles.profile import Profile
from hone_adapters.formats import mcp, paths, tool_rules
from hone_adapters.validators.fields import shown

_ROOTED = re.compile(r"(?:\$\{?(\w+)(?::-[^}]*)?\}?|~)/(.+)")
_HOOK_FOLDERS = (".claude--hooks--", "hooks--")
_SCRIPTS = (".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".ps1")


class References:
    """Finds references to files and servers that the profile lacks.

    A command may also name files of the workspace or the image, which cannot be seen from here. So a file is missing
    only if the change removes it, or if its place shows that it belongs to the profile.
    """

    def __init__(self, change: Change) -> None:
        self._change = change
        self.present, self._before = _with_folders(change.profile), _with_folders(change.base)

    def is_removed(self, key: str) -> bool:
        return key in self._before and key not in self.present

    @cached_property
    def servers(self) -> set[str]:
        return mcp.prefixes(self._change.texts("mcp"))

    @cached_property
    def removed_servers(self) -> set[str]:
        return mcp.prefixes(self._change.texts("mcp", self._change.base)) - self.servers

    def server_faults(self, key: str, line: int, name: str) -> Iterator[Fault]:
        if tool_rules.server_prefix(name) in self.removed_servers:
            yield removed(key, line, f"the MCP server {shown(name)}")

    def command_faults(self, key: str, line: int, command: str) -> Iterator[Fault]:
        for word in dict.fromkeys(paths.words(re.sub("[\"']", "", command))):
            rooted = _ROOTED.fullmatch(word)
            variable, path = (rooted[1], rooted[2]) if rooted else (None, word)
            if path.startswith(mount := self._change.mount_path.rstrip("/") + "/"):
                variable, path = "HONE_PROFILE", path.removeprefix(mount)
            if not re.fullmatch(r"[\w.][\w./-]*", path):
                continue
            own = paths.folder_of(key)
            # A plug-in's root is the folder above its hooks; a skill's commands start from the skill.
            targets = [paths.resolve(folder, path) for folder in ("", own, own.rpartition("/")[0])]
            if self.present.isdisjoint(targets):
                if ("/" in word or "." in word) and any(map(self.is_removed, targets)):
                    yield removed(key, line, shown(path))
                elif variable == "HONE_PROFILE" or (
                    path.endswith(_SCRIPTS)
                    and not word.startswith(("~", "$HOME", "${HOME"))
                    and (variable == "CLAUDE_PLUGIN_ROOT" or targets[0].startswith(_HOOK_FOLDERS))
                ):
                    yield absent(key, line, path, targets[0])


def removed(key: str, line: int, what: str) -> Fault:
    return Fault(key, line, f"It names {what}, which the change removes.", "Keep that, or take out the mention.")


def absent(key: str, line: int, path: str, target: str) -> Fault:
    remedy = f"Add the key {shown(target, 253)}, or take out the mention."
    return Fault(key, line, f"It names {shown(path)}, which the profile lacks.", remedy)


def _with_folders(profile: Profile) -> set[str]:
    split = [key.split("--") for key in profile.keys]
    return {".", *("--".join(parts[:end]) for parts in split for end in range(1, len(parts) + 1))}
