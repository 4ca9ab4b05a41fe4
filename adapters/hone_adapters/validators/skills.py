"""Checks that skills follow the Agent Skills specification, and that the files that they name exist."""

import re
import unicodedata
from collections.abc import Iterator

from hone.profiles.checks import Change, Fault, Widening
from hone_adapters.formats import documents, front_matter, paths, skills, tool_rules
from hone_adapters.formats.nodes import Node
from hone_adapters.formats.text import numbered
from hone_adapters.validators import access, code, fields, handlers
from hone_adapters.validators.fields import NAMES, OBJECT, TEXT, shown
from hone_adapters.validators.references import References, absent, removed

_KINDS = {"license": TEXT, "compatibility": TEXT, "metadata": OBJECT, "allowed-tools": NAMES, "disallowed-tools": NAMES}
_LENGTHS = {"description": skills.DESCRIPTION_LENGTH, "compatibility": skills.COMPATIBILITY_LENGTH}
_ROOT = re.compile(r"(?:\$\{?CLAUDE_SKILL_DIR\}?|\{baseDir\})/")
# The folders that the specification names.
_BUNDLED = re.compile(r"(?:scripts|references|assets)/[\w./-]*\.[A-Za-z]\w{0,7}")
_EXAMPLE = re.compile(r"\b(?:[Ee]xample\b(?![./])|e\.g\.|such as)")
# Claude Code runs these as it loads the skill.
_COMMAND = re.compile(r"(?<!\S)!`([^`\n]++)`|^```!\n([^`]*+)", re.MULTILINE)


def validate(change: Change) -> Iterator[Fault | Widening]:
    references, own = References(change), change.texts()
    for key, text in change.edited.items():
        # An asset may be a template, which is not yet valid in its own language.
        if not re.search(r"--(?:assets|templates)--", key):
            yield from code.syntax(key, text)
    # A file of the skill may be in another surface, as its settings.json would be.
    found = skills.find(change.profile.keys)
    # One skill may send the reader to another's script.
    relative = (paths.path_of(key).removeprefix(each.folder + "/") for each in found for key in each.files)
    bundled = {paths.key_of(path) for path in relative if _BUNDLED.fullmatch(path)}
    for skill in found:
        if skill.key in own:
            yield from fields.or_unreadable(skill.key, _entry(skill, own[skill.key], references))
            yield from _files(skill, change, references, bundled)
    for skill in skills.find(change.base.keys):
        if skill.key in change.removed and (left := [key for key in skill.files if key in change.profile.data]):
            yield Fault(left[0], 1, "The change removes its skill's SKILL.md.", "Remove the skill's other files too.")
    yield from (each for each in access.widened(change, _access) if each.key not in change.removed)


def _entry(skill: skills.Skill, text: str, references: References) -> Iterator[Fault]:
    key, head = skill.key, front_matter.read(text).fields
    yield from fields.front_matter(key, head, _KINDS)
    yield from _name(skill, head.at("name"))
    for name, most in _LENGTHS.items():
        if (length := len(head.at(name).text.strip())) > most:
            yield Fault(key, head.at(name).line, f"The {name} is over {most:,} characters.", f"Cut {length - most:,}.")
    yield from handlers.faults(key, head.at("hooks"), references)
    for rule in tool_rules.listed(head.at("allowed-tools")):
        yield from references.server_faults(key, rule.line, tool_rules.server_of(rule.text) or "")


def _name(skill: skills.Skill, node: Node) -> Iterator[Fault]:
    name = unicodedata.normalize("NFKC", node.text.strip())
    if name and not skills.is_name(name):
        remedy = f"Use up to {skills.NAME_LENGTH} lower-case letters and digits, with single hyphens between them."
        yield Fault(skill.key, node.line, f"{shown(name)} cannot be a skill's name.", remedy)
    elif name and skill.name and name != skill.name:
        cause = f"The name {shown(name)} is not that of its folder, {shown(skill.name)}."
        yield Fault(skill.key, node.line, cause, "Make them the same.")


def _files(skill: skills.Skill, change: Change, references: References, bundled: set[str]) -> Iterator[Fault]:
    for key in skill.files:
        text = change.profile.data.get(key, "")
        if key != skill.key and not (change.removed and documents.ends(key, (".md", ".sh", ".py"))):
            continue
        needed = set(_needed(text)) if key == skill.key else set()
        named = {(number, _ROOT.sub("", word)) for number, line in numbered(text) for word in paths.words(line)}
        reported = set()
        for number, path in sorted(needed | {each for each in named if "." in each[1].strip(".")}):
            # Prose names a file from the skill's folder, from its own, or from the project's.
            targets = [paths.resolve(folder, path) for folder in (skill.folder, paths.folder_of(key), "")]
            if targets[0] in reported or not references.present.isdisjoint(targets):
                continue
            if any(map(references.is_removed, targets)):
                reported.add(targets[0])
                yield removed(key, number, shown(path))
            elif (number, path) in needed and paths.key_of(path) not in bundled:
                reported.add(targets[0])
                fault = absent(key, number, path, targets[0])
                hint = " If it is in the workspace, start it with ./" if _BUNDLED.fullmatch(path) else ""
                yield fault._replace(remedy=fault.remedy + hint)


def _needed(text: str) -> Iterator[tuple[int, str]]:
    """The paths that can only be the skill's own. Others may be in the workspace."""
    for number, path in paths.links(text):
        if not path.startswith("..") and re.search(r"[./]", path):
            yield number, path
    for number, line in numbered(text):
        for word in () if _EXAMPLE.search(line) else paths.words(line):
            path = _ROOT.sub("", word)
            if _BUNDLED.fullmatch(path) or (path != word and re.fullmatch(r"\w[\w./-]*\.\w+", path)):
                yield number, path


def _access(key: str, text: str) -> Iterator[access.Access]:
    name = paths.file_name(key).lower()
    # A skill may also be one file, straight under the folder of skills.
    if name == "skill.md" or (name.endswith(".md") and paths.folder_of(key).endswith("skills")):
        page = front_matter.read(text)
        for field, limit in (("allowed-tools", False), ("disallowed-tools", True)):
            yield from (access.rule(field, rule, limit=limit) for rule in tool_rules.listed(page.fields.at(field)))
        yield from handlers.granted(page.fields.at("hooks"))
        line, counted = page.body_line, 0
        for command in _COMMAND.finditer(page.body):
            line, counted = line + page.body.count("\n", counted, command.start()), command.start()
            what = f"the command {shown(command[1] or command[2] or '', 200)}, run as the skill loads"
            yield access.Access(what, line, detail=access.digest(command[0]))
