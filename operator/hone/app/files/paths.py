"""Checks a path that the user typed."""

from pathlib import Path

from hone.api.errors import BadOption, NotFound, found


def existing(path: Path) -> Path:
    if path.is_dir():
        raise BadOption(f"{path} is a folder. Name a file in it.")
    if not path.exists():
        beside = (
            sorted(each.name for each in path.parent.iterdir() if not each.name.startswith("."))
            if path.parent.is_dir()
            else []
        )
        raise NotFound(f"{path} does not exist. {found(path.name, beside)}")
    return path
