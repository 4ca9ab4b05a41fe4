"""Commands that installed packages add. Nothing of one is imported until it is asked for."""

import functools
import pkgutil
from dataclasses import dataclass
from importlib.metadata import EntryPoint
from typing import Any

import typer
from typer.core import TyperGroup

from hone.api import names, operations
from hone.api.errors import NotApproved, NotSetUp, Outdated, Unverified, quote
from hone.api.proposal import ProposalSpec, ProposalStatus
from hone.app.client import decisions
from hone.cli.flags import PLAIN, subcommands
from hone.cli.options import Options, command
from hone.ports.commands import Approval, CommandGroup
from hone.profiles.profile import Profile


@dataclass(frozen=True)
class _Console:
    _options: Options

    def say(self, text: str, value: object) -> None:
        # It may be an agent's answer, as that of `hone recipe run` is, and Hone never alters one.
        self._options.say_exactly(text, value)

    def note(self, text: str) -> None:
        self._options.note(text)

    def progress(self, text: str) -> None:
        if not self._options.quiet:
            self._options.note(text)

    async def approval(self, proposal: str) -> Approval:
        async with self._options.backend() as backend:
            found = await decisions.named(backend, names.PROPOSAL, proposal.removeprefix("proposal/"))
            name, sealed = found["metadata"]["name"], ProposalSpec.model_validate(found["spec"]).sealed
            reviews = ProposalStatus.model_validate(found.get("status", {})).reviews
            if not reviews or reviews[-1].decision != "approve":
                raise NotApproved(f'Proposal "{name}" is not approved. To review it:', f"hone show {name}")
            if not (await backend.call(operations.VERIFY, name)).verified:
                raise Unverified(f'Proposal "{name}" does not verify. To see why:', f"hone verify {name}")
            target = Profile.of(
                await backend.records.get(names.CONFIG_MAP, backend.namespace, sealed.target.name) or {}
            )
            if target.digest not in (sealed.base_digest, sealed.candidate_digest):
                raise Outdated(
                    f'ConfigMap "{sealed.target.name}" no longer holds what "{name}" approved. Name a later one.'
                )
            # Before the write, the bytes are only in the store.
            applied = target.digest == sealed.candidate_digest
            data = target.data if applied else (await backend.call(operations.PATCH, name))["data"]
        texts = {each.key: data[each.key] for each in sealed.changes if each.change != "removed"}
        return Approval(reviews[-1].reviewer, reviews[-1].time, texts)


def added(point: EntryPoint) -> Any:
    try:
        return _group(point.name, point.load())
    except Exception as error:
        return _broken(point.name, error)


def _group(name: str, table: CommandGroup) -> Any:
    class Lazy(TyperGroup):
        def list_commands(self, ctx: Any) -> list[str]:
            return list(table.commands)

        def get_command(self, ctx: Any, cmd_name: str) -> Any:
            try:
                return _command(cmd_name, table.commands[cmd_name]) if cmd_name in table.commands else None
            except Exception as error:
                return _broken(cmd_name, error)

    return typer.main.get_command(subcommands(table.help, name=name, cls=Lazy))


def _command(name: str, where: str) -> Any:
    function = pkgutil.resolve_name(where)

    @functools.wraps(function)
    async def with_console(options: Options, **arguments: Any) -> int:
        status: int = await function(_Console(options), **arguments)
        return status

    return _alone(name, with_console)


def _broken(name: str, error: Exception) -> Any:
    async def refuse(options: Options) -> int:
        """It cannot be loaded."""
        why = f"{type(error).__name__}: {quote(error, 200)}"
        raise NotSetUp(f"The command {quote(name)} cannot be loaded ({why}). Mend or uninstall its package.")

    return _alone(name, refuse, context_settings={"allow_extra_args": True, "ignore_unknown_options": True})


def _alone(name: str, function: Any, **settings: Any) -> Any:
    app = typer.Typer(**PLAIN)
    app.command(name, **settings)(command(function))
    return typer.main.get_command(app)
