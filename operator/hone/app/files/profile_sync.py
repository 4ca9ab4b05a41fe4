"""A folder of profiles, each immutable and named by its digest, with a link to the current one."""

import os
import re
import shutil
from pathlib import Path

from filelock import FileLock

from hone.api.errors import AlreadyExists, InvalidSpec
from hone.io import atomic
from hone.ports.clock import Clock
from hone.profiles.profile import Profile
from hone.wire import files
from hone.wire.layout import laid_out

CURRENT, DIGEST = "current", "digest"
_SNAPSHOT = re.compile("[0-9a-f]{64}")
_WORK = ".hone-partial"


class Snapshots:
    def __init__(self, folder: Path, clock: Clock, *, tree: bool) -> None:
        self._folder, self._clock, self._tree = folder, clock, tree
        self._current, self._work = folder / CURRENT, folder / _WORK
        folder.mkdir(parents=True, exist_ok=True)
        if self._current.exists() and not self._current.is_symlink():
            raise AlreadyExists(f"{self._current} is not a link that Hone made. Use an empty folder.")
        self._lock = FileLock(folder / ".hone-lock")

    def path(self, profile: Profile) -> Path:
        # Without "sha256:", since a colon would split $PATH or $PYTHONPATH.
        return self._folder / profile.digest.removeprefix("sha256:")

    def publish(self, profile: Profile) -> None:
        """Make the profile current. Even if this is killed, a reader finds the old snapshot or the new one, whole."""
        try:
            laid = laid_out(profile.fields(), tree=self._tree)
        except ValueError as error:
            raise InvalidSpec(str(error)) from None
        snapshot = self.path(profile)
        with self._lock:
            _remove(self._work)
            if not snapshot.exists():
                self._build(laid)
                self._work.rename(snapshot)
            elif not _holds(snapshot, laid):
                raise AlreadyExists(f"{snapshot} was altered, or written with another --layout. Use an empty folder.")
            if self._current.exists():
                # The time of a snapshot's folder is when it was last current.
                os.utime(self._current, (self._clock.now().timestamp(),) * 2)
            self._work.symlink_to(snapshot.name)
            self._work.replace(self._current)
            self._work.write_text(profile.digest + "\n")
            self._work.chmod(0o444)
            self._work.replace(self._folder / DIGEST)

    def prune(self, keep: float) -> None:
        """Remove each snapshot that has not been current for `keep` seconds."""
        with self._lock:
            current, now = self._current.resolve().name, self._clock.now().timestamp()
            for each in self._folder.iterdir():
                if _SNAPSHOT.fullmatch(each.name) and each.name != current and now - each.stat().st_mtime > keep:
                    _remove(self._work)
                    # Renamed first, so that half a snapshot never bears a digest.
                    each.rename(self._work)
                    _remove(self._work)

    def _build(self, laid: files.Files) -> None:
        self._work.mkdir()
        for name, file in laid.items():
            path = self._work / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(files.content(file))
            atomic.sync(path)
            path.chmod(0o555 if file["executable"] else 0o444)
        for folder, _, _ in os.walk(self._work):
            Path(folder).chmod(0o555)


def _holds(snapshot: Path, laid: files.Files) -> bool:
    return all((snapshot / p).is_file() and (snapshot / p).read_bytes() == files.content(f) for p, f in laid.items())


def _remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    for folder, _, _ in os.walk(path):
        Path(folder).chmod(0o700)
    shutil.rmtree(path)
