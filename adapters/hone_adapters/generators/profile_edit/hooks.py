"""Mends the path in a hook that failed, or takes the hook out; and narrows one that blocked calls."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import regex

from hone.api.errors import quote
from hone.wire.generator import Finding
from hone_adapters.formats import documents, hooks, in_place, paths
from hone_adapters.generators.profile_edit.remedy import Ground, Remedy, nearest

_ROOT = re.compile(r"\$\{?\w+\}?/|/profile/|\./|")
_MATCH_SECONDS = 0.1


class _Placed(NamedTuple):
    key: str
    event: str
    matcher: str
    handler: dict[str, Any]

    @property
    def command(self) -> str:
        return str(self.handler.get("command") or "")

    def __str__(self) -> str:
        return f"the {self.event} hook {quote(self.command or self.handler.get('type'), 120)}"


def for_error(finding: Finding, ground: Ground) -> Iterator[Remedy]:
    event, _, matched = finding["subject"].partition(":")
    commands = [call["target"] for call in finding.get("calls", []) if call["target"]]
    for hook in _blamed(ground, (event,), matched, finding["examples"], commands):
        removal = Remedy(f"In {hook.key}, it takes out {hook}.", {hook.key: partial(_removed, hook)})
        yield _mending(hook, ground) or removal


def for_block(finding: Finding, ground: Ground) -> Iterator[Remedy]:
    tool = finding["subject"]
    for hook in _blamed(ground, ("PreToolUse", "PostToolUse"), tool, finding["examples"], []):
        # Python exits with 2 when its script is missing, and that status blocks the call.
        if mending := _mending(hook, ground):
            yield mending
        elif _without(hook.matcher, tool):
            what = f"In {hook.key}, {hook} no longer matches {tool}."
            yield Remedy(what, {hook.key: partial(_narrowed, hook, tool)})


def _blamed(
    ground: Ground, events: tuple[str, ...], matched: str, messages: list[str], commands: list[str]
) -> list[_Placed]:
    """Return the hooks that the evidence names or, if it names none, the only one that could have run."""
    ran = [
        _Placed(key, hook.event, hook.matcher, hook.handler.value)
        for key, text in ground.changeable("hooks", "profile").items()
        if documents.ends(key, in_place.EDITABLE)
        for hook in hooks.read(hooks.table(documents.read_or_empty(key, text)))
        if hook.event in events and isinstance(hook.handler.value, dict) and _matches(hook.matcher, matched)
    ]
    commands = commands or [quoted[1] for text in messages if (quoted := re.search(r"hook error: \[(.+?)\]:", text))]
    said = {word.rpartition("/")[2] for text in commands or messages for word in paths.words(text)}
    exact = [hook for hook in ran if hook.command in commands]
    named = [hook for hook in ran if said & {word.rpartition("/")[2] for word in _scripts(hook.command)}]
    # A command that is recorded and is not here belongs to a hook outside the profile.
    return exact or named or (ran if len(ran) == 1 and not commands else [])


def _matches(matcher: str, name: str) -> bool:
    if matcher in ("", "*") or not name:
        return True
    if names := hooks.named(matcher):
        return name in names
    try:
        return bool(regex.search(matcher, name, timeout=_MATCH_SECONDS))
    except (regex.error, TimeoutError):
        return False


def _without(matcher: str, tool: str) -> str:
    """Return the matcher without the tool, or "" if nothing would be left, since a hook that works is not removed."""
    if names := hooks.named(matcher):
        return "|".join(name for name in names if name and name != tool)
    if matcher.strip("^$()") == tool:
        return ""
    return f"^(?!{re.escape(tool)}$)" + ("" if matcher in ("", "*", ".*") else f".*(?:{matcher})")


def _scripts(command: str) -> list[str]:
    return [word for word in paths.words(re.sub("[\"']", "", command)) if re.search(r"/\w|\w\.\w", word)]


def _mending(hook: _Placed, ground: Ground) -> Remedy | None:
    for word in _scripts(hook.command):
        path = _ROOT.sub("", word, 1)
        if not path.startswith(("/", "~", "$")) and path in hook.command and (meant := _meant(path, hook.key, ground)):
            what = f"In {hook.key}, {hook} runs {meant} in place of {path}, which the profile lacks."
            return Remedy(what, {hook.key: partial(_with_command, hook, hook.command.replace(path, meant))})
    return None


def _meant(path: str, key: str, ground: Ground) -> str | None:
    """Return the file that a wrong path most likely means. A plug-in's paths start at the folder above its hooks."""
    plugin = paths.folder_of(key).rpartition("/")[0]
    spell = str if "--" in path else paths.path_of
    known = {spell(each) for each in ground.profile.keys if each != key}
    known |= {each.removeprefix(plugin + "/") for each in known} if plugin and path.startswith("hooks/") else set()
    if path in known:
        return None
    # A long folder in common would make any two files alike, so the names are compared alone.
    names = {_file(each) for each in known}
    stems = [each for each in names if each.rpartition(".")[0] == _file(path).rpartition(".")[0] != ""]
    name = nearest(_file(path), names) or (stems[0] if len(stems) == 1 else None)
    found = [each for each in known if _file(each) == name]
    return found[0] if len(found) == 1 else nearest(path, found)


def _file(path: str) -> str:
    return paths.file_name(paths.key_of(path))


def _group(hook: _Placed, text: str) -> tuple[list[str | int], dict[str, Any], int] | None:
    """Find the hook's group: its path, its value and the hook's index. Another remedy may have changed its matcher."""
    document = documents.read(hook.key, text)
    start: list[str | int] = ["hooks", hook.event] if document.has("hooks") else [hook.event]
    groups = [
        ([*start, number], group.value, handlers.index(hook.handler))
        for number, group in enumerate(document.at(*start).elements())
        if hook.handler in (handlers := [each.value for each in group.at("hooks").elements()])
    ]
    return min(groups, key=lambda each: each[1].get("matcher", "") != hook.matcher, default=None)


def _with_command(hook: _Placed, command: str, text: str) -> str:
    if not (found := _group(hook, text)):
        return text
    path, _, index = found
    return in_place.put(hook.key, text, [*path, "hooks", index, "command"], command)


def _removed(hook: _Placed, text: str) -> str:
    if not (found := _group(hook, text)):
        return text
    path, group, index = found
    return in_place.drop(hook.key, text, path if len(group["hooks"]) == 1 else [*path, "hooks", index])


def _narrowed(hook: _Placed, tool: str, text: str) -> str:
    found = _group(hook, text)
    if not found or not (matcher := _without(str(found[1].get("matcher") or ""), tool)):
        return text
    path, group, _ = found
    if len(group["hooks"]) == 1:
        return in_place.put(hook.key, text, [*path, "matcher"], matcher)
    # The others of its group keep their reach.
    end = len(documents.read(hook.key, text).at(*path[:-1]).value)
    alone = group | {"matcher": matcher, "hooks": [hook.handler]}
    return in_place.put(hook.key, _removed(hook, text), [*path[:-1], end], alone)
