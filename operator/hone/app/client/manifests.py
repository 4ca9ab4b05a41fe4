"""Reads the manifests that `hone apply` is given."""

import copy
import os
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from hone.api import names
from hone.api.errors import BadOption, InvalidSpec, Malformed, PastLimit, found, quote
from hone.api.kinds import KINDS
from hone.api.names import Object
from hone.api.objects import describe, validate
from hone.app.client.backend import TaskFile
from hone.app.files.paths import existing
from hone.tasks import yaml_text
from hone.tasks.json_text import json_values
from hone.tasks.rows import format_of, text_of
from hone.wire import limits
from hone.wire.canonical import as_text, file_digest

_KINDS = (names.CONFIG_MAP, names.SECRET, names.RUN, names.SCHEDULE, names.ACTIVATION)
_SUFFIXES = (".yaml", ".yml", ".json")
_ENVELOPE = {"apiVersion", "kind", "metadata"}
_CHANGES: dict[str, list[list[str | None]]] = {
    "compare": [["set"]],
    "generators": [[None, "authored", "set"], [None, "composed", "steps", None, "authored", "set"]],
}
_MANIFEST_BYTES = 16 * limits.MIB


@dataclass(frozen=True)
class Document:
    obj: Object
    folder: Path
    files: dict[str, TaskFile] = field(default_factory=dict)
    """The task files that it names, by digest."""


def read(paths: Sequence[Path]) -> Iterator[tuple[Any, Path]]:
    """Yield each object in the paths, with the folder that its `file` sources are relative to."""
    for path in paths:
        if str(path) == "-":
            yield from ((obj, Path.cwd()) for obj in _objects(sys.stdin.buffer.read(_MANIFEST_BYTES + 1), "stdin"))
        elif path.is_dir():
            for file in files_in(path):
                for obj in _objects(file.read_bytes(), str(file)):
                    if isinstance(obj, dict) and obj.keys() & _ENVELOPE and obj.get("kind") != "Kustomization":
                        if isinstance(kind := obj.get("kind"), str) and kind not in _KINDS:
                            raise InvalidSpec(
                                f"{file}: {_not_taken(kind)} To leave a file out, name the others with -f."
                            )
                        yield obj, path.resolve()
        else:
            with existing(path).open("rb") as opened:
                data = opened.read(_MANIFEST_BYTES + 1)
            if not data.strip():
                raise Malformed(f"{path} is empty. Save it again, or leave it out.")
            yield from ((obj, path.absolute().parent) for obj in _objects(data, str(path)))


def files_in(path: Path) -> list[Path]:
    return list(filter(_is_manifest, sorted(path.iterdir()))) if path.is_dir() else [path]


def _not_taken(kind: str) -> str:
    return f"hone apply does not take the kind {quote(kind)}. {found(kind, _KINDS).replace('Found', 'It takes')}"


def _is_manifest(file: Path) -> bool:
    """Whether a file in a folder is a manifest, and not a task file with the same extension."""
    if file.suffix.lower() not in _SUFFIXES or not file.is_file() or file.stat().st_size > _MANIFEST_BYTES:
        return False
    return b"apiversion" in file.read_bytes().replace(b"\0", b"").lower()


def task_file(path: Path) -> Path:
    if existing(path).stat().st_size > limits.TASK_BYTES:
        raise PastLimit(f"{path} is past the limit of 1 GiB a run. Use a sample of it.")
    return path


def _objects(data: bytes, name: str) -> Iterator[Any]:
    if len(data) > _MANIFEST_BYTES:
        raise PastLimit(
            f"{name} is past the limit of 16 MiB for a manifest. Put tasks in a file, and name it with `file`."
        )
    text = text_of(data, name)
    # JSON is not quite YAML: it may be indented with tabs, and writes a character beyond U+FFFF as two escapes.
    parts = re.split(r"(?m)^---[ \t]*(?=\r?$)", text)
    is_json = name.lower().endswith(".json") or all(map(_is_json, parts))
    for value in (value for _, value in json_values("".join(parts), name)) if is_json else _yaml_values(text, name):
        listed = value.get("items") if isinstance(value, dict) and value.get("kind", "List") == "List" else None
        yield from listed if isinstance(listed, list) else [] if value is None else [value]


def _is_json(document: str) -> bool:
    return re.match(r'\s*(\{\s*"|\Z)', document) is not None and "\n---" not in document


def _yaml_values(text: str, name: str) -> Iterator[Any]:
    with yaml_text.refusing(name, text):
        for node in yaml_text.documents(text):
            if yaml_text.expanded_size(node, {}) > _MANIFEST_BYTES:
                raise PastLimit(f"{name} is past the limit of 16 MiB once its aliases are written out.")
            value = yaml_text.Builder().construct_document(node)
            _refuse_changed_cells(node, name)
            yield value


def _refuse_changed_cells(manifest: yaml.Node, name: str) -> None:
    """Refuse inline cells that YAML would change, such as `no` or `007`, since kubectl would read other tasks."""
    cells = ["spec", "tasks", "sources", None, "inline", None, None]
    for cell in (*_nodes_at(manifest, cells), *_nodes_at(manifest, ["spec", "template", *cells])):
        if isinstance(cell, yaml.ScalarNode) and not cell.tag.endswith(":null"):
            read_as = as_text(yaml_text.Builder().construct_document(cell))
            if read_as != cell.value:
                raise Malformed(
                    f"{name} line {cell.start_mark.line + 1}: YAML reads {quote(cell.value)} as {read_as[:60]}. "
                    "Put it in quotes."
                )


def _nodes_at(node: yaml.Node, path: Sequence[str | None]) -> Iterator[yaml.Node]:
    """Yield the YAML nodes at a path, in which None stands for every member."""
    if not path:
        yield node
    elif not isinstance(node, yaml.ScalarNode):
        for member in node.value:
            key, value = (member[0].value, member[1]) if isinstance(node, yaml.MappingNode) else (None, member)
            if path[0] in (None, key):
                yield from _nodes_at(value, path[1:])


def document(value: Any, folder: Path, namespace: str, *, insist: bool) -> Document:
    """Check one object, and turn its `file` sources into artifacts. With `insist`, it may name no other namespace."""
    if (
        not isinstance(value, dict)
        or not isinstance(value.get("kind"), str)
        or not isinstance(value.get("metadata"), dict)
    ):
        raise InvalidSpec(
            "A manifest must be a mapping with apiVersion, kind and metadata. `hone init` writes an example."
        )
    if value["kind"] not in _KINDS:
        raise InvalidSpec(_not_taken(value["kind"]))
    obj: Object = value | {"metadata": {"namespace": namespace} | _without_nulls(value["metadata"])}
    if insist and obj["metadata"]["namespace"] != namespace:
        raise BadOption(
            f"{describe(obj)} names the namespace {quote(obj['metadata']['namespace'])}, "
            f'but -n says "{namespace}". Drop one.'
        )
    if isinstance(obj.get("data"), dict):
        obj["data"] = {key: "" if text is None else text for key, text in obj["data"].items()}
    if run := names.run_part(obj):
        run = _with_texts(run, folder)
        obj = run if obj["kind"] == names.RUN else obj | {"spec": obj["spec"] | {"template": run}}
    validate(obj)
    result = Document(_without_nulls(obj), folder)
    if obj["kind"] in KINDS:
        # As the API server stores it: what was written, without the fields left empty.
        result.obj["spec"] = (
            KINDS[obj["kind"]].spec.parse(obj["spec"], "spec").model_dump(mode="json", exclude_unset=True)
        )
    if run := names.run_part(result.obj):
        _attach_files(result, run["spec"])
    return result


def _with_texts(run: Object, folder: Path) -> Object:
    """Return the run with the text of each key that a change gives as {file: PATH}."""
    spec = dict(run["spec"])
    for name in _CHANGES.keys() & spec.keys():
        part = spec[name] = copy.deepcopy(spec[name])
        for keys in (each for path in _CHANGES[name] for each in _values_at(part, path) if isinstance(each, dict)):
            keys |= {key: _text(key, value, folder) for key, value in keys.items() if isinstance(value, dict)}
    return run | {"spec": spec}


def _values_at(value: Any, path: Sequence[str | None]) -> Iterator[Any]:
    """Yield the values at a path, in which None stands for every member of a list."""
    if not path:
        yield value
    elif path[0] is None and isinstance(value, list):
        for member in value:
            yield from _values_at(member, path[1:])
    elif isinstance(value, dict) and path[0] in value:
        yield from _values_at(value[path[0]], path[1:])


def _text(key: str, source: Object, folder: Path) -> str:
    if source.keys() != {"file"} or not isinstance(source["file"], str):
        raise InvalidSpec(f"set: the value of {quote(key)} must be its text in quotes, or {{file: PATH}}.")
    path = existing(folder / Path(source["file"]).expanduser())
    with path.open("rb") as opened:
        data = opened.read(limits.PROFILE_BYTES + 1)
    if len(data) > limits.PROFILE_BYTES:
        raise PastLimit(f"{path} is past the limit of 900 KiB for a profile. Name a smaller file.")
    try:
        # As `hone profile import` would hold it, with any byte order mark and its own line endings.
        return data.decode()
    except UnicodeDecodeError:
        raise Malformed(f"{path} is not UTF-8, and set takes only text. Save it as UTF-8.") from None


def _without_nulls(mapping: Object) -> Object:
    return {name: value for name, value in mapping.items() if value is not None}


def _attach_files(run: Document, spec: Object) -> None:
    listed = {part: spec.get(part, {}).get("sources", ()) for part in ("tasks", "evidence", "catalog")}
    replayed = spec.get("live", {}).get("replay", {}).get("tasks", {})
    listed["tasks"] = [*listed["tasks"], *replayed.get("sources", ())]
    for part, sources in (listed | {"documents": spec.get("documents", ())}).items():
        for source in (each for each in sources if "file" in each):
            name = source.pop("file")
            path = run.folder / Path(name).expanduser()
            path = task_file(path) if part == "tasks" else snapshot(path, run)
            implied = {"format": format_of(name)} if part == "tasks" else {"name": Path(name).name[:253]}
            source |= _without_nulls(implied) | source | {"artifact": file_digest(path)}
            run.files[source["artifact"]] = TaskFile(name, path)
    for tasks in (spec.get("tasks", {}), replayed):
        if name := tasks.get("trees", {}).pop("file", None):
            path = _trees(run.folder / Path(name).expanduser(), run)
            tasks["trees"]["artifact"] = file_digest(path)
            run.files[tasks["trees"]["artifact"]] = TaskFile(name, path)


def _trees(path: Path, owner: object) -> Path:
    if path.is_dir():
        from hone.app.files.tree_packing import pack_folders

        pack_folders(path, path := _temporary(owner))
    if existing(path).stat().st_size > limits.TREES_BYTES:
        raise PastLimit("tasks.trees is past the limit of 256 MiB, packed. Leave out its largest files.")
    return path


def _temporary(owner: object) -> Path:
    handle, name = tempfile.mkstemp(prefix="hone-")
    os.close(handle)
    weakref.finalize(owner, Path(name).unlink)
    return Path(name)


def snapshot(path: Path, owner: object) -> Path:
    """Copy a file, or archive a folder, for as long as `owner` lives, since traces grow while they are read."""
    from hone.app.files.traces import pack

    kept = _temporary(owner)
    if path.is_dir():
        pack(path, kept)
    else:
        shutil.copyfile(task_file(path), kept)
    return kept
