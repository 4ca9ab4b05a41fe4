"""A folder's run and the objects beside it, as `hone eval` and `hone compare` take them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hone.api import names
from hone.api.errors import BadOption, NotFound, found, quote
from hone.api.names import Object
from hone.api.run import RunRequest
from hone.app.client import manifests
from hone.app.client.manifests import Document
from hone.local.records import folded

_MEASURED = ("target", "agent", "tasks", "scorer", "criteria", "models", "budget", "gates", "measurement")
"""The fields of a run that say what is measured and how. The others are for a search, or for after a write."""


@dataclass(frozen=True)
class Project:
    runs: dict[str, tuple[Object, Path]]
    """The runs that measure an agent, unchecked, each with its folder and by its name."""
    objects: dict[tuple[str, str], Object]
    """The ConfigMaps and Secrets, by kind and name."""
    files: dict[Path, list[tuple[str, str]]]
    """The kind and name of each object in each file, of whatever kind."""


def read(paths: Sequence[Path], namespace: str, *, insist: bool) -> Project:
    """Read manifests as `hone apply` does. Nothing is applied, so other kinds of object may lie among them."""
    project = Project({}, {}, {})
    for file in (each for path in paths for each in manifests.files_in(path)):
        for value, folder in manifests.read([file]):
            is_object = isinstance(value, dict) and isinstance(value.get("metadata"), dict)
            kind, name = (str(value.get("kind")), name_of(value)) if is_object else ("", "")
            project.files.setdefault(file, []).append((kind, name))
            if kind in (names.CONFIG_MAP, names.SECRET):
                project.objects[kind, name] = folded(manifests.document(value, folder, namespace, insist=insist).obj)
            elif kind == names.RUN and isinstance(value.get("spec"), dict) and not value["spec"].get("readOnly"):
                project.runs[name] = value, folder.resolve()
    return project


def name_of(obj: Object) -> str:
    return str(obj["metadata"].get("name") or obj["metadata"].get("generateName") or "").rstrip("-")


def choose(project: Project, name: str | None, where: object) -> str:
    """Return the name of the run to measure by: the one that is asked for, or else the only one."""
    if not project.runs:
        raise NotFound(
            f"There is no ImprovementRun with an agent and tasks in {where}. Name the folder that holds its manifest, "
            "since subfolders are not read. Or to write one:",
            "hone init",
        )
    if name is None and len(project.runs) > 1:
        raise BadOption(f"{where} has several runs. Choose one with --run NAME. {found('', project.runs)}")
    if name is not None and name not in project.runs:
        raise NotFound(f"--run: {where} has no run {quote(name)}. {found(name, project.runs)}")
    return name or next(iter(project.runs))


def measured(run: Object, folder: Path, namespace: str, *, insist: bool) -> Document:
    """Check a run, and keep only what measures its agent as it is."""
    # Whatever is not a field at all stays, so that a misspelt one is refused.
    left_out = {field.alias for field in RunRequest.model_fields.values()} - {*_MEASURED}
    spec: dict[str, Any] = {name: value for name, value in run["spec"].items() if name not in left_out}
    document = manifests.document(run | {"spec": spec}, folder, namespace, insist=insist)
    document.obj["spec"]["target"].pop("restart", None)
    document.obj["spec"]["tasks"].pop("only", None)
    return document
