"""The forms in which the operator's API sends an answer. Each says how the operator writes it and a client reads it."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from hone.api.base import Model
from hone.api.names import Object
from hone.wire.canonical import canonical

T = TypeVar("T")
M = TypeVar("M", bound=Model)
Head = TypeVar("Head", bound=Model)

_JSON_LINES = "application/jsonl"
_LINES_A_PIECE = 64


@dataclass(frozen=True)
class Document(Generic[T]):
    """An answer that is one JSON object."""

    write: Callable[[T], Object]
    read: Callable[[Object], T]


@dataclass(frozen=True)
class Stream(Generic[T]):
    """An answer that is sent in pieces."""

    content_type: str
    write: Callable[[T], AsyncIterator[bytes]]
    read: Callable[[AsyncIterator[bytes]], Awaitable[T]]


def one(model: type[M], write: Callable[[M], Object] = Model.dump) -> Document[M]:
    """An answer that is one model. Clients ignore unknown fields, since the operator may be a later version."""
    return Document(write, lambda answer: model.model_validate(answer, extra="ignore"))


def member(name: str, kind: Callable[[object], T]) -> Document[T]:
    """A plain value, as the only member of an object."""
    return Document(lambda value: {name: value}, lambda answer: kind(answer[name]))


def items(model: type[M]) -> Document[list[M]]:
    return Document(
        lambda found: {"items": [each.dump() for each in found]},
        lambda answer: list(map(one(model).read, answer["items"])),
    )


def lines(model: type[M]) -> Stream[list[M]]:
    """A list of models, as JSON Lines."""

    async def read(pieces: AsyncIterator[bytes]) -> list[M]:
        return [model.model_validate_json(line, extra="ignore") async for line in _split(pieces)]

    return Stream(_JSON_LINES, lambda found: _joined(streamed(canonical(each.dump()).decode() for each in found)), read)


def flowing(model: type[M]) -> Stream[AsyncIterator[M]]:
    """Any number of models, as JSON Lines. Neither side holds more than a few of them."""
    return Stream(
        _JSON_LINES,
        lambda found: _joined(each.model_dump_json() async for each in found),
        lambda pieces: _unread(model.model_validate_json(line, extra="ignore") async for line in _split(pieces)),
    )


def headed(head: type[Head], model: type[M]) -> Stream[tuple[Head, AsyncIterator[M]]]:
    """One model and then any number of another, as JSON Lines. Neither side holds more than a few of them."""

    async def written(answer: tuple[Head, AsyncIterator[M]]) -> AsyncIterator[str]:
        yield answer[0].model_dump_json()
        async for each in answer[1]:
            yield each.model_dump_json()

    async def read(pieces: AsyncIterator[bytes]) -> tuple[Head, AsyncIterator[M]]:
        sent = _split(pieces)
        first = head.model_validate_json(await anext(sent), extra="ignore")
        return first, (model.model_validate_json(line, extra="ignore") async for line in sent)

    return Stream(_JSON_LINES, lambda answer: _joined(written(answer)), read)


async def streamed(values: Iterable[T]) -> AsyncIterator[T]:
    for value in values:
        yield value


async def _joined(texts: AsyncIterator[str]) -> AsyncIterator[bytes]:
    batch = []
    async for text in texts:
        batch.append(text + "\n")
        if len(batch) == _LINES_A_PIECE:
            yield "".join(batch).encode()
            batch.clear()
    yield "".join(batch).encode()


async def _split(pieces: AsyncIterator[bytes]) -> AsyncIterator[str]:
    rest = b""
    async for piece in pieces:
        *whole, rest = (rest + piece).split(b"\n")
        for line in whole:
            yield line.decode()


async def _unread(stream: T) -> T:
    return stream


# These two can be large, so the caller gets the stream itself.
RAW_LINES: Stream[AsyncIterator[str]] = Stream(_JSON_LINES, _joined, lambda pieces: _unread(_split(pieces)))
ZIP: Stream[AsyncIterator[bytes]] = Stream("application/zip", lambda pieces: pieces, _unread)
