"""Refuses, before any spend, a request to a server that would not be what its author meant for some task.

These are not rules of the model, since a stored run that breaks one must still open.
"""

import asyncio
import difflib
from collections.abc import Collection, Iterator
from urllib.parse import urlsplit

import numpy as np

from hone.api import names
from hone.api.agent import Agent
from hone.api.agent_http import Http
from hone.api.errors import BadTask, InvalidSpec, found, quote
from hone.driver import http_task
from hone.engine.runtime import header_secrets, service_address
from hone.engine.sealing.inputs import Sources
from hone.tasks.conversations import Script
from hone.tasks.task import UnsplitTask
from hone.tasks.task_table import TaskTable
from hone.wire import placeholders
from hone.wire.canonical import Json
from hone.wire.transcript import Turn

_KNOWN = "$input, $input.FIELD, $messages, $taskId and $session"
_COLUMNS = "To make an input of several columns, list them in tasks.columns.input."


async def check(
    field: str, agent: Agent, rows: TaskTable, sources: Sources, *, closed: bool, spare: Collection[str] = ()
) -> TaskTable:
    """Check an agent's templates, the Secrets of its headers, and each task. `field` is where the spec has it.

    Return the rows, without those at the places in `spare` that cannot be sent. If `closed`, no fault quotes a row.
    """
    if (http := agent.http) is None:
        return rows
    if http.url and any(placeholders.names_in(urlsplit(http.url).netloc)):
        raise InvalidSpec(f"{field}.http.url: a placeholder can be in its path or query, but not in its host.")
    for where, template in _templates(http):
        for name in placeholders.names_in(template):
            if not placeholders.is_known(name):
                raise InvalidSpec(f"{field}.http.{where}: {_unknown(name)}")
    for ref in http.secret_headers.values():
        secret = await sources.consenting(names.SECRET, ref.name, header_secrets.label(http, ref))
        header_secrets.value(secret, ref.key)
    return await asyncio.to_thread(_sendable, field, http, rows, spare, closed=closed)


def _templates(http: Http) -> Iterator[tuple[str, Json]]:
    yield from {"url": http.url, "path": http.path, "body": http.body}.items()
    yield from ((f"headers[{index}].value", each.value) for index, each in enumerate(http.headers))


def _unknown(name: str) -> str:
    spellings = {each.casefold(): each for each in placeholders.NAMES}
    close = difflib.get_close_matches(name[:64].casefold(), spellings, n=1)
    hint = f" Did you mean ${spellings[close[0]]}?" if close else ""
    return (
        f"{quote(f'${name}')} is no placeholder.{hint} There are {_KNOWN}. Write $$ for a dollar sign, "
        "and ${session} where other text follows."
    )


def _messages(row: UnsplitTask) -> list[Json]:
    """Return what the user will say, with a stand-in for a simulated user's messages, which are any text."""
    if not row.conversation:
        return [row.input]
    return [*Script.of(row.input).turns, *["Any text,\nof several lines."] * 2 * row.is_simulated]


def _sendable(field: str, http: Http, rows: TaskTable, spare: Collection[str], *, closed: bool) -> TaskTable:
    plan = http.plan
    if http.url:
        plan["path"] = service_address.split(service_address.given(http))[1]
    session, kept, fault = http_task.Session(), np.zeros(len(rows), bool), ""
    for number, row in enumerate(rows):
        messages = _messages(row)
        if messages[1:] and not http.converses:
            raise InvalidSpec(
                f"{row.where} is a conversation, but {field}.http would send each turn with nothing of those before "
                "it. Put $session or $messages into its body, or set its protocol."
            )
        try:
            for message in messages:
                # An id that Hone makes up, like a session, fits anywhere.
                http_task.request(plan, row.id or "id", [Turn(user=message, reply=None)], session)
        except placeholders.Missing as error:
            has = found(error.field, row.input) if isinstance(row.input, dict) and not closed else _COLUMNS
            fault = f"{row.where}: its input has no field {quote(error.field)}, which {field}.http needs. {has}"
        except placeholders.Unfit as error:
            fault = f"{row.where}: {error}. Change the task, or send that value in {field}.http.body."
        else:
            kept[number] = True
            continue
        if row.where not in spare:
            raise BadTask(fault)
    if not kept.any():
        raise BadTask(fault)
    return rows.only(kept)
