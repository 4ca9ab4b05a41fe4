"""Stands between the replicas and PostgreSQL, so that one can be cut off, and a fault can strike at an exact commit."""

import asyncio
import contextlib
import json
import struct
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field
from sys import intern

from e2e.chaos.plan import Fault
from e2e.chaos.traps import Message, Traps

_PIECE_BYTES = 1 << 16
_COMMIT = b"COMMIT\0"
_STEPS = {
    b"INSERT INTO tasks": "commit-tasks",
    b"INSERT INTO looks": "commit-look",
    b"UPDATE claims SET place": "commit-place",
}
Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


@dataclass
class Transaction:
    namespace: str = ""
    run: str = ""
    step: str | None = None
    receipts: list[str] = field(default_factory=list)


class Listener:
    """Follows what one client sends after its start-up packet, in version 3 of PostgreSQL's protocol."""

    def __init__(self) -> None:
        self._unread, self._statements, self._open = b"", dict[bytes, bytes](), Transaction()

    def hear(self, piece: bytes) -> Transaction | None:
        """Returns the transaction that this piece commits, if it does."""
        data, at, committed = self._unread + piece, 0, None
        while at + 5 <= len(data) and (end := at + 1 + int.from_bytes(data[at + 1 : at + 5])) <= len(data):
            kind, body, at = data[at : at + 1], data[at + 5 : end], end
            if kind == b"P":
                name, self._statements[name], _ = body.split(b"\0", 2)
            elif kind == b"B":
                _, name, rest = body.split(b"\0", 2)
                self._note(self._statements[name], rest)
            elif kind == b"Q" and body.lstrip().startswith((b"BEGIN", _COMMIT)):
                committed, self._open = self._open if body == _COMMIT else None, Transaction()
        self._unread = data[at:]
        return committed

    def _note(self, statement: bytes, bound: bytes) -> None:
        current = self._open
        if statement.startswith(b"SELECT 1 FROM claims"):
            kind, namespace, name, *_ = _parameters(bound)
            if kind == b"ImprovementRun":
                current.namespace, current.run = namespace.decode(), name.decode()
        elif statement.startswith(b"INSERT INTO receipts"):
            current.receipts.append(receipt := intern(_parameters(bound)[-1].decode()))
            # Were the record of a lost task struck too, that one task would be lost until it is given up.
            if json.loads(receipt).get("score") is not None:
                current.step = "commit-receipt"
        else:
            current.step = next((step for start, step in _STEPS.items() if statement.startswith(start)), current.step)


def _parameters(bound: bytes) -> list[bytes]:
    at, found = 4 + 2 * int.from_bytes(bound[:2]), []
    for _ in range(int.from_bytes(bound[at - 2 : at])):
        size = max(0, *struct.unpack_from("!i", bound, at))
        found.append(bound[at + 4 : (at := at + 4 + size)])
    return found


class _Line:
    """One replica's way to the database."""

    def __init__(self) -> None:
        self.sessions: set[_Session] = set()
        self.refusing, self.hindered, self.flowing = False, 0, asyncio.Event()
        self.flowing.set()

    async def clear(self) -> None:
        self.hindered += not self.flowing.is_set()
        await self.flowing.wait()


@dataclass(eq=False)
class _Session:
    client: Streams
    server: Streams
    answer: asyncio.Future[bytes] | None = None
    """While it is open, the server's next words go here and not to the client."""

    def end(self) -> None:
        for _, writer in (self.client, self.server):
            writer.transport.abort()


class Commit(Message):
    def __init__(self, link: "Link", session: _Session, piece: bytes, transaction: Transaction) -> None:
        self._transport = session.client[1].transport
        self.sender, self.answer = self._transport.get_extra_info("peername")[0], b""
        self._link, self._session, self._piece, self._transaction = link, session, piece, transaction

    @property
    def heard(self) -> bool:
        return super().heard and not (self._session.client[0].at_eof() or self._session.server[1].is_closing())

    def is_withheld_by(self, fault: Fault) -> bool:
        return fault.kind == "kill"

    async def deliver(self) -> bool:
        session, done = self._session, self._transaction
        if not session.server[1].is_closing():
            session.answer = asyncio.get_running_loop().create_future()
            session.server[1].write(self._piece)
            self.answer = await session.answer
        if committed := self.answer[:1] == b"C" and self.answer[5:].startswith(_COMMIT):
            self._link.acknowledged[done.namespace, done.run] += done.receipts
        return committed


class Link:
    def __init__(self, traps: Traps) -> None:
        self.acknowledged: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        """By namespace and run: the receipts whose commit the database has answered."""
        self._traps, self._lines = traps, defaultdict[str, _Line](_Line)

    @contextlib.asynccontextmanager
    async def serving(self, host: str, port: int) -> AsyncIterator[int]:
        """Yields its own port. Clients must ask for no encryption."""

        async def accept(*client: asyncio.StreamReader | asyncio.StreamWriter) -> None:
            with contextlib.suppress(OSError, EOFError, asyncio.CancelledError), contextlib.closing(client[1]):
                await self._relay(client, host, port)

        async with await asyncio.start_server(accept, host) as server:
            yield server.sockets[0].getsockname()[1]

    @contextlib.contextmanager
    def cut(self, address: str, *, silently: bool) -> Iterator[_Line]:
        """Reset a replica's connections and refuse new ones, or hold up all that they carry, until the block ends.

        The line's `hindered` then says how often that was felt.
        """
        line = self._lines[address]
        line.hindered, line.refusing = 0 if silently else len(line.sessions), not silently
        if silently:
            line.flowing.clear()
        for session in () if silently else line.sessions:
            session.end()
        try:
            yield line
        finally:
            line.refusing = False
            line.flowing.set()

    async def _relay(self, client: Streams, host: str, port: int) -> None:
        line = self._lines[client[1].get_extra_info("peername")[0]]
        await line.clear()
        session = _Session(client, await asyncio.open_connection(host, port))
        answering = asyncio.create_task(self._answers(session, line))
        line.sessions.add(session)
        try:
            line.hindered += line.refusing
            if not line.refusing:
                await self._questions(session, line)
        finally:
            line.sessions.remove(session)
            session.end()
            await answering

    async def _questions(self, session: _Session, line: _Line) -> None:
        (reader, client), (_, server), listener = session.client, session.server, Listener()
        size = await reader.readexactly(4)
        server.write(size + await reader.readexactly(int.from_bytes(size) - 4))
        while piece := await reader.read(_PIECE_BYTES):
            await line.clear()
            if server.is_closing():
                return
            if not ((transaction := listener.hear(piece)) and transaction.run):
                server.write(piece)
                continue
            commit = Commit(self, session, piece, transaction)
            fault = await self._traps.pass_on(transaction.namespace, transaction.step, commit)
            if fault and fault.moment == "during":
                await asyncio.sleep(3 * fault.roll)
                await commit.deliver()
            if not commit.answer or client.is_closing():
                return
            client.write(commit.answer)
        await line.clear()

    async def _answers(self, session: _Session, line: _Line) -> None:
        (_, client), (reader, _) = session.client, session.server
        with contextlib.suppress(OSError):
            while piece := await reader.read(_PIECE_BYTES):
                await line.clear()
                if session.answer and not session.answer.done():
                    session.answer.set_result(piece)
                elif not client.is_closing():
                    client.write(piece)
        await line.flowing.wait()
        session.server[1].close()
        client.close()
        if session.answer and not session.answer.done():
            session.answer.set_result(b"")
