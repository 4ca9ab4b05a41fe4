"""Cuts a stream into JSON values: one a line, or the parts of a document that is too large or too broken to parse."""

import contextlib
import io
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import ijson
import orjson

from hone.observe.unpack import HEAD_BYTES
from hone.wire import limits

# Parsed, a document of many small values takes ten times its size.
_PARSED_WHOLE = 4 * limits.MIB
_DOCUMENT = re.compile(rb'\s*(?:\[\s*[{\]]|\{\s*\n\s*"|\{[^\n]*[\[{,][ \t\r]*\n[ \t])')
# The second half of an emoji without the first, which ijson refuses. It reads a first half alone as "?".
_HALF = re.compile(rb"\\ud[c-f]\w\w(?<=[^\\].{6})(?<=.{12})(?<!\\ud[89ab].{8})")

Pieces = Callable[[bytes], str | None]


class Unreadable(NamedTuple):
    reason: str
    resembles_json: bool = True


def rows(stream: io.BufferedReader, pieces: Pieces) -> Iterator[tuple[int, object]]:
    """Yield each JSON value, or an Unreadable, with its line. A part of a document has the line on which it ends."""
    head = stream.peek()[:HEAD_BYTES]
    if _DOCUMENT.match(head) and not _is_json(head.lstrip().partition(b"\n")[0]):
        prefix = pieces(head) or ("item" if head.lstrip().startswith(b"[") else "")
        yield from _parts(iter(partial(stream.readline, HEAD_BYTES), b""), prefix, 1)
        return
    for number, line in enumerate(iter(partial(stream.readline, _PARSED_WHOLE), b""), 1):
        try:
            value = orjson.loads(line)
        except orjson.JSONDecodeError:
            if not line.isspace():
                yield from _difficult(number, line, stream, pieces)
        else:
            if type(value) is list and value and type(value[0]) is dict:
                yield from zip(itertools.repeat(number), value)
            elif value != []:
                yield number, value


def _is_json(line: bytes) -> bool:
    try:
        orjson.loads(line)
    except orjson.JSONDecodeError:
        return False
    return True


def _difficult(number: int, line: bytes, stream: io.BufferedReader, pieces: Pieces) -> Iterator[tuple[int, object]]:
    chunks = itertools.chain([line], _rest_of_line(stream) if not line.endswith(b"\n") else ())
    if prefix := pieces(line[:HEAD_BYTES]):
        small = (chunk[at : at + HEAD_BYTES] for chunk in chunks for at in range(0, len(chunk), HEAD_BYTES))
        yield from ((number, part) for _, part in _parts(small, prefix, number))
    else:
        whole = bytearray()
        for chunk in chunks:
            whole += chunk
            if len(whole) > limits.TRACE_ROW_BYTES:
                yield number, Unreadable("It is past the limit of 32 MiB for a row.", line.startswith(b"{"))
                break
        else:
            yield number, _leniently(whole)
    for _ in chunks:
        pass


def _rest_of_line(stream: io.BufferedReader) -> Iterator[bytes]:
    while chunk := stream.readline(HEAD_BYTES):
        yield chunk
        if chunk.endswith(b"\n"):
            return


def _leniently(line: bytearray) -> object:
    """Parse a line that orjson may refuse, as when JavaScript has cut text between the halves of an emoji."""
    with contextlib.suppress(orjson.JSONDecodeError):
        return orjson.loads(line)
    try:
        return orjson.loads(json.dumps(json.loads(line), ensure_ascii=False).encode(errors="replace"))
    except UnicodeDecodeError:
        reason = "It is not UTF-8."
    except json.JSONDecodeError as error:
        cut_off = error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated")
        reason = "It is cut off: the row was half written." if cut_off else f"It is not JSON ({error.msg.lower()})."
    except (ValueError, RecursionError):
        reason = "It is nested too deeply, or holds a number too long to read."
    return Unreadable(reason, line.lstrip().startswith(b"{"))


def _parts(chunks: Iterable[bytes], prefix: str, line: int) -> Iterator[tuple[int, object]]:
    found, size = ijson.sendable_list(), 0
    parser = ijson.items_coro(found, prefix, use_float=True, multiple_values=True)
    try:
        for chunk in chunks:
            parser.send(_HALF.sub(b"?", chunk) if b"\\ud" in chunk else chunk)
            size = 0 if found else size + len(chunk)
            yield from ((line, part) for part in found)
            found.clear()
            line += chunk.endswith(b"\n")
            if size > limits.TRACE_ROW_BYTES:
                yield line, Unreadable("A part of it is past the limit of 32 MiB, so the rest is not read.")
                return
        parser.close()
    except (ijson.JSONError, ValueError):
        found.append(Unreadable("The document is cut off or malformed here, so the rest of it is lost."))
    yield from ((line, part) for part in found)
