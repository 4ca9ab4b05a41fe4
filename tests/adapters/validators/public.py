"""Other people's files as profiles. Run as a module, it prints the figures of docs/measurements/public-files.md.

HONE_PUBLIC_FILES names a folder that holds one checkout of each repository.
"""

import os
import re
import sys
from collections import Counter
from pathlib import Path

from hone.api.agent import ProfileMount
from hone.api.run import Gates
from hone.profiles.checks import Policy, static_gates
from hone.profiles.content import violation
from hone.profiles.profile import Profile
from hone.profiles.surfaces import Surfaces
from hone.wire import limits
from tests.adapters.validators.gates import validators

FOLDER = os.environ.get("HONE_PUBLIC_FILES")
# The surface, the paths of its files, and the key that each is given.
KINDS = [
    ("skills", r"/SKILL\.md$", "skills--{folder}--SKILL.md"),
    ("prompt", r"/(CLAUDE|AGENTS)\.md$", "{name}"),
    ("prompt", r"/patterns/[^/]+/system\.md$|system-prompts.*\.txt$", "prompt.md"),
    (
        "subagents",
        r"/(\.claude|plugins/[^/]+)/agents/(?!README)[^/.]+\.md$|/categories/.*/(?!README)[^/]+\.md$",
        "agents--{name}",
    ),
    ("tools", r"/__toolsnaps__/|system-prompts.*[Tt]ools[^/]*\.json$", "tools.json"),
    ("mcp", r"/\.mcp\.json$", ".mcp.json"),
    ("hooks", r"(?<!\.cursor)/hooks/hooks\.json$", "hooks--hooks.json"),
    (
        "profile",
        r"/\.claude/settings(\.local)?\.json$|/(examples|components)/settings/.*\.json$",
        ".claude--settings.json",
    ),
    ("memory", r"\.jsonl$", "memory.jsonl"),
    ("knowledge", r"/Clippings/.*\.md$", "knowledge--page.md"),
    ("code", r"\.(py|toml|ya?ml|json)$", "src--{folder}--{name}"),
]


def read(path):
    try:
        return path.read_bytes().decode() if path.stat().st_size < limits.PROFILE_BYTES else None
    except UnicodeDecodeError:
        return None


def files():
    """The surface, path, key and text of each."""
    for path in sorted(Path(FOLDER).rglob("*")):
        for surface, pattern, key in KINDS:
            if re.search(pattern, str(path)) and path.is_file() and (text := read(path)) is not None:
                yield surface, path, key.format(folder=path.parent.name, name=path.name), text
                break


def beside(surface, path, key):
    """The files that it may name. Only their presence counts, so they are given as empty binary keys."""
    if surface in ("skills", "knowledge"):
        root, start = path.parent, key.rpartition("--")[0] + "--"
    elif surface == "profile" and path.parent.name == ".claude":
        root, start = path.parent, ".claude--"
    elif surface in ("hooks", "mcp"):
        root, start = path.parents[surface == "hooks"], ""
    else:
        return {}
    keys = (start + "--".join(each.relative_to(root).parts) for each in root.rglob("*") if each.is_file())
    return {each: "" for each in keys if each != key}


def static(surface, before, after):
    surfaces = Surfaces({"code": ["*"]}) if surface == "code" else Surfaces()
    return static_gates(before, after, Policy(surfaces, Gates(), ProfileMount(), validators()))[0]


def as_new(surface, path, key, text):
    others = beside(surface, path, key)
    return static(surface, Profile({}, others), Profile({key: text}, others))


def as_baseline(surface, path, key, text):
    """A line is added, which changes no meaning."""
    others = beside(surface, path, key)
    return static(surface, Profile({key: text}, others), Profile({key: text + "\n"}, others))


def main():
    counts, sources = Counter(), {}
    for each in files():
        surface, path, _, text = each
        verdicts = {"new": as_new(*each), "baseline": as_baseline(*each)}
        refusals = {how: gate.message for how, gate in verdicts.items() if gate.result != "passed"}
        if surface in ("prompt", "skills", "subagents") and (what := violation(text.removeprefix("\ufeff"))):
            refusals["content"] = what
        counts.update([(surface, "files"), *((surface, how) for how in refusals)])
        sources.setdefault(surface, Counter())[path.relative_to(FOLDER).parts[0]] += 1
        for how, message in refusals.items():
            print(surface, how, path.relative_to(FOLDER), message.partition("\n")[0], sep="\t", file=sys.stderr)
    for surface, repositories in sources.items():
        refused = {how: counts[surface, how] for how in ("new", "baseline", "content")}
        print(f"{surface}: {counts[surface, 'files']} files; refused: {refused}; from {dict(repositories)}")


if __name__ == "__main__":
    main()
