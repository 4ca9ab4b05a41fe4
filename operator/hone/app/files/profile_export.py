"""Writes a profile back to a folder, and never over work that Hone holds no copy of."""

import contextlib
import os
import stat
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from hone.api.agent import ProfileMount
from hone.api.errors import AlreadyExists, BadInput, InvalidSpec, Unsafe
from hone.app.files.profile_import import refuse_obstacle
from hone.io import atomic
from hone.profiles.checks import unusable
from hone.profiles.profile import Profile
from hone.wire import files, layout
from hone.wire.canonical import digest

_Versions = dict[str, set[str | None]]
"""For each path, the digests that it has had in the profile. None is its absence."""


def write_folder(
    profile: Profile, folder: Path, *, tree: bool, force: bool, earlier: Sequence[Profile] = ()
) -> tuple[list[str], list[str]]:
    """Write the whole profile or nothing, and return the paths written and removed. `earlier` is its past versions."""
    if fault := unusable(profile, ProfileMount(layout="tree" if tree else "flat")):
        raise InvalidSpec(f"{fault} Or export it with --layout flat.")
    wanted = layout.laid_out(profile.fields(), tree=tree)
    if not tree and any("--" in key for key in wanted):
        # It tells an import that these names are keys, and not files with -- in their names.
        wanted.setdefault(layout.RESERVED, files.file(layout.record({}).encode()))
    imported = {place.path: place.digest for place in layout.recorded(profile.fields()).values() if tree}
    known = _versions(imported, earlier, tree=tree)
    real = {path: _within(folder, path) for path in sorted({*wanted, *imported})}
    for path in known.keys() - real.keys():
        # What the profile once held is removed only where that is plainly safe.
        with contextlib.suppress(BadInput):
            if _digest(place := _within(folder, path)) in known[path]:
                real[path] = place
    _refuse_twins(folder, real, wanted)
    now = {path: _digest(place) for path, place in real.items()}
    goal = {path: digest(files.content(wanted[path])) if path in wanted else None for path in real}
    for path in wanted:
        refuse_obstacle(real[path])
    if not force:
        # A run bit that differs is a change too.
        now |= {path: "mode" for path in imported.keys() & wanted.keys() if _mode(real[path], wanted[path])}
        _refuse_changes(folder, now, goal, known, is_origin=any(now[path] for path in imported))
    written = [path for path in sorted(wanted) if now[path] != goal[path] or _mode(real[path], wanted[path])]
    removed = [path for path in sorted(real) if path not in wanted and now[path]]
    for path in written:
        _write(real[path], wanted[path])
    for path in removed:
        (folder / path).unlink(missing_ok=True)
    return written, removed


def _versions(imported: dict[str, str], earlier: Sequence[Profile], *, tree: bool) -> _Versions:
    laid = []
    for each in earlier:
        with contextlib.suppress(ValueError):
            laid.append(layout.laid_out(each.fields(), tree=tree))
    known: _Versions = defaultdict(set)
    for path in {*imported, *(path for each in laid for path in each)}:
        known[path] = {digest(files.content(each[path])) if path in each else None for each in laid}
        known[path].add(imported.get(path))
    return known


def _within(folder: Path, path: str) -> Path:
    """Resolve a path's links, and refuse one that leads out of the folder or into git's own."""
    real, root = Path(os.path.realpath(folder / path)), Path(os.path.realpath(folder))
    # The folder that holds a link counts too, since removing the file removes the link.
    if not real.is_relative_to(root) or not Path(os.path.realpath((folder / path).parent)).is_relative_to(root):
        raise Unsafe(f"{folder / path} leads out of {folder} by a link, so nothing was written. Remove the link.")
    if ".git" in (part.casefold() for part in real.relative_to(root).parts):
        raise Unsafe(f"{folder / path} is in git's own folder, so nothing was written. Remove that key.")
    return real


def _digest(path: Path) -> str | None:
    return digest(path.read_bytes()) if path.is_file() else None


def _refuse_twins(folder: Path, real: dict[str, Path], wanted: files.Files) -> None:
    first: dict[Path, str] = {}
    # A link can be removed without touching what it leads to.
    for path in (path for path in real if path in wanted or not (folder / path).is_symlink()):
        if wanted.get(twin := first.setdefault(real[path], path)) != wanted.get(path):
            raise InvalidSpec(
                f"A link makes {folder / twin} and {folder / path} one file, but in the profile they differ, "
                "so nothing was written. Replace the link with a copy."
            )


def _refuse_changes(
    folder: Path, now: dict[str, str | None], goal: dict[str, str | None], known: _Versions, *, is_origin: bool
) -> None:
    for path, found in now.items():
        # In any folder but the one that was imported, a file that is missing was not deleted.
        if found in (goal[path], *known[path]) or (found is None and (not is_origin or not known[path])):
            continue
        what = "was deleted since the import" if found is None else "has changed since the import, or was not in it"
        raise AlreadyExists(
            f"{folder / path} {what}, so nothing was written. "
            "Export to another folder and merge the two, or use --force."
        )


def _mode(path: Path, file: files.File) -> int | None:
    """Return the mode that the file must be given, or None if its mode is right or it is new."""
    mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else None
    if mode is None or bool(mode & stat.S_IXUSR) == file["executable"]:
        return None
    return mode | (mode & 0o444) >> 2 if file["executable"] else mode & ~0o111


def _write(path: Path, file: files.File) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # By a rename, so that a kill leaves no half of a file, and a hard link elsewhere is not written through.
    mode = 0o600 if path.exists() else 0o777 if file["executable"] else 0o666
    with atomic.writing(path.parent, lambda: path, mode) as new:
        new.write(files.content(file))
        if path.exists():
            os.fchmod(new.fileno(), _mode(path, file) or stat.S_IMODE(path.stat().st_mode))
