"""The commands for a first try: init and demo."""

import sys
import tempfile
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from hone.api import names
from hone.api.errors import BadInput
from hone.app.client import apply, decisions, manifests
from hone.app.files import profile_import, project_starter, projects
from hone.cli import proposal_view, views
from hone.cli.change import Include
from hone.cli.flags import Output
from hone.cli.options import DONE, FAILED, Options
from hone.cli.terminal import place
from hone.profiles.profile import Profile
from hone.wire.canonical import short

_STARTER = ("run.yaml", "profile.yaml", "tasks.csv", "router.py", "Dockerfile")


def _write_starter(folder: Path, *, force: bool = False) -> None:
    starter = resources.files("hone_starter")
    profile_import.write_files({folder / name: starter.joinpath(name).read_bytes() for name in _STARTER}, force=force)


async def init(
    options: Options,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write it.")] = Path(),
    force: Annotated[bool, typer.Option("--force", help="Replace files that have other content.")] = False,
    include: Include = None,
) -> int:
    """Write a complete example to start from: an agent, its profile, its tasks and a run.

    In a project for Claude Code or Codex, the profile is the project's own.
    """
    local = replace(options, local=options.local or Path(".hone"))
    if projects.is_project(folder):
        return _init_project(options, local, folder, include or [], force=force)
    if include:
        raise BadInput(
            f"--include is for a project with a CLAUDE.md or the like, and there is none in {place(folder)}."
        )
    _write_starter(folder, force=force)
    text = (
        f"Wrote {', '.join(_STARTER)} to {place(folder)}.\n"
        f"See what it would do:  {local.command('apply', '-f', str(folder), '--dry-run')}\n"
        f"Run it:                {local.command('apply', '-f', str(folder))}\n"
        "Then put your own agent, profile and tasks in their place; run.yaml says where."
    )
    options.say(text, {"folder": str(folder), "files": _STARTER})
    return DONE


def _init_project(options: Options, local: Options, folder: Path, include: list[Path], *, force: bool) -> int:
    profile = profile_import.read_folder(folder, include, lambda text: options.note(f"note: {text}"))
    starter = project_starter.starter(profile, include)
    profile_import.write_files({folder / name: text.encode() for name, text in starter.items()}, force=force)
    apply_it = ("apply", "-f", str(folder / project_starter.PROFILE), "-f", str(folder / project_starter.RUN))
    text = (
        f"Wrote {', '.join(starter)} to {place(folder)}.\n"
        f"See what it would do:  {local.command(*apply_it, '--dry-run')}\n"
        f"Run it:                {local.command(*apply_it)}\n"
        f"Its agent and tasks are stand-ins that need no model. {project_starter.RUN} says how to put in your own."
    )
    options.say(text, {"folder": str(folder), "files": list(starter)})
    return DONE


async def demo(options: Options) -> int:
    """Improve a ticket router, approve the change and revert it, with no cluster, key or model."""
    # The state outlasts the demo, so that the commands which it prints work.
    folder = options.local or Path(tempfile.mkdtemp(prefix="hone-demo-"))
    with tempfile.TemporaryDirectory(prefix="hone-starter-") as scratch:
        return await _demo(replace(options, local=folder), Path(scratch))


async def _demo(options: Options, scratch: Path) -> int:
    def step(title: str, text: str) -> None:
        if options.output != Output.JSON:
            options.say(f"== {title}\n{text}\n", None)

    _write_starter(scratch)
    async with options.backend(create=True) as backend:
        documents = [
            manifests.document(value, folder, backend.namespace, insist=True)
            for value, folder in manifests.read([scratch])
        ]
        target, run = (
            next(each.obj for each in documents if each.obj["kind"] == kind) for kind in (names.CONFIG_MAP, names.RUN)
        )
        run["spec"]["agent"]["command"][0] = sys.executable
        # Names of its own, so that it touches nothing else in a folder that is in use.
        target["metadata"]["name"] = run["spec"]["target"]["configMapRef"]["name"] = "demo-profile"
        run["metadata"] = {"generateName": "demo-", "namespace": backend.namespace}
        step(
            "The plan: a BM25 ticket router, on model-labelled tickets",
            views.forecast((await apply.forecasts(backend, documents, force=True))[0]),
        )
        run = (await apply.apply(backend, documents, options.note, wait=True, force=True))[-1].obj
        if run["status"]["outcome"] != "proposed":
            options.say(views.outcome(run, options), {"folder": str(options.local), "run": run})
            return FAILED
        name = run["status"]["proposal"]
        step("The Proposal", proposal_view.render(await decisions.named(backend, names.PROPOSAL, name), options))
        verification = await backend.verify(name)
        step("Verify", verification.fault or "Every figure recomputes from the receipts.")
        proposal, applied = await decisions.review(backend, name, "approve", "Approved by the demo.")
        assert applied is not None
        step("Approve", views.outcome(applied, options))
        reverted = await decisions.revert(backend, name)
        restored = Profile.of(await decisions.named(backend, names.CONFIG_MAP, "demo-profile"))
    exact = restored == Profile.of(target)
    verdict = "again, byte for byte" if exact else "now, which is not what it was"
    step("Revert", f"{views.outcome(reverted, options)}\nThe profile is {short(restored.digest)} {verdict}.")
    options.say(
        f"Its state is in {options.local}, yours to look at or delete: {options.command('get', 'activations')}\n"
        "To try it on your own agent, start with: hone init my-agent",
        {"folder": str(options.local), "run": run, "proposal": proposal, "activations": [applied, reverted]},
    )
    return DONE if verification.verified and exact and applied["status"]["outcome"] == "applied" else FAILED
