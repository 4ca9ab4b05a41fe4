"""Builders for what a catalog holds, and for runs that search it."""

import json
import tempfile
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

from hone.app.files.traces import pack
from tests.adapters.generators.catalog.services import written
from tests.runs import config_map, inline, rows

TREE = {"command": ["python3"], "profile": {"layout": "tree"}}
GIT = {"name": "shared", "git": {"secretRef": {"name": "git"}, "path": "skills.git"}}
REGISTRY = {"name": "public", "mcpRegistry": {"secretRef": {"name": "registry"}}}
SERVICES = {name: {"secretRef": {"name": name}} for name in ("osv", "npm", "pypi")}


def licence_of(package):
    """The licence file that an installed package ships."""
    return next(each for each in distribution(package).files if each.name.startswith("LICENSE")).read_text()


MIT = licence_of("pytest")


def skill(name, licence="MIT", description="Does it.", body="Do it.\n", under="skills/"):
    stated = f"license: {licence}\n" if licence else ""
    return {f"{under}{name}/SKILL.md": f"---\nname: {name}\ndescription: {description}\n{stated}---\n{body}"}


def plugin(name, files=None, **manifest):
    listed = {".claude-plugin/plugin.json": json.dumps({"name": name, "license": "MIT"} | manifest), **(files or {})}
    return {f"plugins/{name}/{path}": text for path, text in listed.items()}


async def uploaded(bench, data):
    async def chunks():
        yield data

    return await bench.world.store.upload(await bench.records.tenant("default"), chunks())


async def folder(bench, files, **more):
    place = Path(tempfile.mkdtemp(dir=bench.folder))
    pack(written(place / "files", files), place / "packed")
    return {"name": "team", "artifact": await uploaded(bench, (place / "packed").read_bytes()), **more}


async def started(bench, services, *sources, profile=None, spec=None, **catalog):
    bench.world.settings.backoff, bench.agent = 0, lambda text, profile: "no idea"
    for obj in [*services.secrets(), config_map(data=profile)]:
        await bench.put(obj)
    catalog = {name: value for name, value in (SERVICES | {"sources": list(sources)} | catalog).items() if value}
    defaults = {"generators": [{"type": "catalog"}], "agent": TREE, "tasks": inline(rows(validation=1, train=1))}
    return await bench.start(catalog=catalog, **defaults | (spec or {}))


class Searched(NamedTuple):
    handle: object
    notes: list[str]
    candidates: list[dict]
    """Their specs, in the order submitted. Each has passed every static gate."""

    @property
    def added(self):
        (only,) = self.candidates
        return only["changes"]["set"]

    @property
    def refusal(self):
        assert self.candidates == []
        return self.notes[0]


async def searched(bench, services, *sources, **options):
    handle = await started(bench, services, *sources, **options)
    status = await handle.finish()
    records = handle.run.candidates()
    assert all("validation" in [gate.name for gate in each.status.gates] for each in records), records
    notes = next(each.notes for each in status.generators if each.type == "catalog")
    return Searched(handle, notes, [each.spec.dump() for each in records])
