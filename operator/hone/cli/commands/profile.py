"""`hone profile`: copies a profile between a folder and a ConfigMap."""

from pathlib import Path
from typing import Annotated

import typer

from hone.api import names
from hone.api.errors import count
from hone.api.objects import validate
from hone.app.client import apply as applying
from hone.app.client import decisions
from hone.app.files import profile_export, profile_import, projects
from hone.cli.arguments import Force, Include, Layout, target_name
from hone.cli.flags import subcommands
from hone.cli.options import Options, command
from hone.cli.terminal import place
from hone.engine.targets.write_journal import Journal, holding
from hone.profiles.profile import Profile
from hone.wire.layout import RESERVED

profile = subcommands("Copy a profile between a folder and a ConfigMap.")


@profile.command("import")
@command
async def import_profile(
    options: Options,
    name: Annotated[str, typer.Argument(help="The ConfigMap to create or replace.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Subfolders become keys with -- in them.")],
    include: Include = None,
    force: Force = False,
) -> None:
    """Make a folder the profile of a ConfigMap, labelled as a target.

    Of a project for Claude Code or Codex, it takes only what configures them.
    """
    name = target_name(name)
    content = profile_import.read_folder(folder, include or (), options.remark)
    async with options.backend(create=True) as backend, backend.changing():
        metadata = {"name": name, "namespace": backend.namespace, "labels": {names.TARGET: "true"}}
        obj = holding({"apiVersion": "v1", "kind": names.CONFIG_MAP, "metadata": metadata}, content)
        validate(obj)
        old = await backend.records.get(names.CONFIG_MAP, backend.namespace, name)
        if old and (refusal := names.unlabelled(old, names.TARGET)):
            raise refusal
        applied = await applying.put(backend, obj, options.warn, force=force)
    text = f"configmap/{name} {applied.action}, with {count(len(content.keys), 'key')}"
    if projects.is_project(folder):
        text += "\nTo lay it out in each task's folder, set agent.profile.into: workspace in the run."
    elif any("--" in key or key == RESERVED for key in content.keys):
        text += "\nTo give the agent the same paths, set agent.profile.layout: tree in the run."
    options.say(text, applied.obj)


@profile.command("export")
@command
async def export_profile(
    options: Options,
    name: Annotated[str, typer.Argument(help="The ConfigMap.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write. Other files in it are left alone.")],
    layout: Annotated[Layout, typer.Option(help="With tree, -- in a key separates folders.")] = "tree",
    force: Annotated[bool, typer.Option("--force", help="Replace files that have changed since the import.")] = False,
) -> None:
    """Write a ConfigMap's profile to a folder."""
    async with options.backend() as backend:
        target = await decisions.named(backend, names.CONFIG_MAP, target_name(name))
        writes = await Journal(backend.records, backend.namespace).find({names.BACKUP_OF: target["metadata"]["uid"]})
    content, earlier = Profile.of(target), [entry.prior for entry in writes]
    written, removed = profile_export.write_folder(content, folder, tree=layout == "tree", force=force, earlier=earlier)
    text = "".join(
        [f"Wrote {count(len(written), 'file')} to {place(folder)}.", *(f"\nRemoved {path}." for path in removed)]
    )
    options.say(text, {"digest": content.digest, "keys": content.keys, "written": written, "removed": removed})
