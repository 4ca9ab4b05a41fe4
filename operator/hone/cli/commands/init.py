"""`hone init`: writes an example agent, profile, tasks and run to start from."""

from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Annotated, Literal

import typer

from hone.api.errors import BadOption, count
from hone.api.masking import shown, shown_json
from hone.app.files import profile_import, project_starter, projects
from hone.cli import commit_tasks
from hone.cli.arguments import Include
from hone.cli.options import Options
from hone.cli.terminal import place, wrapped
from hone.io.text import encodable

_STARTER = ("run.yaml", "profile.yaml", "tasks.csv", "router.py", "Dockerfile")
_PLACES, _COMMITS = 5, 60


def write_starter(folder: Path, *, force: bool = False) -> None:
    starter = resources.files("hone_starter")
    profile_import.write_files({folder / name: starter.joinpath(name).read_bytes() for name in _STARTER}, force=force)


async def init(
    options: Options,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write it.")] = Path(),
    force: Annotated[bool, typer.Option("--force", help="Replace files that have other content.")] = False,
    include: Include = None,
    from_: Annotated[
        Path | None, typer.Option("--from", metavar="FILE", help="Convert this promptfooconfig.yaml instead.")
    ] = None,
    test: Annotated[
        str | None,
        typer.Option(
            "--test",
            metavar="COMMAND",
            help="Make tasks of the project's recent commits. This runs COMMAND, such as pytest, on each one's code.",
        ),
    ] = None,
    commits: Annotated[
        int | None, typer.Option("--commits", metavar="N", min=1, help="With --test: how many tasks, or else 60.")
    ] = None,
    agent: Annotated[
        Literal["claude", "codex"] | None,
        typer.Option("--agent", help="With --test: the agent. Unless given, the project's files decide."),
    ] = None,
) -> None:
    """Write a complete example to start from: an agent, its profile, its tasks and a run.

    In a project for Claude Code or Codex, the profile is the project's own, and --test makes real tasks of its commits.
    """
    more: dict[str, object] = {}
    if from_ and include:
        raise BadOption("--include is for a project's own profile, and --from makes another. Leave out one.")
    if test is None and (commits or agent):
        raise BadOption("--commits and --agent are for tasks from commits. Add --test COMMAND, such as --test pytest.")
    if test is not None and (from_ or not projects.is_project(folder)):
        raise BadOption(
            "--test makes tasks of commits, and --from makes others. Leave out one."
            if from_
            else f"--test needs instructions to improve. Add a CLAUDE.md or AGENTS.md to {place(folder)}."
        )
    if test is not None:
        files, then, more = commit_tasks.write(
            options, folder, include or [], test, commits or _COMMITS, agent, force=force
        )
        manifests = [word for name in files if name.endswith((".json", ".yaml")) for word in ("-f", str(folder / name))]
    elif from_:
        files, then, more = _write_converted(from_, folder, force=force)
        manifests = ["-f", str(folder)]
    elif projects.is_project(folder):
        files, run = _write_project(options, folder, include or [], force=force), project_starter.RUN
        manifests = ["-f", str(folder / project_starter.PROFILE), "-f", str(folder / run)]
        then, more = commit_tasks.offer(folder, include or [])
    elif include:
        raise BadOption(
            f"--include is for a project with a CLAUDE.md or the like, and there is none in {place(folder)}."
        )
    else:
        write_starter(folder, force=force)
        files, manifests = list(_STARTER), ["-f", str(folder)]
        then = "Then put your own agent, profile and tasks in their place; run.yaml says where."
    # A converted folder is an evaluation, which `apply` would run only once.
    start = replace(options, local=options.local or Path(".hone")).command("eval" if from_ else "apply", *manifests)
    text = (
        f"Wrote {', '.join(files)} to {place(folder)}.\n"
        f"See what it would do:  {start} --dry-run\n"
        f"Run it:                {start}\n{then}"
    )
    options.say(text, {"folder": str(folder), "files": files} | more)


def _write_converted(config: Path, folder: Path, *, force: bool) -> tuple[list[str], str, dict[str, object]]:
    """Convert a promptfoo configuration. Return the files written, and what to say of it in text and in JSON."""
    from hone.api.tasks import JudgeOptions, ScorerSpec
    from hone.app.adapters import declared
    from hone.app.files.promptfoo.folder import NOTES, SECRET, convert

    judge = declared("hone.scorers")["judge"].load()(ScorerSpec(type="judge", judge=JudgeOptions(assertions=True)))
    made = convert(config, judge.check)
    contents = {folder / name: encodable(text).encode() for name, text in made.files.items()}
    profile_import.write_files(contents, force=force)
    lines = (
        [f"First put your provider's key in {SECRET}, and keep that file out of git."] if SECRET in made.files else []
    )
    lines += ["", f"Converted {count(made.prompts, 'prompt')}, and tests that make {count(made.tasks, 'task')}."]
    lines[-1] += f" The criteria are {', '.join(made.criteria)}." if made.criteria else ""
    lines[-1] += f" These differ from promptfoo, as {NOTES} also says:" if made.notes else ""
    for what, places in made.notes.items():
        rest = f" and {len(places) - _PLACES:,} more" if len(places) > _PLACES else ""
        lines.append(wrapped(shown(f"{', '.join(places[:_PLACES])}{rest}: {what}"), "-", 2))
    notes = [{"where": where, "message": what} for what, places in made.notes.items() for where in places]
    return (
        list(made.files),
        "\n".join(lines),
        {"tasks": made.tasks, "criteria": made.criteria, "notConverted": shown_json(notes)},
    )


def _write_project(options: Options, folder: Path, include: list[Path], *, force: bool) -> list[str]:
    profile = profile_import.read_folder(folder, include, options.remark)
    starter = project_starter.starter(profile, include)
    profile_import.write_files({folder / name: text.encode() for name, text in starter.items()}, force=force)
    return list(starter)
