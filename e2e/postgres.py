"""A real PostgreSQL server in a folder of its own, which can be stopped, crashed and started again."""

import contextlib
import itertools
import os
import signal
import socket
import subprocess

import psycopg

from e2e.launcher import install
from e2e.launcher.programs import run, wait_for

PASSWORD = "database-key-4711"
# PostgreSQL refuses to run as root. In a user namespace, root has another name and keeps its files.
_UNPRIVILEGED = ["unshare", "--map-user=65534", "--map-group=65534"] if os.geteuid() == 0 else []


class Server:
    def __init__(self, folder, host, settings):
        self.folder, self.host, self.programs = folder, host, install.postgres()
        with socket.create_server((host, 0)) as free:
            self.port = free.getsockname()[1]
        self.settings = {"listen_addresses": host, "port": self.port, "unix_socket_directories": "", **settings}
        self.url = f"postgresql://hone:{PASSWORD}@{host}:{self.port}/postgres"
        self.process, self._schemas = None, itertools.count(1)
        (folder / "password").write_text(PASSWORD)
        options = ["--username=hone", f"--pwfile={folder}/password", "--auth=password", "--encoding=UTF8", "--no-sync"]
        run(*_UNPRIVILEGED, self.programs / "initdb", "--locale=C", *options, folder / "data")
        (folder / "data/pg_hba.conf").write_text("host all all all password\n")

    def start(self):
        options = [f"--{name}={value}" for name, value in self.settings.items()]
        with (self.folder / "postgres.log").open("a") as log:
            command = [*_UNPRIVILEGED, self.programs / "postgres", "-D", self.folder / "data", *options]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_for("PostgreSQL", lambda: self.process.poll() is not None or self._answers())
        assert self.process.poll() is None, (self.folder / "postgres.log").read_text()

    def _answers(self):
        with contextlib.suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True
        return False

    def stop(self, *, crash=False):
        """End it. A crash leaves the next start to recover from the write-ahead log."""
        self.process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
        self.process.wait()

    def fresh(self):
        """Return the URL of an empty store."""
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA {(name := f'store_{next(self._schemas)}')}")
        return f"{self.url}?options=-csearch_path%3D{name}"


@contextlib.contextmanager
def serving(folder, host="127.0.0.1", **settings):
    server = Server(folder, host, settings)
    server.start()
    try:
        yield server
    finally:
        server.stop(crash=True)
