"""Eight runs on two replicas: how long they stand still when one is lost, and what the second adds to the rate."""

import asyncio
import contextlib
import os
import signal
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import psycopg

from benchmarks.cluster import HOME, Cluster, print_table, run, verdict
from e2e import objects, postgres
from e2e.chaos.checker.store import Snapshot, check_receipts, read_store
from e2e.cluster import OPERATOR, install, operator_processes
from hone.api import names

_RUNS, _TASKS, _WINDOW_SECONDS, _TARGET_SECONDS, _PATIENCE_SECONDS = 8, 20_000, 15, 20, 120
_AGENT = {
    "command": ["sh", "-c", 'read -r a _ <"$HONE_PROFILE/prompt.md"; [ $a = Use ] && exec tr a-z A-Z; exec cat'],
    "resources": {"requests": {"cpu": "1m", "memory": "16Mi"}},
}


class Database:
    def __init__(self, connection: psycopg.Connection) -> None:
        self._connection = connection
        connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ

    def rows(self, sql: str) -> list[tuple]:
        with self._connection.transaction():
            return self._connection.execute(sql).fetchall()

    def snapshot(self) -> Snapshot:
        with self._connection.transaction():
            return read_store(self.rows, {})

    def newest(self) -> dict[int, int | None]:
        """Each run's latest receipt."""
        return dict(self.rows("SELECT id, (SELECT max(id) FROM receipts WHERE run = runs.id) FROM runs"))

    def owners(self) -> Counter[str]:
        """How many runs the replica at each address has."""
        query = "SELECT address FROM claims JOIN replicas ON id = replica WHERE place = 1"
        return Counter(address for (address,) in self.rows(query))


@contextlib.contextmanager
def _installed() -> Iterator[Database]:
    with (
        tempfile.TemporaryDirectory() as folder,
        postgres.serving(Path(folder), os.environ["HONE_CLUSTER_HOST"], fsync="on") as server,
        psycopg.connect(server.url) as connection,
    ):
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "database"}}
        OPERATOR.apply(secret | {"stringData": {"url": server.url}})
        try:
            install("database.urlSecret.name=database", "replicas=2")
            yield Database(connection)
        finally:
            install()
            OPERATOR.kubectl("delete", "secret/database")


async def _start(cluster: Cluster) -> None:
    """Returns once every run is measuring on its held-back tasks."""
    lines = "".join(f"task {n},TASK {n},{'validation' if n < 4 else 'holdout'}\n" for n in range(_TASKS))
    source = {"name": "tasks", "labels": {names.SOURCE: "true"}}
    tasks = objects.target() | {"metadata": source, "data": {"tasks.csv": "input,expected,split\n" + lines}}
    spec = objects.run(agent=_AGENT, measurement={"earlyStop": False}, budget={"duration": "1h"})
    spec["spec"]["tasks"] = {"sources": [{"configMapKeyRef": {"name": "tasks", "key": "tasks.csv"}}]}

    def measuring(obj: names.Object) -> bool:
        if (status := obj.get("status", {})).get("outcome"):
            raise SystemExit(f"A run ended early. {status['conditions'][0]['message']}")
        return status.get("phase") == "holdout" and status["progress"]["done"] > 50

    namespaces = [await cluster.namespace() for _ in range(_RUNS)]
    for namespace in namespaces:
        for obj in (objects.target(), tasks, spec):
            await cluster.create(namespace, obj)
    for namespace in namespaces:
        await cluster.until(names.RUN, namespace, measuring)


def _cpu_seconds() -> float:
    fields = [(each / "stat").read_text().rpartition(")")[2].split() for each in operator_processes()]
    return sum(int(each[11]) + int(each[12]) for each in fields) / os.sysconf("SC_CLK_TCK")


async def _rate(database: Database) -> tuple[object, ...]:
    def counters() -> tuple[float, ...]:
        return database.rows("SELECT count(*) FROM receipts")[0][0], _cpu_seconds(), time.monotonic()

    before = counters()
    await asyncio.sleep(_WINDOW_SECONDS)
    done, cpu, seconds = (now - then for now, then in zip(counters(), before, strict=True))
    shares = " and ".join(map(str, database.owners().values()))
    return (
        len(database.owners()),
        shares,
        f"{done / seconds:.0f}",
        f"{cpu / done * 1e3:.1f} ms",
        f"{cpu / seconds:.2f}",
    )


async def _standstill(database: Database) -> float:
    """The longest time that any run goes without a receipt, until each has had one after the claims' expiry."""
    began, newest, longest = time.monotonic(), database.newest(), 0.0
    moved = dict.fromkeys(newest, began)
    while min(moved.values()) < began + _TARGET_SECONDS:
        await asyncio.sleep(0.1)
        if (now := time.monotonic()) > began + _PATIENCE_SECONDS:
            return now - min(moved.values())
        for number, _ in (latest := database.newest()).items() - newest.items():
            longest, moved[number] = max(longest, now - moved[number]), now
        newest = latest
    return longest


async def _lose(cluster: Cluster, database: Database, *, kill: bool) -> tuple[object, ...]:
    """Take away the pod that has the most runs."""
    ((address, owned),) = database.owners().most_common(1)
    (pod,) = (each for each in await cluster.records.find("Pod", HOME) if each["status"].get("podIP") == address)
    before = database.snapshot()
    if kill:
        (process,) = (each for each in operator_processes() if f" {address}\n" in (each / "net/fib_trie").read_text())
        os.kill(int(process.name), signal.SIGKILL)
    await cluster.records.delete(pod)
    seconds = await _standstill(database)
    after = database.snapshot().runs
    faults = [each for uid, earlier in before.runs.items() for each in check_receipts(after[uid], earlier, ())]
    recorded = sum(len(each.receipts) for each in before.runs.values())
    OPERATOR.kubectl("rollout", "status", "deployment/hone", "--timeout=180s")
    figures = (owned, f"{seconds:.1f} s", f"{recorded:,}", len(faults))
    return "killed" if kill else "deleted", *figures, verdict(seconds <= _TARGET_SECONDS and not faults)


async def measure(cluster: Cluster) -> None:
    with _installed() as database:
        await _start(cluster)
        two = await _rate(database)
        losses = [await _lose(cluster, database, kill=kill) for kill in (True, True, False)]
        heads = ("the pod was", "its runs", "longest standstill", "receipts before", "lost or doubled", "target")
        print_table(heads, *losses)
        OPERATOR.kubectl("scale", "deployment/hone", "--replicas=1")
        await _standstill(database)
        heads = ("replicas", "their runs", "tasks a second", "operator CPU a task", "operator's cores")
        print_table(heads, await _rate(database), two)
        # Before the release is back on SQLite, which knows nothing of these runs.
        await cluster.clean_up()


if __name__ == "__main__":
    run(measure)
