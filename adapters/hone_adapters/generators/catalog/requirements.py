"""What a find needs in order to run, as far as its files say."""

import ast
import posixpath
import re
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

from packaging.requirements import InvalidRequirement, Requirement

from hone.api.errors import quote
from hone_adapters.formats import documents
from hone_adapters.generators.catalog import launches
from hone_adapters.generators.catalog.finds import Files, Find, Release

_INTERPRETERS = {".py": "python3", ".sh": "sh", ".js": "node", ".mjs": "node", ".cjs": "node", ".rb": "ruby"}
_SHEBANG = re.compile(r"#! ?(?:\S*/env +(?:-S +)?)?(\S+)")
_INLINE = re.compile(r"^# /// script\r?\n((?:#.*\n)+?)# ///", re.MULTILINE)
_VARIABLE = re.compile(r"\$\{([^}:]+)\}")
_GIVEN = ("CLAUDE_PLUGIN_ROOT", "HONE_PROFILE", "HOME", "PATH")


@dataclass
class Requirements:
    commands: set[str] = field(default_factory=set)
    packages: list[Release] = field(default_factory=list)
    """Each has as its version a specifier of PEP 440, or npm's version or range."""
    modules: set[str] = field(default_factory=set)
    variables: set[str] = field(default_factory=set)
    unread: list[str] = field(default_factory=list)
    """What names a dependency in a way that cannot be checked."""


def of(find: Find) -> Requirements:
    needed = Requirements()
    for path, text in find.files.items():
        _declared(path, text or "", needed)
        if not find.launch and (interpreter := _interpreter(path, text or "")):
            needed.commands.add(interpreter)
    needed.modules = set(_imported(find.files))
    if find.launch:
        needed.variables = set(_VARIABLE.findall(str(find.launch.entry))).difference(_GIVEN)
        program = str(find.launch.entry.get("command", ""))
        if program.startswith(launches.ROOT):
            shebang = _SHEBANG.match(find.files.get(program.removeprefix(launches.ROOT + "/")) or "")
            needed.unread += [] if shebang else [f"its program {quote(program)}, which is not a script with #!"]
            program = shebang[1] if shebang else ""
        needed.commands.update(filter(None, [program]))
    return needed


def _interpreter(path: str, text: str) -> str | None:
    if re.match(r"(?:assets|templates|references|examples)/", path):
        return None
    shebang = _SHEBANG.match(text)
    return posixpath.basename(shebang[1]) if shebang else _INTERPRETERS.get(posixpath.splitext(path)[1])


def _declared(path: str, text: str, needed: Requirements) -> None:
    name, lines = posixpath.basename(path), []
    if name == "package.json":
        for package, version in documents.read_or_empty(name, text).at("dependencies").members().items():
            if re.search(r"[:/]", version.text):
                needed.unread.append(f"{quote(package)} in {path}, which is not from a registry")
            needed.packages.append(Release("npm", package, version.text))
    elif name == "requirements.txt":
        whole = (re.sub(r"(?:^|\s)#.*|\s--hash=\S+", "", line) for line in text.replace("\\\n", " ").splitlines())
        lines = [line.strip() for line in whole if line.strip()]
    elif name == "pyproject.toml":
        lines = documents.read_or_empty(name, text).at("project", "dependencies").strings()
    elif name.endswith(".py") and (inline := _INLINE.search(text)):
        lines = documents.read_or_empty(".toml", re.sub(r"(?m)^# ?", "", inline[1])).at("dependencies").strings()
    for line in lines:
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            requirement = None
        if requirement is None or requirement.url:
            needed.unread.append(f"{quote(line)} in {path}, which is not a package of a registry")
        elif not requirement.marker or "win32" not in str(requirement.marker).partition("==")[2]:
            needed.packages.append(Release("pypi", requirement.name, str(requirement.specifier)))


def _imported(files: Files) -> Iterator[str]:
    """Yield the third-party modules imported at top level. An import within `try` or a function may be optional."""
    own = {part.removesuffix(".py") for path in files for part in path.split("/")}
    for path, text in files.items():
        for statement in _statements(text or "") if _interpreter(path, "") == "python3" else ():
            names = [each.name for each in statement.names] if isinstance(statement, ast.Import) else []
            names += [statement.module or ""] if isinstance(statement, ast.ImportFrom) and not statement.level else []
            yield from {name.partition(".")[0] for name in names} - own - sys.stdlib_module_names


def _statements(source: str) -> list[ast.stmt]:
    """Parse Python source. If it does not compile, which the static gate reports, there are no statements."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
