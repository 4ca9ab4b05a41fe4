"""Imports a folder of files as a profile."""

import re
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from hone.api.agent import ProfileMount
from hone.api.errors import AlreadyExists, BadOption, InvalidSpec, NotFound, PastLimit, Unsafe, count, quote
from hone.app.files import projects
from hone.profiles.checks import unusable
from hone.profiles.content import held_secret
from hone.profiles.profile import Profile
from hone.wire import files, layout, limits
from hone.wire.canonical import digest, fingerprint

_IGNORED = (".git", ".hone", ".DS_Store", "__pycache__")
_KEY_LENGTH = 253


def read_folder(folder: Path, include: Sequence[Path] = (), note: Callable[[str], None] = lambda text: None) -> Profile:
    """Read a folder as a profile. `note` is told of everything that is left out, and of each secret that is taken."""
    if not folder.is_dir():
        raise BadOption(f"{folder} is not a folder. Name the one that holds the agent's prompt and other files.")
    reader = _Reader(folder, include, note)
    contents, executables = reader.read()
    if not contents:
        then = "Add a CLAUDE.md or AGENTS.md, or name another folder." if reader.project else "Name another folder."
        raise InvalidSpec(f"{folder}: It has no files to import. {then}")
    keys = {path: path for path in contents} if reader.flat else _keys(contents)
    places = {key: layout.Place(path, path in executables, digest(contents[path])) for path, key in keys.items()}
    held = Profile.of_files({key: contents[path] for path, key in keys.items()})
    data = dict(held.data)
    plain = all(p[:2] == (layout.path_of(key, {}), files.runs(contents[p.path])) for key, p in places.items())
    if not reader.flat and (reader.project or not plain):
        data[layout.RESERVED] = layout.record(places)
    if data.get(layout.RESERVED) == layout.record({}):
        del data[layout.RESERVED]
    profile = Profile(data, held.binary_data)
    _check_size(folder, profile.size, len(profile.keys))
    if fault := unusable(profile, ProfileMount()):
        raise InvalidSpec(f"{folder}: {fault}")
    return profile


def _check_size(folder: Path, size: int, number: int) -> None:
    if size > limits.PROFILE_BYTES or number > limits.PROFILE_KEYS:
        raise PastLimit(f"{folder} is past the limit of 900 KiB or 1,000 files for a profile. Name a smaller folder.")


class _Reader:
    def __init__(self, folder: Path, include: Sequence[Path], note: Callable[[str], None]) -> None:
        self._folder, self._root, self._note = folder, folder.resolve(), note
        # Only a flat export, or a mounted ConfigMap, has the reserved key as a file. Its names are keys already.
        self.flat = (folder / layout.RESERVED).is_file()
        self.project = projects.is_project(folder) and not self.flat
        self._included = [self._inside(each) for each in include]
        self._others: list[str] = []

    def _inside(self, given: Path) -> Path:
        path = given.relative_to(self._root) if given.is_relative_to(self._root) else given
        if path.is_absolute() or ".." in path.parts or not (self._folder / path).exists():
            raise NotFound(f"--include: there is no {given} in {self._folder}. Give its path from that folder.")
        return path

    def read(self) -> tuple[dict[str, bytes], set[str]]:
        """Return the content of each path, and the paths that are executable."""
        contents: dict[str, bytes] = {}
        executables, size = set(), 0
        for path in self._walk(Path(), (self._root,)):
            name, status = path.as_posix(), (self._folder / path).stat()
            if fault := files.unsafe(name):
                raise InvalidSpec(f"In {self._folder}, the path {quote(name)} {fault}. Rename it.")
            _check_size(self._folder, size := size + status.st_size, len(contents))
            content = (self._folder / path).read_bytes()
            if secret := held_secret(content.decode(errors="replace")):
                if self._is_chosen(path):
                    self._leave(path, f"holds {secret}")
                    continue
                self._note(f"{name} holds {secret}. Whoever can read the ConfigMap will see it.")
            contents[name] = content
            if status.st_mode & stat.S_IXUSR:
                executables.add(name)
        if self._others:
            named = ", ".join(self._others[:5]) + (
                f" and {count(len(self._others) - 5, 'other')}" * (len(self._others) > 5)
            )
            self._note(f"Left out the project's own files: {named}. To take one, add --include PATH.")
        return contents, executables

    def _is_chosen(self, path: Path) -> bool:
        """Whether Hone decides if this path is taken, as it does in a project unless --include names it."""
        return self.project and not any(path.is_relative_to(each) for each in self._included)

    def _leave(self, path: Path, why: str) -> None:
        self._note(f"Left out {path}, which {why}. To take it, add --include {path}.")

    def _walk(self, relative: Path, above: tuple[Path, ...]) -> Iterator[Path]:
        for entry in sorted((self._folder / relative).iterdir()):
            path, real = relative / entry.name, _resolved(entry)
            if entry.name in _IGNORED or entry.name.startswith("..") or not self._wanted(path, real):
                continue
            if not entry.exists() or real in above:
                raise InvalidSpec(f"{entry} is a link to nothing, or to a folder above it. Remove the link.")
            if not real.is_relative_to(self._root):
                raise Unsafe(f"{entry} is a link out of {self._root}. Copy the files in, or remove the link.")
            if entry.is_dir():
                yield from self._walk(path, (*above, real))
            elif entry.is_file():
                yield path

    def _wanted(self, path: Path, real: Path) -> bool:
        if not self._is_chosen(path) or any(each.is_relative_to(path) for each in self._included):
            return True
        if path.parts[0] not in projects.PARTS:
            self._others.append(path.as_posix())
            return False
        if why := projects.private(path.as_posix()) or projects.private(real.name):
            self._leave(path, why)
        return not why


def _resolved(path: Path) -> Path:
    try:
        return path.resolve()
    except RuntimeError:
        raise InvalidSpec(f"{path} is a link that leads back to itself. Remove the link.") from None


def _keys(paths: Iterable[str]) -> dict[str, str]:
    """Return each path's key, which stays as like the path as it can, since surfaces match keys."""
    keys: dict[str, str] = {}
    taken = {layout.RESERVED}
    # A path that its key spells exactly has the first claim to that key.
    for path in sorted(paths, key=lambda path: (layout.path_of(_spelt(path), {}) != path, path)):
        key = _spelt(path)
        if key in taken or len(key) > _KEY_LENGTH:
            suffix = Path(key).suffix[:16]
            key = f"{key.removesuffix(suffix)[:200]}_{fingerprint(path)[:12]}{suffix}"
        taken.add(keys.setdefault(path, key))
    return keys


def _spelt(path: str) -> str:
    parts = (re.sub(r"[^-._a-zA-Z0-9]|(?<=-)-|^-|-$", "_", part) for part in path.split("/"))
    # At the top, -- is how a flat folder names what is in a surface such as skills.
    return re.sub(r"[^-._a-zA-Z0-9]", "_", path) if "/" not in path else "--".join(parts)


def write_files(contents: dict[Path, bytes], *, force: bool) -> None:
    """Write all the files, or none if one would replace other content."""
    for path, content in contents.items():
        refuse_obstacle(path)
        if path.exists() and not force and path.read_bytes() != content:
            raise AlreadyExists(
                f"{path} exists with other content, so nothing was written. Use another folder, or --force."
            )
    for path, content in contents.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def refuse_obstacle(path: Path) -> None:
    special = path.exists() and not path.is_file()
    if blocked := path if special else next((each for each in path.parents if each.is_file()), None):
        raise AlreadyExists(
            f"{blocked} is in the way of a file, so nothing was written. Move it, or use another folder."
        )
