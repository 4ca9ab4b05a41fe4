"""Reads one commit of a git repository, by git's smart HTTP protocol, through the gateway."""

import contextlib
import io
import re
import stat
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import parse_qsl

from dulwich.client import AbstractHttpGitClient
from dulwich.objects import Commit, ObjectID, Tag, Tree
from dulwich.refs import Ref
from dulwich.repo import MemoryRepo

from hone.api.errors import found, quote
from hone_adapters.generators.catalog.finds import Unavailable
from hone_adapters.generators.catalog.remote import Remote
from hone_adapters.generators.catalog.snapshots import Snapshot
from hone_adapters.generators.support.threads import Wait, in_thread

# The library wants an address. Only the gateway knows the real one.
_BASE = "http://source.invalid/"
_HEADERS = ("accept", "content-type", "git-protocol")


@dataclass
class _Response:
    content_type: str
    redirect_location: None = None

    def close(self) -> None:
        pass


class _Client(AbstractHttpGitClient):
    def __init__(self, remote: Remote, wait: Wait) -> None:
        super().__init__(_BASE, thin_packs=False, quiet=True)
        self._remote, self._wait = remote, wait

    def _get_url(self, path: str | bytes) -> str:
        return _BASE

    def _http_request(
        self,
        url: str,
        headers: dict[str, str] | None = None,
        data: bytes | Iterator[bytes] | None = None,
        raise_for_status: bool = True,
    ) -> tuple[Any, Callable[[int], bytes]]:
        if not url.startswith(_BASE):
            raise Unavailable(f"{self._remote.name}: It keeps objects at another address. Use a mirror of it.")
        path, _, query = url.removeprefix(_BASE).partition("?")
        sent = {name: value for name, value in (headers or {}).items() if name.lower() in _HEADERS}
        body = data if data is None or isinstance(data, bytes) else b"".join(data)
        answer, kind = self._wait(partial(self._remote.fetch, path, dict(parse_qsl(query)), sent, body))
        if not kind.startswith("application/x-git-"):
            raise Unavailable(f"{self._remote.name}: It is no git server. Check baseUrl in its Secret, and git.path.")
        return _Response(kind), io.BytesIO(answer).read


async def of_repository(remote: Remote, ref: str) -> Snapshot:
    snapshot = Snapshot(remote.name)

    def read(wait: Wait) -> None:
        try:
            _read(_Client(remote, wait), ref, snapshot)
        except Unavailable:
            raise
        except Exception as error:
            # The library has no one type for what a broken answer raises.
            cause = f"{type(error).__name__}: {quote(error, 200)}"
            raise Unavailable(f"{remote.name}: git could not fetch {quote(ref)} ({cause}). Check git.ref.") from None

    await in_thread(read)
    return snapshot


def _read(client: _Client, ref: str, snapshot: Snapshot) -> None:
    repo, wanted = MemoryRepo(), []

    def choose(refs: Mapping[Ref, ObjectID], depth: int | None = None) -> list[ObjectID]:
        wanted.append(_resolve(ref, refs, snapshot.source))
        return wanted

    with contextlib.closing(repo):
        client.fetch("", repo, choose, depth=1, ref_prefix=[b"HEAD", b"refs/heads/", b"refs/tags/"])
        # Objects are filed under the hash of their content, so what is read here is what the pin names.
        commit = repo[wanted[0]]
        while isinstance(commit, Tag):
            commit = repo[commit.object[1]]
        if not isinstance(commit, Commit):
            raise Unavailable(f"{snapshot.source}: {quote(ref)} is not a commit. Check git.ref.")
        snapshot.commit = commit.id.decode()
        _walk(repo, commit.tree, "", snapshot)


def _resolve(ref: str, refs: Mapping[Ref, ObjectID], source: str) -> ObjectID:
    if re.fullmatch(r"[0-9a-f]{40}", ref):
        return ObjectID(ref.encode())
    known = {name.decode(errors="replace"): commit for name, commit in refs.items()}
    for name in (ref, f"refs/tags/{ref}", f"refs/heads/{ref}"):
        if name in known:
            return known[name]
    names = [name.split("/", 2)[-1] for name in known if not name.endswith("^{}")]
    raise Unavailable(f"{source}: It has no branch or tag {quote(ref)}. {found(ref, names)}")


def _walk(repo: MemoryRepo, tree: ObjectID, folder: str, snapshot: Snapshot) -> None:
    listing = repo[tree]
    assert isinstance(listing, Tree)
    for name, mode, held in listing.items():
        path = folder + name.decode(errors="replace")
        content = repo[held].as_raw_string() if stat.S_ISREG(mode) else None
        snapshot.count(len(content or b""))
        if stat.S_ISDIR(mode):
            _walk(repo, held, path + "/", snapshot)
        else:
            snapshot.add(path, content)
