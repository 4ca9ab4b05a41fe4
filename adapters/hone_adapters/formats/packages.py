"""The package or image that a command downloads in order to run it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

Registry = Literal["npm", "pypi", "image"]

_RUNNERS: dict[tuple[str, ...], Registry] = {
    **dict.fromkeys([("npx",), ("bunx",), ("pnpx",), ("npm", "exec"), ("pnpm", "dlx"), ("yarn", "dlx")], "npm"),
    **dict.fromkeys([("uvx",), ("uv", "tool", "run"), ("pipx", "run")], "pypi"),
    **dict.fromkeys([("docker", "run"), ("podman", "run"), ("docker", "container", "run")], "image"),
    ("bun", "x"): "npm",
}
_SHELLS = ("sh", "bash", "zsh", "cmd", "powershell", "pwsh")
_NAMING = {"npm": ("-p", "--package"), "pypi": ("--from", "--spec"), "image": ()}
_VALUED = re.compile(
    r"-[pcif]|--(?:python|registry|cache|prefix|call|directory|project|env-file|constraints?|overrides?|exclude-newer"
    r"|prerelease|pip-args|find-links|with-[a-z]+|refresh-package|(?:default-|extra-)?index(?:-url|-strategy)?)"
)
# Most of docker's options take a value, so it is the others that are listed.
_SWITCH = re.compile(r"-[itdPq]+|-[a-z].+|--(?:rm|init|interactive|tty|detach|privileged|read-only|quiet|publish-all)")
_EXACT = {
    "npm": r"(@?[^@]+)@(v?\d+\.\d+\.\d+(?:[-+][\w.+-]+)?)",
    "pypi": r"([\w.-]+)(?:\[[\w,.-]*\])?(?:===?|@)(v?\d[\w.!+-]*)",
    "image": r"([^@]+)(?:@(sha256:[0-9a-f]{64})|:([a-z-]*\d[\w.-]*))",
}


@dataclass(frozen=True)
class Package:
    registry: Registry
    name: str
    version: str | None
    """The pinned version, or None unless the command names one release, commit or digest."""


def downloaded(command: Sequence[str]) -> list[Package]:
    """Return the packages that the command downloads. It sees through a wrapper such as `cmd /c` or `sh -c`."""
    in_shell = bool(command) and _program(command[0]) in _SHELLS
    split = " ".join(command if in_shell else command[:1]).split()
    words = [word.strip("\"'") for word in split] + ([] if in_shell else list(command[1:]))
    for start, word in enumerate(words):
        for runner, registry in _RUNNERS.items():
            if runner == (_program(word), *words[start + 1 : start + len(runner)]):
                named = _named(registry, iter(words[start + len(runner) :]))
                return [_package(registry, each) for each in named if not each.startswith((".", "/", "$", "file:"))]
    return []


def _program(word: str) -> str:
    return re.split(r"[/\\]", word)[-1].lower().removesuffix(".cmd").removesuffix(".exe")


def _named(registry: Registry, words: Iterator[str]) -> list[str]:
    named: list[str] = []
    extra: list[str] = []
    for word in words:
        option, joined, value = word.partition("=")
        if not word.startswith("-"):
            return (named or [word]) + extra
        if option in ("--no-install", "--no", "--offline"):
            return []
        if option in _NAMING[registry]:
            named.append(value or next(words, ""))
        elif option == "--with":
            extra.append(value or next(words, ""))
        elif not joined and (not _SWITCH.fullmatch(word) if registry == "image" else _VALUED.fullmatch(word)):
            next(words, None)
    return named + extra


def _package(registry: Registry, named: str) -> Package:
    named = named[:500]
    if exact := re.fullmatch(r"(.+)[@#]([0-9a-f]{40})(?:#.*)?", named) or re.fullmatch(_EXACT[registry], named):
        return Package(registry, exact[1], exact[exact.lastindex or 2])
    return Package(registry, named, None)
