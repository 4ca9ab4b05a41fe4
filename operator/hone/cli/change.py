"""The commands that change something: apply, review, revert, upload, delete and profile."""

from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, get_args

import typer

from hone.api import names
from hone.api.activation import ActivationOutcome
from hone.api.errors import BadInput, count, quote
from hone.api.names import Object
from hone.api.objects import validate
from hone.api.run import RunOutcome, RunStatus
from hone.app.client import apply as applying
from hone.app.client import decisions, manifests
from hone.app.files import profile_export, profile_import, projects
from hone.cli import proposal_view, views
from hone.cli.feedback import target_name
from hone.cli.flags import Flags, group
from hone.cli.options import DONE, FAILED, Options, command
from hone.cli.read import kind_and_name
from hone.cli.terminal import place
from hone.engine.targets.write_journal import Journal, holding
from hone.profiles.profile import Profile
from hone.wire.layout import RESERVED

_OUTCOMES = dict.fromkeys([*get_args(RunOutcome), *get_args(ActivationOutcome)])
_DEAD_ENDS = ("failed", "no-improvement", "inconclusive", "needs-measurement")
Expect = Annotated[str | None, typer.Option("--expect", metavar="OUTCOME", help="Exit with 1 on any other outcome.")]
Wait = Annotated[bool, typer.Option("--wait/--no-wait", help="Wait for the outcome. With --local, it always does.")]
Force = Annotated[bool, typer.Option("--force", help="Write a key even if that puts back what an Activation replaced.")]
Include = Annotated[
    list[Path] | None,
    typer.Option("--include", metavar="PATH", help="Take this file or folder of a project too, whatever it holds."),
]


class Decision(StrEnum):
    APPROVE = "approve"
    REJECT = "reject"
    REQUEST_CHANGES = "request-changes"
    FEEDBACK = "feedback"


class Layout(StrEnum):
    TREE = "tree"
    FLAT = "flat"


def _check_expectation(expect: str | None) -> None:
    if expect is not None and expect not in _OUTCOMES:
        raise BadInput(f"--expect: {quote(expect)} is not an outcome. Outcomes: {', '.join(_OUTCOMES)}.")


def _exit_status(outcomes: list[str | None], expect: str | None) -> int:
    if expect:
        return DONE if outcomes and all(each == expect for each in outcomes) else FAILED
    return FAILED if {"failed", "conflict", "expired", "unsupported", "indeterminate"} & set(outcomes) else DONE


def _one_or_list(values: list[Object]) -> Object:
    return values[0] if len(values) == 1 else {"apiVersion": "v1", "kind": "List", "items": values}


def _beside(obj: Object, usual: str, options: Options) -> Options:
    """Commands about an object need the namespace that its manifest gave it."""
    namespace = obj["metadata"]["namespace"]
    return options if namespace == usual else replace(options, namespace=namespace)


def _shown(obj: Object) -> Object:
    if obj["kind"] != names.SECRET:
        return obj
    return {
        "apiVersion": "v1",
        "kind": names.SECRET,
        "metadata": {name: obj["metadata"][name] for name in ("name", "namespace")},
    }


def _outcome(activation: Object, options: Options) -> str:
    """The message of one that wrote nothing already says what became of the earlier write, and how to get it back."""
    status = activation["status"]
    if status.get("outcome") != "applied":
        conditions = [each for each in status.get("conditions", []) if each["type"] != "Drifted"]
        status = status | {"revertedBy": None, "conditions": conditions}
    return views.outcome(activation | {"status": status}, options)


def _way_on(run: Object, options: Options) -> str:
    """For a run that was applied again after it had ended with nothing to review."""
    name, status = run["metadata"]["name"], RunStatus.model_validate(run["status"])
    if (ready := status.condition("Ready")) and ready.reason == names.GAVE_UP and not status.condition(names.EXPIRED):
        return f"applying a run that gave up does not resume it. To go on: {options.command('resume', name)}"
    return f"a run that has ended is not started again. To run it anew, first: {options.command('delete', 'run', name)}"


def _warn(options: Options) -> Callable[[str], None]:
    return lambda text: options.note(f"warning: {text}")


async def apply(
    options: Options,
    filename: Annotated[
        list[Path], typer.Option("--filename", "-f", metavar="FILE|DIR", help="Manifests; - reads stdin.")
    ],
    wait: Wait = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the splits, the smallest detectable gain and the spend.")
    ] = False,
    force: Force = False,
    expect: Expect = None,
) -> int:
    """Create or update ConfigMaps, Secrets, runs and Activations. Task files are uploaded."""
    _check_expectation(expect)
    given = list(manifests.read(filename))
    async with options.backend(create=True) as backend:
        documents = [
            manifests.document(value, folder, backend.namespace, insist=bool(options.namespace))
            for value, folder in given
        ]
        if dry_run:
            plans = await applying.forecasts(backend, documents, _warn(options), force=force)
            text = (
                "\n\n".join(map(views.forecast, plans))
                or f"{count(len(documents), 'object')} would be applied, and none is a run."
            )
            options.say(text, _one_or_list([plan.dump() for plan in plans]))
            return _exit_status([plan.outcome for plan in plans], expect)
        applied = await applying.apply(backend, documents, _warn(options), wait=wait or bool(expect), force=force)
    for each in applied:
        if (
            each.action == "unchanged"
            and each.obj["kind"] == names.RUN
            and each.obj["status"].get("outcome") in _DEAD_ENDS
        ):
            options.note(f"note: {_way_on(each.obj, _beside(each.obj, backend.namespace, options))}")
    settled = [each.obj for each in applied if "spec" in each.obj and (wait or expect or backend.local)]
    lines = [f"{each.obj['kind'].lower()}/{each.obj['metadata']['name']} {each.action}" for each in applied]
    options.say(
        "\n\n".join(
            ["\n".join(lines), *(views.outcome(obj, _beside(obj, backend.namespace, options)) for obj in settled)]
        ),
        _one_or_list([_shown(a.obj) for a in applied]),
    )
    return _exit_status([obj["status"].get("outcome") for obj in settled], expect)


async def review(
    options: Options,
    proposal: Annotated[str, typer.Argument(help="The Proposal's name.")],
    decision: Annotated[Decision, typer.Argument(help="All but feedback are final.", case_sensitive=False)],
    message: Annotated[str | None, typer.Option("--message", "-m", metavar="TEXT", help="A comment.")] = None,
    wait: Wait = True,
    expect: Expect = None,
) -> int:
    """Decide on a Proposal under your own name. An approval is written at once, unless the run's mode is manual."""
    _check_expectation(expect)
    async with options.backend() as backend:
        reviewed, activation = await decisions.review(
            backend, proposal.rpartition("/")[2], decision.value, message, wait=wait or bool(expect)
        )
    name, spec = reviewed["metadata"]["name"], reviewed["spec"]
    lines = [f"Proposal {name}: {decision.value}, by {spec['review']['reviewer']}"]
    outcomes = [activation["status"].get("outcome")] if activation else []
    if activation:
        lines.append(_outcome(activation, options))
    elif decision == Decision.APPROVE and spec["sealed"]["activation"]["mode"] == "manual":
        lines.append(proposal_view.activation_advice(name, options))
    elif decision == Decision.APPROVE and (wait or expect or backend.local):
        lines += ["Its Activation was deleted, and wrote nothing.", proposal_view.activation_advice(name, options)]
        outcomes = ["failed"]
    options.say("\n".join(lines), reviewed | ({"activation": activation} if activation else {}))
    return _exit_status(outcomes, expect)


async def revert(
    options: Options,
    what: Annotated[
        str,
        typer.Argument(
            metavar="ACTIVATION|configmap/NAME",
            help="A ConfigMap stands for its latest change, unless a revert followed that.",
        ),
    ],
    wait: Wait = True,
    expect: Expect = None,
) -> int:
    """Restore the exact bytes that an Activation replaced."""
    _check_expectation(expect)
    async with options.backend() as backend:
        activation = await decisions.revert(backend, what, wait=wait or bool(expect))
    options.say(_outcome(activation, options), activation)
    return _exit_status([activation["status"].get("outcome")], expect)


async def live(options: Options) -> int:
    """Show what each change did in production. With --local this takes a fresh look, and may revert."""
    async with options.backend() as backend:
        async with backend.deciding():
            pass
        found = await backend.records.find(names.ACTIVATION, backend.namespace)
    measured = [each for each in found if each["status"].get("live")]
    if not measured:
        options.note("No Activation is measured live. To have one measured, give its run spec.live.")
    options.say("\n\n".join(views.outcome(each, options) for each in measured), {"items": measured})
    return DONE


async def upload(
    options: Options, file: Annotated[Path, typer.Argument(help="A file of tasks or traces, or a folder of traces.")]
) -> int:
    """Store a file, and print the digest to give as a source's artifact."""
    stored = manifests.snapshot(file, options) if file.is_dir() else manifests.task_file(file)
    async with options.backend(create=True) as backend:
        digest = await backend.upload(backend.namespace, stored)
    options.say(digest, {"artifact": digest, "digest": digest})
    return DONE


async def delete(
    options: Options,
    kind: Annotated[
        str, typer.Argument(help="run, proposal, activation, configmap, secret, artifact or quarantine; or KIND/NAME.")
    ],
    name: Annotated[str | None, typer.Argument(help="Its name, or an artifact's digest.")] = None,
) -> int:
    """Delete an object. A run takes its Jobs, Candidates and undecided Proposals with it."""
    kind, name = kind_and_name(kind, name, secret=names.SECRET, artifact="artifact", quarantine="quarantine")
    if name is None:
        raise BadInput(f"Name the {kind} to delete.")
    async with options.backend() as backend:
        if kind == "quarantine":
            await backend.discard(name)
        elif kind != "artifact":
            await decisions.delete(backend, kind, name)
        elif not await backend.delete_artifact(name):
            raise BadInput(
                f'Nothing with the digest {quote(name, 71)} was uploaded to namespace "{backend.namespace}".'
            )
    options.say(f"{kind.lower()}/{name} deleted", {"kind": kind, "name": name, "deleted": True})
    return DONE


async def import_profile(
    options: Options,
    name: Annotated[str, typer.Argument(help="The ConfigMap to create or replace.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Subfolders become keys with -- in them.")],
    include: Include = None,
    force: Force = False,
) -> int:
    """Make a folder the profile of a ConfigMap, labelled as a target.

    Of a project for Claude Code or Codex, it takes only what configures them.
    """
    name = target_name(name)
    profile = profile_import.read_folder(folder, include or (), lambda text: options.note(f"note: {text}"))
    async with options.backend(create=True) as backend, backend.changing():
        metadata = {"name": name, "namespace": backend.namespace, "labels": {names.TARGET: "true"}}
        obj = holding({"apiVersion": "v1", "kind": names.CONFIG_MAP, "metadata": metadata}, profile)
        validate(obj)
        old = await backend.records.get(names.CONFIG_MAP, backend.namespace, name)
        if old and (refusal := names.unlabelled(old, names.TARGET)):
            raise BadInput(refusal)
        applied = await applying.put(backend, obj, _warn(options), force=force)
    text = f"configmap/{name} {applied.action}, with {count(len(profile.keys), 'key')}"
    if projects.is_project(folder):
        text += "\nTo lay it out in each task's folder, set agent.profile.into: workspace in the run."
    elif any("--" in key or key == RESERVED for key in profile.keys):
        text += "\nTo give the agent the same paths, set agent.profile.layout: tree in the run."
    options.say(text, applied.obj)
    return DONE


async def export_profile(
    options: Options,
    name: Annotated[str, typer.Argument(help="The ConfigMap.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write. Other files in it are left alone.")],
    layout: Annotated[Layout, typer.Option(help="With tree, -- in a key separates folders.")] = Layout.TREE,
    force: Annotated[bool, typer.Option("--force", help="Replace files that have changed since the import.")] = False,
) -> int:
    """Write a ConfigMap's profile to a folder."""
    async with options.backend() as backend:
        target = await decisions.named(backend, names.CONFIG_MAP, target_name(name))
        writes = await Journal(backend.records, backend.namespace).find({names.BACKUP_OF: target["metadata"]["uid"]})
    profile, earlier = Profile.of(target), [entry.prior for entry in writes]
    written, removed = profile_export.write_folder(
        profile, folder, tree=layout == Layout.TREE, force=force, earlier=earlier
    )
    text = "".join(
        [f"Wrote {count(len(written), 'file')} to {place(folder)}.", *(f"\nRemoved {path}." for path in removed)]
    )
    options.say(text, {"digest": profile.digest, "keys": profile.keys, "written": written, "removed": removed})
    return DONE


profile = typer.Typer(no_args_is_help=True)
profile.command("import")(command(import_profile))
profile.command("export")(command(export_profile))


@profile.callback()
@group
def _profile(flags: Flags) -> None:
    """Copy a profile between a folder and a ConfigMap."""
