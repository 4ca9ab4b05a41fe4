"""Where each key of a profile lies in a folder. One reserved key records what the others' names cannot."""

import base64
import json
from typing import NamedTuple

from hone.wire import files
from hone.wire.sandbox import ProfileData

RESERVED = ".hone-files.json"


class Place(NamedTuple):
    path: str
    executable: bool
    digest: str = ""
    """The digest of the file when it was imported."""


def record(places: dict[str, Place]) -> str:
    """The text of the reserved key."""
    lines = (f"{json.dumps(key)}: {json.dumps(place._asdict())}" for key, place in sorted(places.items()))
    return "{\n" + ",\n".join(lines) + "\n}\n"


def recorded(profile: ProfileData) -> dict[str, Place]:
    """Read the places that the reserved key records. Raises ValueError if it is malformed."""
    try:
        places = {key: Place(**fields) for key, fields in json.loads(profile["data"].get(RESERVED, "{}")).items()}
    except (ValueError, TypeError, AttributeError, RecursionError):
        places = None
    if places is None or any(tuple(map(type, place)) != (str, bool, str) for place in places.values()):
        raise ValueError(f"{RESERVED} is not what `hone profile import` writes. Import again, or remove the key.")
    for key, place in places.items():
        if fault := files.unsafe(place.path):
            raise ValueError(f"In {RESERVED}, the path of {json.dumps(key[:253])} {fault}. Import again.")
    return places


def path_of(key: str, places: dict[str, Place]) -> str:
    return places[key].path if key in places else key.replace("--", "/")


def laid_out(profile: ProfileData, *, tree: bool) -> files.Files:
    """Lay a profile out as files: a tree, or flat as a mounted ConfigMap is. Raises ValueError for a bad tree."""
    places = recorded(profile)
    contents = {key: text.encode() for key, text in profile["data"].items()}
    contents |= {key: base64.b64decode(text) for key, text in profile["binaryData"].items()}
    laid: files.Files = {}
    for key, content in contents.items():
        if tree and key == RESERVED:
            continue
        path = path_of(key, places) if tree else key
        if fault := files.unsafe(path) or ("is the path of another key too" if path in laid else None):
            raise ValueError(f"With layout: tree, {json.dumps(key)} {fault}. Rename it.")
        laid[path] = files.file(content, places[key].executable if key in places else None)
    if both := files.clash(laid):
        raise ValueError(f"With layout: tree, {json.dumps(both)} would be both a file and a folder. Rename one.")
    return laid
