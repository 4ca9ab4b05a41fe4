"""Checks a path that the user typed."""

from pathlib import Path

from hone.api.errors import BadOption, NotFound, found


def existing(path: Path) -> Path:
    if path.is_dir():
        raise BadOption(f"{path} is a folder. Name a file in it.")
    if not path.exists():
        listed = path.parent.iterdir() if path.parent.is_dir() else ()
        beside = sorted(each.name for each in listed if not each.name.startswith("."))
        raise NotFound(f"{path} does not exist. {found(path.name, beside)}")
    return path
