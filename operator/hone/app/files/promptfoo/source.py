"""Reads a promptfoo configuration and the files that it names, and keeps the list of what is not converted."""

import glob
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jsonpointer import JsonPointerException, resolve_pointer

from hone.api.errors import Malformed, PastLimit, quote
from hone.app.files.paths import existing
from hone.tasks import yaml_text
from hone.tasks.json_text import json_values
from hone.tasks.rows import CellBuilder, text_of
from hone.wire import limits
from hone.wire.canonical import Json

FILE = "file://"
DATA = (".yaml", ".yml", ".json", ".jsonl")
_CODE = (".js", ".cjs", ".mjs", ".ts", ".cts", ".mts", ".py", ".rb", ".sh")
_FILE_BYTES = 64 * limits.MIB
_MOST_VALUES = 5_000_000


class Unconvertible(Exception):
    """Its text says what Hone has no counterpart for."""


def listed(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [] if value is None else [value]


def mapping(value: Json, what: str) -> dict[str, Json]:
    if value is not None and not isinstance(value, dict):
        raise Unconvertible(f"{what} is not a mapping")
    return value or {}


class Source:
    def __init__(self, path: Path) -> None:
        self._folder, self._values = path.parent, 0
        self.notes: dict[str, list[str]] = defaultdict(list)
        """The places that each remark is about."""
        config = self.data(existing(path)) if path.suffix not in _CODE else None
        if not isinstance(config, dict) or not config.keys() & {"prompts", "tests"}:
            raise Malformed(f"{path} is no promptfoo configuration in YAML or JSON, with prompts and tests. Name one.")
        self.config = config

    def note(self, where: str, what: str) -> None:
        if where not in self.notes[what][-1:]:
            self.notes[what].append(where)

    @contextmanager
    def leaving_out(self, where: str) -> Iterator[None]:
        try:
            yield
        except Unconvertible as cause:
            self.note(where, f"Left out: {cause}.")

    def files(self, reference: str) -> list[Path]:
        """The files that a path or a pattern names. Code is never run, and nothing is fetched."""
        name = reference.removeprefix(FILE)
        if "://" in name:
            raise Unconvertible(f"{quote(name.partition('://')[0])} is an address. Save what it holds as a file")
        if name.endswith(_CODE) or name.rpartition(":")[0].endswith(_CODE) or name.startswith("exec:"):
            raise Unconvertible(f"{quote(name)} is code, which Hone does not run")
        matches = sorted(glob.glob(name, root_dir=self._folder, recursive=True))  # noqa: PTH207 (it may be absolute)
        if not (paths := [path for each in matches or [name] if (path := self._folder / each).is_file()]):
            raise Malformed(f"{quote(reference, 200)} names no file, from {self._folder}. Mend the path, or remove it.")
        return paths

    def file(self, reference: str) -> Path:
        first, *more = self.files(reference)
        if more:
            raise Unconvertible(f"{quote(reference)} names several files where one belongs")
        return first

    def content(self, path: Path) -> bytes:
        if path.stat().st_size > _FILE_BYTES:
            raise PastLimit(f"{path} is past the limit of 64 MiB for a file to convert. Split it.")
        return path.read_bytes()

    def text(self, path: Path) -> str:
        return text_of(self.content(path), str(path))

    def data(self, path: Path) -> Json:
        """What a YAML or JSON file holds, with each $ref to a part of it written out."""
        text, name = self.text(path), str(path)
        with yaml_text.refusing(name, text):
            if path.suffix in (".json", ".jsonl"):
                values = [value for _, value in json_values(text, name)]
            else:
                values = [CellBuilder().construct_document(node) for node in yaml_text.documents(text)]
            whole = values[0] if len(values) == 1 else values
            return self._written_out(whole, whole, name)

    def _written_out(self, value: Json, whole: Json, name: str) -> Json:
        self._values += 1
        if self._values > _MOST_VALUES:
            raise PastLimit(f"{name} is too large once its aliases and references are written out. Split it.")
        if isinstance(value, list):
            return [self._written_out(each, whole, name) for each in value]
        if not isinstance(value, dict):
            return value
        if isinstance(reference := value.get("$ref"), str) and reference.startswith("#/"):
            try:
                target = self._written_out(resolve_pointer(whole, reference[1:]), whole, name)
            except JsonPointerException:
                # It may be a schema's own. Wherever it stands, it is named later as not converted.
                return value
            if not isinstance(target, dict):
                return target
            value = target | {key: each for key, each in value.items() if key != "$ref"}
        return {key: self._written_out(each, whole, name) for key, each in value.items()}

    def inlined(self, value: Json) -> Json:
        """The value, or what the file holds if it names one."""
        if not isinstance(value, str) or not value.startswith(FILE):
            return value
        path = self.file(value)
        return self.data(path) if path.suffix in DATA else self.text(path).strip()
