"""`hone init`: writes an example agent, profile, tasks and run to start from."""

from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from hone.api.errors import BadOption
from hone.app.files import profile_import, project_starter, projects
from hone.cli.arguments import Include
from hone.cli.options import Options
from hone.cli.terminal import place

_STARTER = ("run.yaml", "profile.yaml", "tasks.csv", "router.py", "Dockerfile")


def write_starter(folder: Path, *, force: bool = False) -> None:
    starter = resources.files("hone_starter")
    profile_import.write_files({folder / name: starter.joinpath(name).read_bytes() for name in _STARTER}, force=force)


async def init(
    options: Options,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write it.")] = Path(),
    force: Annotated[bool, typer.Option("--force", help="Replace files that have other content.")] = False,
    include: Include = None,
) -> None:
    """Write a complete example to start from: an agent, its profile, its tasks and a run.

    In a project for Claude Code or Codex, the profile is the project's own.
    """
    if projects.is_project(folder):
        files, run = _write_project(options, folder, include or [], force=force), project_starter.RUN
        manifests = ["-f", str(folder / project_starter.PROFILE), "-f", str(folder / run)]
        then = f"Its agent and tasks are stand-ins that need no model. {run} says how to put in your own."
    elif include:
        raise BadOption(
            f"--include is for a project with a CLAUDE.md or the like, and there is none in {place(folder)}."
        )
    else:
        write_starter(folder, force=force)
        files, manifests = list(_STARTER), ["-f", str(folder)]
        then = "Then put your own agent, profile and tasks in their place; run.yaml says where."
    apply = replace(options, local=options.local or Path(".hone")).command("apply", *manifests)
    text = (
        f"Wrote {', '.join(files)} to {place(folder)}.\n"
        f"See what it would do:  {apply} --dry-run\n"
        f"Run it:                {apply}\n{then}"
    )
    options.say(text, {"folder": str(folder), "files": files})


def _write_project(options: Options, folder: Path, include: list[Path], *, force: bool) -> list[str]:
    profile = profile_import.read_folder(folder, include, options.remark)
    starter = project_starter.starter(profile, include)
    profile_import.write_files({folder / name: text.encode() for name, text in starter.items()}, force=force)
    return list(starter)
