"""Allows what the permission settings refused, and no more."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial
from urllib.parse import urlsplit

from hone.api.masking import MASK
from hone.wire.generator import Finding
from hone_adapters.formats import documents, in_place, settings, tool_rules
from hone_adapters.formats.nodes import Node
from hone_adapters.generators.profile_edit.remedy import Ground, Remedy
from hone_adapters.generators.support.sequences import shared_start

_SHELLS = ("Bash", "PowerShell")
# Rules for paths exist only under these two names.
_FILE_TOOLS = {"Read": "Read", **dict.fromkeys(("Edit", "MultiEdit", "Write", "NotebookEdit"), "Edit")}
# The bare name of one of these would allow every command, file or subagent.
_UNBOUNDED = re.compile(r"(?!mcp__).*(?:shell|exec|bash|stdin|patch)|(?:Glob|Grep|Agent|Task|Monitor)$", re.IGNORECASE)
_PIECE = re.compile(r"""(?>(?:'[^']*+'|"(?>(?:[^"\\]|\\.)*)"|\\.|[<>]&|&>|[^'"\\;&|])+)""")
# What follows one of these words is itself a command.
_RUNNERS = frozenset(("sudo", "env", "xargs", "timeout", "nice", "nohup", "ssh", "run", "exec", "eval", "x", "dlx"))
_VARIANTS = 3
_LIMITS: tuple[settings.RuleList, ...] = ("ask", "deny")


def remedies(finding: Finding, ground: Ground) -> Iterator[Remedy]:
    held = {key: documents.read_or_empty(key, text) for key, text in ground.readable("profile").items()}
    if not (keys := [key for key in ground.changeable("profile") if _takes_rules(key, held[key])]):
        return
    key = min(keys, key=lambda each: (not held[each].has("permissions"), "local" in each))
    allowed = [rule.text for each in held.values() for rule in settings.rules(each, "allow")]
    # Someone chose these, and they outrank any allow rule.
    limits = [rule.text for each in held.values() for kind in _LIMITS for rule in settings.rules(each, kind)]
    needs: list[list[str]] = []
    for call in finding.get("calls", []):
        rules = _rules(finding["subject"], call["target"])
        if not any(_covers(limit, rule) for limit in limits for rule in rules):
            needs.append([rule for rule in rules if not any(_covers(each, rule) for each in allowed)])
    lone = list(dict.fromkeys(rules[0] for rules in needs if len(rules) == 1))
    for rules in filter(None, needs):
        variants = [each for each in lone if each.split()[:2] == rules[0].split()[:2]] if len(rules) == 1 else []
        wildcard = _wildcard(variants)
        yield _allowing(key, variants, _allowing(key, [wildcard])) if wildcard else _allowing(key, rules)


def _takes_rules(key: str, document: Node) -> bool:
    if not documents.ends(key, in_place.EDITABLE) or not isinstance(document.value, dict):
        return False
    return isinstance(document.at("permissions").value, dict) if document.has("permissions") else "settings" in key


def _rules(tool: str, target: str) -> list[str]:
    """Return the rules that allow this call alone, or no rules if they would read a part of it as a pattern."""
    if MASK in target or not re.fullmatch(r"[\w.:-]+", tool):
        return []
    if tool in _SHELLS:
        return [f"{tool}({command})" for command in _commands(target)]
    if tool in _FILE_TOOLS:
        # One leading slash would mean the project's root.
        path = "/" + target if target.startswith("/") else "./" + target.removeprefix("./")
        return [f"{_FILE_TOOLS[tool]}({path})"] if target and not re.search(r"[*?\[\]\\\n]", target) else []
    if tool == "WebFetch":
        return [f"WebFetch(domain:{host})"] if (host := _host(target)) else []
    if tool == "Skill":
        return [f"Skill({target})"] if re.fullmatch(r"[\w.:-]+", target) else []
    return [] if _UNBOUNDED.match(tool) else [tool]


def _host(url: str) -> str | None:
    try:
        host = urlsplit(url).hostname
    except ValueError:
        return None
    return host if host and re.fullmatch(r"[\w.-]+", host) else None


def _commands(line: str) -> list[str]:
    """Split a shell line into its commands, each of which needs a rule. An unsafe line gives none."""
    if re.search(r"[*`\n]|[$<>]\(", line) or _PIECE.sub("", line).strip(";&|"):
        return []
    return list(dict.fromkeys(filter(None, map(str.strip, _PIECE.findall(line)))))


def _covers(rule: str, exact: str) -> bool:
    tool, _, pattern = rule.removesuffix(")").partition("(")
    called, _, target = exact.removesuffix(")").partition("(")
    if not (_matches(tool, called) or tool == f"mcp__{tool_rules.server_of(called)}"):
        return False
    pattern = re.sub(r":\*$", " *", pattern).removeprefix("./")
    return not pattern or any(
        _matches(each, target.removeprefix("./")) for each in (pattern, pattern.removesuffix(" *"))
    )


def _matches(pattern: str, text: str) -> bool:
    return fnmatchcase(text, re.sub(r"[?\[]", r"[\g<0>]", pattern))


def _wildcard(rules: Sequence[str]) -> str | None:
    """Return one wildcard rule for commands that differ only after a program and its subcommand or script."""
    if len(rules) < _VARIANTS or (tool := tool_rules.tool_of(rules[0])) not in _SHELLS:
        return None
    shared = shared_start([rule[len(tool) + 1 : -1].split() for rule in rules])
    if len(shared) < 2 or not re.fullmatch(r"\w[\w./:-]*", shared[1]) or shared[-1].startswith("-"):
        return None
    return None if {shared[0], shared[-1]} & _RUNNERS else f"{tool}({' '.join(shared)} *)"


def _allowing(key: str, rules: Sequence[str], wider: Remedy | None = None) -> Remedy:
    return Remedy(f"In {key}, it allows {', '.join(rules)}.", {key: partial(_allowed, key, rules)}, wider)


def _allowed(key: str, rules: Sequence[str], text: str) -> str:
    for rule in rules:
        listed = documents.read(key, text).at("permissions", "allow")
        if not isinstance(listed.value, list):
            text = in_place.put(key, text, ["permissions", "allow"], [rule])
        elif rule not in listed.value:
            text = in_place.put(key, text, ["permissions", "allow", len(listed.value)], rule)
    return text
