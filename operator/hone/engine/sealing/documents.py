"""Opens the sources that a run names as documents, and holds them to their limits."""

import io
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date
from itertools import chain, groupby
from pathlib import PurePosixPath
from typing import NamedTuple

from hone.api.documents import DocumentSource
from hone.api.errors import Corrupt, InvalidSpec, Malformed, PastLimit, Unsafe, quote
from hone.io.held import Held, opened
from hone.io.text import decode, encodable
from hone.observe.heldback import repeats_held_back, without_repeats
from hone.observe.unpack import bounded, members
from hone.tasks.task import Task
from hone.wire import limits
from hone.wire.canonical import Json, digest
from hone.wire.generator import Document

_ROW = 'Write each as {"source": NAME, "text": TEXT}, with an optional "date".'
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)^---", re.DOTALL | re.MULTILINE)
_DATE_FIELD = re.compile(r"""^date:[ \t]+["']?([^"'#\s][^"'#\n]*)""", re.MULTILINE)
_ISO_DATE = re.compile(r"\d{4}(-\d\d)?$|\d{4}-?\d\d-?\d\d(\D|$)")
_TOO_MUCH = (
    f"documents: a run is limited to {limits.DOCUMENTS:,} documents and 16 MiB of them. Name those that the tasks need."
)


class Named(NamedTuple):
    where: str
    source: DocumentSource
    name: str
    held: Held = b""


def read(sources: Sequence[Named], task_data: Iterable[bytes]) -> list[Document]:
    """Read the documents, and refuse one that is among the task files. Slow, and safe in a thread. Raises BadInput."""
    task_files = {_text_digest(text) for text in _unpacked(task_data)}
    documents: list[Document] = []
    size = 0
    for _, group in groupby(sources, lambda each: each.where):
        each, before = (files := list(group))[0], len(documents)
        _check_day(each)
        stored = chain.from_iterable(_stored(file, task_files) for file in files)
        for document in _inline(each) if each.source.inline is not None else stored:
            size += len(document["text"].encode())
            if size > limits.DOCUMENT_BYTES or len(documents) == limits.DOCUMENTS:
                raise PastLimit(_TOO_MUCH)
            documents += [document] if document["text"].strip() else []
        if len(documents) == before:
            raise Malformed(
                f"{each.where}: {quote(each.name)} holds no text. "
                "Hone reads Markdown, plain text and JSON Lines, in UTF-8: convert it to one of those."
            )
    return documents


def _unpacked(files: Iterable[bytes]) -> Iterator[bytes]:
    """Yield what a task file would give if it were read as documents, as it is when one prefix holds both."""
    meter = bounded("tasks.sources: the files unpack to more than the limit of 1 GiB. Use a sample of them.")
    for data in files:
        for member in members("", io.BytesIO(data), lambda name, reason: None, meter):
            yield member.stream.read(limits.DOCUMENT_BYTES + 1)


def _text_digest(data: bytes) -> str:
    """Return a digest of a file's text, which is the same whatever its encoding and line ends."""
    try:
        return digest(encodable(decode(data)).encode())
    except UnicodeDecodeError:
        return digest(data)


def _check_day(named: Named) -> None:
    try:
        date.fromisoformat(named.source.date or "2000-01-01")
    except ValueError:
        raise InvalidSpec(
            f"{named.where}.date: there is no day {named.source.date}. Write it as in 2026-01-31."
        ) from None


def _inline(named: Named) -> Iterator[Document]:
    for number, row in enumerate(named.source.inline or (), 1):
        yield _row(row, f"{named.where}.inline row {number}", f"{named.name}-{number}", named)


def _stored(named: Named, task_files: Collection[str]) -> Iterator[Document]:
    def damaged(name: str, reason: str) -> None:
        raise Corrupt(f"{named.where}: {quote(name)} is cut off or damaged. Upload it again.")

    unpacked = 0
    with opened(named.held) as stream:
        for name, content, _ in members(named.name, stream, damaged):
            # A folder also holds its tools' settings, and images.
            hidden = name != named.name and any(part.startswith(".") for part in PurePosixPath(name).parts)
            if hidden or _is_binary(content.peek()):
                continue
            data = content.read(limits.DOCUMENT_BYTES + 1)
            if (unpacked := unpacked + len(data)) > limits.DOCUMENT_BYTES:
                raise PastLimit(_TOO_MUCH)
            if data and _text_digest(data) in task_files:
                raise Unsafe(
                    f"{named.where}: {quote(name)} holds the run's tasks, so generators would see held-back answers. "
                    "Keep the documents apart from it."
                )
            yield from _file(str(PurePosixPath(name)), data, named)


def _is_binary(head: bytes) -> bool:
    """Whether a file is binary. UTF-16 is full of zeros too, but `members` has already turned it into UTF-8."""
    return head.startswith(b"%PDF-") or b"\0" in head


def _check_own_date(text: str, where: str) -> None:
    """Refuse a page whose date cannot be read, which would count as today's and so displace newer passages."""
    field = _DATE_FIELD.search(front[1]) if (front := _FRONT_MATTER.match(text)) else None
    if field and not _ISO_DATE.match(day := field[1].strip()):
        raise Malformed(
            f"{where}: {quote(day)} is not a date. Write it as in 2026-01-31, or set date for the whole source."
        )


def _file(name: str, data: bytes, named: Named) -> Iterator[Document]:
    try:
        text = decode(data)
    except UnicodeDecodeError:
        raise Malformed(f"{named.where}: {quote(name)} is not valid UTF-8. Save it as that, or leave it out.") from None
    if not name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson")):
        if not named.source.date:
            _check_own_date(text, f"{named.where}: {quote(name)}")
        yield Document(source=name, text=text, date=named.source.date)
        return
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            where = f"{named.where}: {quote(name)} line {number}"
            try:
                row = json.loads(line)
            except (ValueError, RecursionError):
                raise Malformed(f"{where} is not valid JSON. Give each document one line. {_ROW}") from None
            yield _row(row, where, f"{name}-{number}", named)


def _row(row: Json, where: str, name: str, named: Named) -> Document:
    if not isinstance(row, dict) or not isinstance(row.get("text"), str):
        raise Malformed(f"{where} has no text. {_ROW}")
    source, text, day = str(row.get("source") or name)[:1024], row["text"], row.get("date") or named.source.date
    try:
        (source + text).encode()
    except UnicodeEncodeError:
        raise Malformed(f"{where} holds a lone surrogate, which is not text. Remove that character.") from None
    try:
        return Document(source=source, text=text, date=day and date.fromisoformat(str(day)[:10]).isoformat())
    except ValueError:
        raise Malformed(f"{where}: {quote(day)} is not a date. Write it as in 2026-01-31.") from None


def without_held_back(documents: list[Document], tasks: Sequence[Task]) -> list[Document]:
    """Take out the lines that ask a held-back task, as a page of questions may. Answers are the document's to give."""
    if not documents:
        return documents
    asks = repeats_held_back(tasks, answers=False)
    return [
        Document(
            source=f"document-{number}" if asks(each["source"]) else each["source"],
            text=without_repeats(each["text"], asks),
            date=each["date"],
        )
        for number, each in enumerate(documents, 1)
    ]
